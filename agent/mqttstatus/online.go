package mqttstatus

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	readTimeout = 10 * time.Second
	// A connection that lasts this long forgives earlier failures.
	steadyAfter = time.Minute
	// lastBackoffRow waits 128 to 256 s.
	lastBackoffRow = 8
	maxStrays      = 2 * maxGroups
)

var errOvertaken = errors.New("the boot counter was raised")

// attempt is the next try to reach one broker. Its instants are uptimes.
type attempt struct {
	at       time.Duration
	failures int
}

// book spreads the attempt over the fleet's window, after a backoff if it has failed before.
func (p *publisher) book(a *attempt) {
	a.at = p.Box.Uptime() + p.Jitter().Window(jitter.BrokerConnect).Draw(p.random)
	if a.failures > 0 {
		a.at += jitter.Retry{MinimumWait: time.Second, Multiplier: 2000}.Window(min(a.failures, lastBackoffRow)).Draw(p.random)
	}
}

func (p *publisher) fail(ctx context.Context, a *attempt, broker mqtt.Broker, err error) {
	if a.failures++; a.failures == 1 && ctx.Err() == nil {
		p.Log.Warn("no connection to a status broker; retrying", "broker", broker.String(), "error", err)
	}
	p.book(a)
}

// hasten cuts a backoff short, since its cause may have gone.
func (p *publisher) hasten(a *attempt) {
	if a.failures > 0 && a.at != schedule.Never {
		sooner := attempt{failures: 1}
		p.book(&sooner)
		a.at = min(a.at, sooner.at)
	}
}

// stayOnline keeps the home broker up to date and withdraws the second copy. While
// the home is out of reach, the second choice stands in. It leaves its connection
// for sayFarewell.
func (p *publisher) stayOnline(ctx context.Context) {
	var connect attempt
	p.book(&connect)
	withdraw := attempt{at: schedule.Never}
	// Whether a second copy was left is not stored, which would cost a flash write at each standby.
	secondCopy := len(p.brokers) > 1
	var connectedAt, readAt time.Duration
	nextRead := schedule.Never
	lose := func(err error) {
		if p.link != nil {
			p.link.Abort()
			if p.Box.Uptime()-connectedAt >= steadyAfter {
				connect.failures = 0
			}
		}
		p.link, nextRead = nil, schedule.Never
		if errors.Is(err, errOvertaken) {
			connect.at = 0
		} else {
			p.fail(ctx, &connect, p.brokers[p.linked], err)
		}
	}

	for ctx.Err() == nil {
		var err error
		switch now := p.Box.Uptime(); {
		case now >= connect.at:
			before := p.link
			failure := p.settle(ctx)
			if p.link != nil && p.link != before {
				p.Log.Info("publishing status", "broker", p.brokers[p.linked].String())
				connectedAt, readAt, nextRead = now, now, now+p.config.Interval
			} else if p.link == nil {
				nextRead = schedule.Never
			}
			switch {
			case errors.Is(failure, errOvertaken):
			case failure != nil:
				secondCopy, withdraw.at = len(p.brokers) > 1, schedule.Never
				p.fail(ctx, &connect, p.brokers[0], failure)
			case secondCopy:
				connect.at, withdraw.at, secondCopy = schedule.Never, now, false
			default:
				connect.at = schedule.Never
			}
		case now >= nextRead:
			readAt, nextRead = now, now+p.config.Interval
			err = publish(ctx, p.link, p.changes(ctx))
		case now >= withdraw.at:
			withdraw.at = schedule.Never
			overtaken, failure := p.withdraw(ctx)
			if overtaken {
				err = errOvertaken
			}
			if failure != nil {
				p.fail(ctx, &withdraw, p.brokers[1], failure)
			}
		default:
			var ended, changed <-chan struct{}
			if p.link != nil {
				ended, changed = p.link.Done(), p.changed
			}
			timer := time.NewTimer(min(connect.at, nextRead, withdraw.at) - now)
			select {
			case <-ctx.Done():
			case <-timer.C:
			case <-ended:
				err = errors.New("the connection ended")
			case <-changed:
				nextRead = min(nextRead, readAt+p.config.MinInterval)
			case <-p.recheck:
				p.hasten(&connect)
				p.hasten(&withdraw)
				if p.link != nil {
					nextRead = min(nextRead, readAt+p.config.MinInterval)
					err = p.link.Probe(ctx)
				}
			}
			timer.Stop()
		}
		if err != nil {
			lose(err)
		}
	}
}

// settle joins the home, or else the second choice, and returns why the home failed.
func (p *publisher) settle(ctx context.Context) error {
	standIn := p.link
	if standIn != nil {
		// Joining leaves a will, which would beat the stand-in's "true" if it failed halfway.
		trial, err := p.dialer.Connect(ctx, p.brokers[0], nil, func(mqtt.Message) {})
		if err != nil {
			return err
		}
		trial.Close(ctx)
		defer standIn.Abort()
	}
	err := p.join(ctx, 0)
	switch {
	case err == nil && standIn != nil:
		standIn.Close(ctx)
	case err != nil && !errors.Is(err, errOvertaken) && len(p.brokers) > 1:
		if failure := p.join(ctx, 1); errors.Is(failure, errOvertaken) {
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
			g.sent, messages = true, append(messages, p.groupMessage(g, ""))
		}
	}
	return messages
}

// join links to one of the box's brokers and publishes everything, since the broker may have lost it.
func (p *publisher) join(ctx context.Context, choice int) error {
	p.link = nil
	// The will is fixed now, and must beat this connection's "true" but not the next one's.
	online, will := p.onlineMessage(""), p.onlineMessage(lost)
	link, found, err := p.visit(ctx, p.brokers[choice], &will)
	if err != nil {
		return err
	}
	if p.overtake(found.newest, online.Stamp) {
		link.Close(ctx)
		return errOvertaken
	}
	for _, g := range p.groups {
		g.sent = false
	}
	if err = publish(ctx, link, append(p.changes(ctx), p.withdrawals(found.strays)...)); err == nil {
		err = link.Publish(ctx, online)
	}
	if err != nil {
		link.Abort()
		return err
	}
	p.link, p.linked = link, choice
	return nil
}

// withdraw clears the box's topics from its second choice.
func (p *publisher) withdraw(ctx context.Context) (overtaken bool, err error) {
	link, found, err := p.visit(ctx, p.brokers[1], nil)
	if err != nil {
		return false, err
	}
	overtaken = p.overtake(found.newest, p.stamp())
	topics := append([]string{mqtt.Online}, found.strays...)
	for _, g := range p.groups {
		topics = append(topics, g.name)
	}
	return overtaken, leave(ctx, link, p.withdrawals(topics))
}

func (p *publisher) withdrawals(groups []string) (messages []mqtt.Message) {
	for _, name := range groups {
		messages = append(messages, mqtt.Message{Box: p.id, Group: name})
	}
	return messages
}

// remains is what a broker held of this box.
type remains struct {
	newest mqtt.Stamp
	// strays are groups that are no longer configured.
	strays []string
}

// visit connects and reads the box's own topics back.
func (p *publisher) visit(ctx context.Context, broker mqtt.Broker, will *mqtt.Message) (*mqtt.Link, remains, error) {
	var mu sync.Mutex
	var found remains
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
		if !known && isGroupName(m.Group) && len(found.strays) < maxStrays {
			found.strays = append(found.strays, m.Group)
		}
	})
	if err != nil {
		return nil, remains{}, err
	}
	// A box that may only write still publishes, and a dead link shows at the next step.
	_ = link.Fetch(ctx, p.id, false)
	mu.Lock()
	defer mu.Unlock()
	return link, remains{found.newest, slices.Clone(found.strays)}, nil
}
