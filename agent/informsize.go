package agent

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
func (a *Agent) shrinkInform(e *exchange, err error) {
	failure, _ := errors.AsType[*cwmpclient.Error](err)
	size := e.parameters.OptionalSize
	tooLarge := failure.Status == http.StatusRequestEntityTooLarge
	otherCause := failure.Kind == cwmpclient.KindAuth || failure.Kind == cwmpclient.KindOverloaded
	switch {
	case tooLarge && size > 0:
		a.watcher.Shrink(size / 2)
	case !otherCause && size > harmlessSize:
		a.watcher.Shrink(max(size/2, harmlessSize))
	default:
		return
	}
	// One failure that gives no reason may be an outage. It is the size if the
	// same happens again after a smaller Inform went through.
	if tooLarge || a.informSize.refused > 0 && a.agenda.RetryCount() == 1 {
		a.informSize.smallUntil = a.now() + refusedSizePeriod
	}
	a.informSize.refused = size
}

func (a *Agent) informAccepted(size int) {
	if size >= a.informSize.refused {
		a.informSize.refused = 0
	}
}

// sendRest follows a session that completed. It books another for what the
// Inform had no room for, or else lets Informs have their full size again.
func (a *Agent) sendRest(e *exchange) {
	switch {
	case e.batch.Overflowed || a.watcher.HasBacklog():
		a.agenda.Continue(a.now())
	case a.now() >= a.informSize.smallUntil:
		a.watcher.Unshrink()
	}
}
