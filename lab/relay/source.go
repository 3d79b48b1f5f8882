package relay

import (
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
)

const reconnectAfter = time.Second

// source is one broker.
type source struct {
	broker mqtt.Broker
	// link is nil while the broker is down. The relay's lock guards it.
	link *mqtt.Link
}

func (r *Relay) stayConnected(s *source, tried func()) {
	set := func(link *mqtt.Link) {
		r.mu.Lock()
		defer r.mu.Unlock()
		s.link = link
	}
	for warned := false; r.ctx.Err() == nil; {
		link, err := r.config.Dialer.Connect(r.ctx, s.broker, nil, func(m mqtt.Message) { r.receive(s, m) })
		set(link)
		tried()
		if err == nil {
			r.config.Log.Info("connected", "broker", s.broker.String())
			select {
			case <-link.Done():
			case <-r.ctx.Done():
			}
			link.Abort()
			set(nil)
		} else if !warned {
			r.config.Log.Warn("cannot connect; retrying", "broker", s.broker.String(), "error", err)
		}
		warned = err != nil
		select {
		case <-time.After(reconnectAfter):
		case <-r.ctx.Done():
		}
	}
}

// receive mirrors the broker, which delivers one box's messages in order.
func (r *Relay) receive(from *source, m mqtt.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.boxes[m.Box]
	if b == nil {
		return
	}
	for _, c := range b.copies {
		if c.source == from {
			delete(c.topics, m.Group)
			if len(m.Payload) > 0 && len(c.topics) < maxTopics {
				c.topics[m.Group] = received{m, time.Now()}
			}
		}
	}
}
