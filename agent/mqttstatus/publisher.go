// Package mqttstatus keeps a box's state as retained MQTT messages: one copy on its
// home broker while it is up, and a second one elsewhere while the box or
// its home is away.
package mqttstatus

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Reason says why a box is offline.
type Reason string

// The reasons that a box can announce.
const (
	Standby  Reason = "standby"
	Reboot   Reason = "reboot"
	Shutdown Reason = "shutdown"

	// lost is the last will's.
	lost Reason = "lost"
)

const (
	farewellTimeout = 3 * time.Second
	closeTimeout    = 350 * time.Millisecond
)

// Deps is what a Publisher touches. Every field is required.
type Deps struct {
	Model  *datamodel.Model
	Store  *state.Store
	Box    platform.Box
	Dial   platform.DialFunc
	OUI    string
	Serial func() string
	Jitter func() jitter.Policy
	Seed   uint64
	Log    *slog.Logger
}

// Publisher speaks for one box. Its methods are safe for concurrent use, and
// only Close waits.
type Publisher struct {
	Deps
	config           *Config
	changed, recheck chan struct{}

	mu sync.Mutex
	// ctx is nil before Start.
	ctx context.Context
	// reason is empty while the box is online.
	reason Reason
	closed bool
	// A phase, online or going offline, is one goroutine.
	endPhase  context.CancelFunc
	phaseDone chan struct{}

	// The rest belongs to the running phase.
	id string
	// brokers are the home and perhaps a second choice.
	brokers   []mqtt.Broker
	dialer    mqtt.Dialer
	groups    []*group
	random    *rand.Rand
	last      mqtt.Stamp
	overtakes int
	// link, if there is one, leads to brokers[linked].
	link   *mqtt.Link
	linked int
}

// New reads the TLS files. It keeps config, which must have a broker.
func New(config *Config, deps Deps) (*Publisher, error) {
	files := trust.Files{Section: "status", CA: config.CAFile, Certificate: config.CertFile, Key: config.KeyFile}
	policy, err := trust.Load(files, trust.Options{Clock: deps.Box})
	if err != nil {
		return nil, err
	}
	p := &Publisher{
		Deps: deps, config: config,
		changed: make(chan struct{}, 1), recheck: make(chan struct{}, 1),
		endPhase: func() {}, phaseDone: make(chan struct{}),
		dialer: mqtt.Dialer{Dial: deps.Dial, TLS: policy.Config, Username: config.Username, Password: config.Password, KeepAlive: config.KeepAlive},
	}
	close(p.phaseDone)
	return p, nil
}

// Start goes online, unless it has been called before. When ctx ends, the
// connection is left for Close to use.
func (p *Publisher) Start(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx != nil || p.closed {
		return
	}
	p.ctx, p.id = ctx, mqtt.BoxID(p.OUI+"-"+p.Serial())
	p.brokers, p.random = mqtt.Choose(p.config.Brokers, p.id), jitter.NewSource(p.id+" status", p.Seed)
	p.dialer.ClientID = p.id
	if p.config.Password != "" {
		p.dialer.Username = cmp.Or(p.config.Username, p.id)
	}
	groups := p.config.groups(p.OUI)
	var names []string
	for name := range groups {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		p.groups = append(p.groups, newGroup(name, groups[name]))
	}
	p.enter(p.reason, farewellTimeout)
}

// Changed says that values may have changed.
func (p *Publisher) Changed() { signal(p.changed) }

// Recheck tests the connection, or cuts a long wait for the next attempt short.
func (p *Publisher) Recheck() { signal(p.recheck) }

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// GoOffline leaves a snapshot on two brokers and disconnects. The channel is
// closed when that is done or has been given up.
func (p *Publisher) GoOffline(reason Reason) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.reason != reason {
		p.enter(reason, farewellTimeout)
	}
	return p.phaseDone
}

// GoOnline undoes GoOffline.
func (p *Publisher) GoOnline() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.reason != "" {
		p.enter("", 0)
	}
}

// Close goes offline for good. The shutdown that is part of a reboot leaves that reason standing.
func (p *Publisher) Close() {
	p.mu.Lock()
	if !p.closed && p.reason != Reboot {
		p.enter(Shutdown, closeTimeout)
	}
	p.closed = true
	done, end := p.phaseDone, p.endPhase
	p.mu.Unlock()

	defer end()
	timer := time.NewTimer(closeTimeout)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}

// enter ends the present phase and starts the next. limit bounds going offline.
func (p *Publisher) enter(reason Reason, limit time.Duration) {
	p.reason = reason
	if p.ctx == nil {
		return
	}
	p.endPhase()
	var ctx context.Context
	var end context.CancelFunc
	if reason == "" {
		ctx, end = context.WithCancel(p.ctx)
	} else {
		ctx, end = context.WithTimeout(context.WithoutCancel(p.ctx), limit)
	}
	previous, done := p.phaseDone, make(chan struct{})
	p.endPhase, p.phaseDone = end, done
	go func() {
		defer close(done)
		defer end()
		<-previous
		if reason == "" {
			p.stayOnline(ctx)
		} else {
			p.sayFarewell(ctx, reason, limit/3)
		}
	}()
}
