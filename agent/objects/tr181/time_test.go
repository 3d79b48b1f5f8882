package tr181

import (
	"testing"

	"github.com/stbagent/stbagent/platform"
)

// staleClock is trusted for its date, though nothing has set it.
type staleClock struct{ platform.Clock }

func (staleClock) ClockSet() bool { return false }

func TestAPlausibleDateIsNotSynchronized(t *testing.T) {
	r := newRig(t)
	r.model = modelOver(r, staleClock{r.box})
	r.expect("Time.", "Status=Unsynchronized")
}
