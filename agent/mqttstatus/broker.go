package mqttstatus

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
)

// The indexes of publisher.brokers.
const (
	homeBroker   = 0
	secondBroker = 1
)

const (
	readTimeout       = 10 * time.Second
	maxObsoleteGroups = 2 * maxGroups
)

// errBootCountRaised calls for a new connection, since the last will has the old count.
var errBootCountRaised = errors.New("the boot counter was raised")

func (p *publisher) hasSecondBroker() bool { return len(p.brokers) > secondBroker }

// connectToEither connects to the home broker, or else to the second one, and
// returns why the home broker failed.
func (p *publisher) connectToEither(ctx context.Context) error {
	fallback := p.link
	if fallback != nil {
		// Try without a last will first. If a connection with one failed halfway, its
		// "false" would be newer than the "true" on the second broker.
		trial, err := p.dialer.Connect(ctx, p.brokers[homeBroker], nil, func(mqtt.Message) {})
		if err != nil {
			return err
		}
		trial.Close(ctx)
		defer fallback.Abort()
	}
	err := p.connect(ctx, homeBroker)
	switch {
	case err == nil && fallback != nil:
		fallback.Close(ctx)
	case err != nil && !errors.Is(err, errBootCountRaised) && p.hasSecondBroker():
		if failure := p.connect(ctx, secondBroker); errors.Is(failure, errBootCountRaised) {
			return failure
		}
	}
	return err
}

// changes reads the groups and returns those that the linked broker lacks.
func (p *publisher) changes(ctx context.Context) (messages []mqtt.Message) {
	p.read(ctx, readTimeout)
	for _, g := range p.groups {
		if !g.sent && g.values != nil {
			g.sent = true
			messages = append(messages, p.groupMessage(g, ""))
		}
	}
	return messages
}

// connect links to one of the box's brokers and publishes everything, since the broker may have lost it.
func (p *publisher) connect(ctx context.Context, choice int) error {
	p.link = nil
	// Readers believe the message with the newest stamp. So the last will is stamped
	// after this connection's "true", and before that of the next connection.
	online := p.onlineMessage("")
	will := p.onlineMessage(lost)
	link, found, err := p.connectAndFetch(ctx, p.brokers[choice], &will)
	if err != nil {
		return err
	}
	if p.raiseBootCount(found.newest, online.Stamp) {
		link.Close(ctx)
		return errBootCountRaised
	}
	for _, g := range p.groups {
		g.sent = false
	}
	err = p.publish(ctx, link, append(p.changes(ctx), p.withdrawals(found.obsolete)...))
	if err == nil {
		err = link.Publish(ctx, online)
	}
	if err != nil {
		link.Abort()
		return err
	}
	p.link = link
	p.linked = choice
	return nil
}

// withdrawSecondCopy clears the box's topics from the second broker.
func (p *publisher) withdrawSecondCopy(ctx context.Context) (raised bool, err error) {
	link, found, err := p.connectAndFetch(ctx, p.brokers[secondBroker], nil)
	if err != nil {
		return false, err
	}
	raised = p.raiseBootCount(found.newest, p.stamp())
	topics := append([]string{mqtt.Online}, found.obsolete...)
	for _, g := range p.groups {
		topics = append(topics, g.name)
	}
	return raised, p.publishAndClose(ctx, link, p.withdrawals(topics))
}

func (p *publisher) withdrawals(groups []string) (messages []mqtt.Message) {
	for _, name := range groups {
		messages = append(messages, mqtt.Message{Box: p.id, Group: name})
	}
	return messages
}

// retained is what a broker held of this box.
type retained struct {
	newest mqtt.Stamp
	// obsolete are the groups that the configuration lacks.
	obsolete []string
}

// connectAndFetch connects and reads the box's own topics back.
func (p *publisher) connectAndFetch(ctx context.Context, broker mqtt.Broker, will *mqtt.Message) (*mqtt.Link, retained, error) {
	var mu sync.Mutex
	var found retained
	link, err := p.dialer.Connect(ctx, broker, will, func(m mqtt.Message) {
		mu.Lock()
		defer mu.Unlock()
		if m.Box != p.id {
			return
		}
		if found.newest.Before(m.Stamp) {
			found.newest = m.Stamp
		}
		known := slices.ContainsFunc(p.groups, func(g *group) bool { return g.name == m.Group })
		if !known && isGroupName(m.Group) && len(found.obsolete) < maxObsoleteGroups {
			found.obsolete = append(found.obsolete, m.Group)
		}
	})
	if err != nil {
		return nil, retained{}, err
	}
	// A broker may forbid the box to subscribe, and yet let it publish. If the
	// link is dead, publishing will show it.
	_ = link.Fetch(ctx, p.id, false)
	mu.Lock()
	defer mu.Unlock()
	return link, retained{found.newest, slices.Clone(found.obsolete)}, nil
}
