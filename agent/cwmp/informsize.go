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

	// harmlessSize is a size of an Inform's optional parameters that no server is
	// suspected of refusing, unless it says so.
	harmlessSize = 4 << 10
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
	case !otherCause && size > harmlessSize:
		c.watcher.Shrink(max(size/2, harmlessSize))
	default:
		return
	}
	// One failure that gives no reason may be an outage. It is the size if the
	// same happens again after a smaller Inform went through.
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

// sendRest follows a session that completed. It schedules another for what the
// Inform had no room for, or else lets Informs have their full size again.
func (c *Client) sendRest(e *exchange) {
	switch {
	case e.batch.Overflowed || c.watcher.HasBacklog():
		c.agenda.Continue(c.now())
	case c.now() >= c.informSize.smallUntil:
		c.watcher.Unshrink()
	}
}
