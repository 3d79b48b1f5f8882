// Package soak tests an agent over long stretches: many sessions with faults
// among them, and years of virtual time.
package soak
