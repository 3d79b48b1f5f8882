// Package usp is the box's side of TR-369: it takes the records of the configured
// controllers, and turns their messages into calls on the agent's services.
package usp

import "github.com/stbagent/stbagent/agent/feature"

// New is a feature.Constructor.
func New(*feature.Host) (feature.Feature, error) { return nil, nil }
