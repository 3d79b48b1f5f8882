package mqttstatus

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// A connection that lasts this long resets the backoff.
	stableAfter = time.Minute
	// lastBackoffRow waits 128 to 256 s.
	lastBackoffRow = 8
)

// onlinePhase is a publisher while its box is up. Its instants are uptimes, or schedule.Never.
type onlinePhase struct {
	*publisher
	// connection is the next attempt to connect to the home broker.
	connection attempt
	// withdrawal is the next attempt to clear the box's topics from the second broker.
	withdrawal attempt
	// withdrawalNeeded is set if a withdrawal must follow the next connection to the home broker.
	withdrawalNeeded bool

	connectedAt, lastRead, nextRead time.Duration
}

type attempt struct {
	at       time.Duration
	failures int
}

// stayOnline keeps the home broker up to date and withdraws the second copy.
// While the home broker is unreachable, it publishes to the second one. It
// leaves its connection open for publishSnapshot.
func (p *publisher) stayOnline(ctx context.Context) {
	o := &onlinePhase{
		publisher:  p,
		connection: attempt{at: p.attemptTime(0)},
		withdrawal: attempt{at: schedule.Never},
		// To store whether a second copy was left would cost a flash write at each standby.
		withdrawalNeeded: p.hasSecondBroker(),
		nextRead:         schedule.Never,
	}
	for ctx.Err() == nil {
		if err := o.step(ctx); err != nil {
			o.dropLink(ctx, err)
		}
	}
}

// step does one thing that is due, or waits. After an error the link is unusable.
func (o *onlinePhase) step(ctx context.Context) error {
	switch now := o.Box.Uptime(); {
	case now >= o.connection.at:
		o.tryToConnect(ctx, now)
		return nil
	case now >= o.nextRead:
		o.noteRead(now)
		return o.publish(ctx, o.link, o.changes(ctx))
	case now >= o.withdrawal.at:
		return o.tryToWithdraw(ctx)
	default:
		return o.wait(ctx, min(o.connection.at, o.nextRead, o.withdrawal.at)-now)
	}
}

func (o *onlinePhase) tryToConnect(ctx context.Context, now time.Duration) {
	before := o.link
	err := o.connectToEither(ctx)
	if o.link == nil {
		o.nextRead = schedule.Never
	} else if o.link != before {
		o.Log.Info("publishing status", "broker", o.brokers[o.linked].String())
		o.connectedAt = now
		o.noteRead(now)
	}

	switch {
	case errors.Is(err, errBootCountRaised):
		// The attempt stays due, and is repeated with the new count.
	case err != nil:
		o.withdrawalNeeded = o.hasSecondBroker()
		o.withdrawal.at = schedule.Never
		o.retryLater(ctx, &o.connection, o.brokers[homeBroker], err)
	default:
		o.connection.at = schedule.Never
		if o.withdrawalNeeded {
			o.withdrawalNeeded = false
			o.withdrawal.at = now
		}
	}
}

// tryToWithdraw returns errBootCountRaised if the home broker needs new stamps.
func (o *onlinePhase) tryToWithdraw(ctx context.Context) error {
	o.withdrawal.at = schedule.Never
	raised, err := o.withdrawSecondCopy(ctx)
	if err != nil {
		o.retryLater(ctx, &o.withdrawal, o.brokers[secondBroker], err)
	}
	if raised {
		return errBootCountRaised
	}
	return nil
}

func (o *onlinePhase) wait(ctx context.Context, limit time.Duration) error {
	var linkEnded, valuesChanged <-chan struct{}
	if o.link != nil {
		linkEnded = o.link.Done()
		valuesChanged = o.changed
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-linkEnded:
		return errors.New("the connection ended")
	case <-valuesChanged:
		o.readSoon()
	case <-o.recheck:
		o.shortenBackoff(&o.connection)
		o.shortenBackoff(&o.withdrawal)
		if o.link != nil {
			o.readSoon()
			return o.link.Probe(ctx)
		}
	}
	return nil
}

func (o *onlinePhase) noteRead(now time.Duration) {
	o.lastRead = now
	o.nextRead = now + o.config.Interval
}

func (o *onlinePhase) readSoon() {
	o.nextRead = min(o.nextRead, o.lastRead+o.config.MinInterval)
}

// dropLink ends the connection, and schedules the next one.
func (o *onlinePhase) dropLink(ctx context.Context, cause error) {
	if o.link != nil {
		o.link.Abort()
		o.link = nil
		if o.Box.Uptime()-o.connectedAt >= stableAfter {
			o.connection.failures = 0
		}
	}
	o.nextRead = schedule.Never
	if errors.Is(cause, errBootCountRaised) {
		o.connection.at = 0
	} else {
		o.retryLater(ctx, &o.connection, o.brokers[o.linked], cause)
	}
}

// retryLater logs only the first of a series of failures.
func (p *publisher) retryLater(ctx context.Context, a *attempt, broker mqtt.Broker, cause error) {
	if a.failures == 0 && ctx.Err() == nil {
		p.Log.Warn("no connection to a status broker; retrying", "broker", broker.String(), "error", cause)
	}
	a.failures++
	a.at = p.attemptTime(a.failures)
}

// shortenBackoff follows a network change, which may have removed the cause of the failures.
func (p *publisher) shortenBackoff(a *attempt) {
	if a.failures > 0 && a.at != schedule.Never {
		a.at = min(a.at, p.attemptTime(1))
	}
}

// attemptTime draws a delay that spreads the fleet's connections, and adds a backoff after failures.
func (p *publisher) attemptTime(failures int) time.Duration {
	at := p.Box.Uptime() + p.Jitter().Window(jitter.BrokerConnect).Draw(p.random)
	if failures > 0 {
		backoff := jitter.Retry{MinimumWait: time.Second, Multiplier: 2000}
		at += backoff.Window(min(failures, lastBackoffRow)).Draw(p.random)
	}
	return at
}
