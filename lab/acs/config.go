package acs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

// Measure is one of the things that make the ACS fast in a storm.
type Measure string

// The measures. Each can be switched off to show its effect.
const (
	// ReadyResponses knows a frequent kind of Inform by its bytes, without parsing
	// it, and answers from bytes that were encoded once.
	ReadyResponses Measure = "ready-responses"
	// AddressCache leaves a box's row alone while nothing in it changes.
	AddressCache Measure = "address-cache"
	// EventIndex indexes the event table on (event, time, serial).
	EventIndex Measure = "event-index"
	// Batching writes many Informs in one transaction, after answering them.
	Batching Measure = "batching"
	// WorkerPool limits how many Informs are handled at once. Without it all are worked on at once.
	WorkerPool Measure = "worker-pool"
)

// Measures lists them all.
func Measures() []Measure {
	return []Measure{ReadyResponses, AddressCache, EventIndex, Batching, WorkerPool}
}

// Config sets up a Server. Start from DefaultConfig.
type Config struct {
	// Database is a SQLite file, or empty to keep everything in memory.
	Database string
	// Retention is how many events are kept.
	Retention int
	// Capacity is how many sessions are admitted in each second; 0 for no limit.
	Capacity int
	// RetryAfter goes with a 503, in whole seconds; 0 for no header.
	RetryAfter time.Duration
	// MaxWorkers work on Informs and MaxWaiting more wait. The rest get a 503.
	MaxWorkers, MaxWaiting int
	// Login, if it has a user name, is demanded of boxes by Digest.
	Login digest.Credentials
	// BoxLogin is tried for connection requests to a box that was given none.
	BoxLogin digest.Credentials
	// Provision gives a box its own connection request credentials on BOOTSTRAP
	// and on first sight.
	Provision bool
	Without   []Measure
	// Log, if not nil, gets a line for each Inform and TransferComplete.
	Log io.Writer
}

// DefaultConfig has every measure on and no limit on capacity. Its Retry-After
// is so short that the boxes' own retry waits apply, as the planner assumes.
func DefaultConfig() Config {
	return Config{Retention: 1_000_000, RetryAfter: 2 * time.Second, MaxWorkers: 64, MaxWaiting: 10_000, Provision: true}
}

func (c Config) has(measure Measure) bool { return !slices.Contains(c.Without, measure) }

// Validate reports the first setting that makes no sense.
func (c Config) Validate() error {
	for _, measure := range c.Without {
		if !slices.Contains(Measures(), measure) {
			return fmt.Errorf("there is no measure %q; choose from %v", measure, Measures())
		}
	}
	switch {
	case c.Retention < 1:
		return errors.New("retention must be at least 1 event")
	case c.Capacity < 0:
		return errors.New("capacity must not be negative")
	case c.RetryAfter%time.Second != 0:
		return errors.New("retry-after must be a whole number of seconds")
	case c.MaxWorkers < 1 || c.MaxWaiting < 0:
		return errors.New("max-workers must be at least 1, and max-waiting not negative")
	case (c.Login.Username == "") != (c.Login.Password == ""):
		return errors.New("username and password must be given together")
	}
	return nil
}
