package mqttstatus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
)

// publishSnapshot leaves the same snapshot on both brokers. It does so
// concurrently, so that a dead one does not cost the other its copy.
func (p *publisher) publishSnapshot(ctx context.Context, reason Reason, readLimit time.Duration) {
	p.read(ctx, readLimit)
	var snapshot []mqtt.Message
	for _, g := range p.groups {
		if g.values != nil {
			snapshot = append(snapshot, p.groupMessage(g, reason))
		}
	}
	snapshot = append(snapshot, p.onlineMessage(reason))

	var links [2]*mqtt.Link
	links[p.linked] = p.link
	p.link = nil
	var all sync.WaitGroup
	for i, broker := range p.brokers {
		all.Go(func() {
			if links[i] != nil && p.publishAndClose(ctx, links[i], snapshot) == nil {
				return
			}
			link, err := p.dialer.Connect(ctx, broker, nil, func(mqtt.Message) {})
			if err == nil {
				err = p.publishAndClose(ctx, link, snapshot)
			}
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				p.Log.Warn("cannot leave the status with a broker", "broker", broker.String(), "error", err)
			}
		})
	}
	all.Wait()
}

// publishAndClose ends the link either way. After a failure the broker publishes the last will.
func (p *publisher) publishAndClose(ctx context.Context, link *mqtt.Link, messages []mqtt.Message) error {
	defer link.Abort()
	err := p.publish(ctx, link, messages)
	if err == nil {
		link.Close(ctx)
	}
	return err
}

// publish sends all at once, which takes one round trip.
func (p *publisher) publish(ctx context.Context, link *mqtt.Link, messages []mqtt.Message) (err error) {
	results := make(chan error, len(messages))
	for _, m := range messages {
		go func() { results <- p.publishOrWithdraw(ctx, link, m) }()
	}
	for range messages {
		if result := <-results; err == nil {
			err = result
		}
	}
	return err
}

// publishOrWithdraw clears the topic of a group that is too large for the broker, so
// that readers do not take its last values for current ones. The other groups go on.
func (p *publisher) publishOrWithdraw(ctx context.Context, link *mqtt.Link, m mqtt.Message) error {
	err := link.Publish(ctx, m)
	if !errors.Is(err, mqtt.ErrTooLarge) {
		return err
	}
	if _, warned := p.tooLarge.LoadOrStore(m.Group, true); !warned {
		p.Log.Warn("a status group is left out; split it, or raise the broker's limit", "group", m.Group, "error", err)
	}
	return link.Publish(ctx, p.withdrawals([]string{m.Group})[0])
}
