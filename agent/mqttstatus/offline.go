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
			if links[i] != nil && publishAndClose(ctx, links[i], snapshot) == nil {
				return
			}
			link, err := p.dialer.Connect(ctx, broker, nil, func(mqtt.Message) {})
			if err == nil {
				err = publishAndClose(ctx, link, snapshot)
			}
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				p.Log.Warn("cannot leave the status with a broker", "broker", broker.String(), "error", err)
			}
		})
	}
	all.Wait()
}

// publishAndClose ends the link either way. After a failure the broker publishes the last will.
func publishAndClose(ctx context.Context, link *mqtt.Link, messages []mqtt.Message) error {
	defer link.Abort()
	err := publish(ctx, link, messages)
	if err == nil {
		link.Close(ctx)
	}
	return err
}

// publish sends all at once, which takes one round trip.
func publish(ctx context.Context, link *mqtt.Link, messages []mqtt.Message) (err error) {
	results := make(chan error, len(messages))
	for _, m := range messages {
		go func() { results <- link.Publish(ctx, m) }()
	}
	for range messages {
		if result := <-results; err == nil {
			err = result
		}
	}
	return err
}
