package cwmp

// signal is news for the loop. Signals are bits, so that sending one never
// blocks and any number of one kind count once.
type signal uint32

const (
	connectionRequested signal = 1 << iota
	informRequested
	eventRaised
	valuesChanged
	readingArrived
	networkChanged
	addressChanged
	clockChanged
	wokeUp
	settingsChanged
)

func (s signal) has(other signal) bool { return s&other != 0 }

func (c *Client) send(s signal) {
	c.signals.Or(uint32(s))
	c.Recheck()
}

// Recheck has the loop look again at what is due.
func (c *Client) Recheck() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Client) sender(s signal) func() { return func() { c.send(s) } }
