package cwmp

import (
	"errors"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/cwmpclient"
)

const (
	// refusedSizePeriod is how long Informs stay smaller for an ACS that refuses large ones.
	refusedSizePeriod = 24 * time.Hour

	// safeSize is how many bytes of optional parameters every server is assumed to
	// accept in an Inform, unless it answers 413.
	safeSize = 4 << 10
)

// informSize is what the agent has learned of the largest Inform that the ACS takes.
type informSize struct {
	// smallUntil is the uptime until which Informs stay smaller.
	smallUntil time.Duration
	// refused is the last size that failed, or zero once one as large has been accepted.
	refused int
}

// shrinkInform follows an Inform that was not accepted. Not every server says
// 413 to a body that is too large: some give another error, stall or hang up.
func (c *Client) shrinkInform(e *exchange, err error) {
	failure, _ := errors.AsType[*cwmpclient.Error](err)
	size := e.parameters.OptionalSize
	tooLarge := failure.Status == http.StatusRequestEntityTooLarge
	otherCause := failure.Kind == cwmpclient.KindAuth || failure.Kind == cwmpclient.KindOverloaded
	switch {
	case tooLarge && size > 0:
		c.watcher.Shrink(size / 2)
	case !otherCause && size > safeSize:
		c.watcher.Shrink(max(size/2, safeSize))
	default:
		return
	}
	// A single failure without a reason may be an outage. The size is taken to be
	// the cause if a large Inform fails again after a smaller one was accepted.
	if tooLarge || c.informSize.refused > 0 && c.agenda.RetryCount() == 1 {
		c.informSize.smallUntil = c.now() + refusedSizePeriod
	}
	c.informSize.refused = size
}

func (c *Client) informAccepted(size int) {
	if size >= c.informSize.refused {
		c.informSize.refused = 0
	}
}

// scheduleRest follows a session that completed. It schedules another for what the
// Inform had no room for, or else lets Informs have their full size again.
func (c *Client) scheduleRest(e *exchange) {
	switch {
	case e.batch.Overflowed || c.watcher.HasBacklog():
		c.agenda.DueForRest(c.now())
	case c.now() >= c.informSize.smallUntil:
		c.watcher.Unshrink()
	}
}
