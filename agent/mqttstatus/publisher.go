// Package mqttstatus keeps a box's state as retained MQTT messages: one copy on its
// home broker while it is up, and a second one elsewhere while the box or
// its home broker is offline.
package mqttstatus

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/jitter"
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
	snapshotTimeout = 3 * time.Second
	closeTimeout    = 350 * time.Millisecond
)

// publisher is the feature for one box.
type publisher struct {
	*feature.Host
	config           *Config
	changed, recheck chan struct{}

	mu sync.Mutex
	// ctx is nil before start.
	ctx context.Context
	// reason is empty while the box is online.
	reason Reason
	closed bool
	// A phase, online or going offline, is one goroutine.
	endPhase  context.CancelFunc
	phaseDone chan struct{}

	// The rest belongs to the running phase.
	id string
	// brokers are the home broker and perhaps a second one.
	brokers         []mqtt.Broker
	dialer          mqtt.Dialer
	groups          []*group
	random          *rand.Rand
	last            mqtt.Stamp
	bootCountRaises int
	// link, if there is one, leads to brokers[linked].
	link   *mqtt.Link
	linked int
	// tooLarge has the names of the groups whose size has been warned of.
	tooLarge sync.Map
}

// New returns the feature's constructor, which checks config and reads its TLS files.
// It keeps config and only reads it, so a fleet can share one.
func New(config *Config) feature.Constructor {
	return func(host *feature.Host) (feature.Feature, error) {
		if len(config.Brokers) == 0 {
			return nil, nil
		}
		if err := config.checkLimits(); err != nil {
			return nil, err
		}
		files := trust.Files{Section: "status", CA: config.CAFile, Certificate: config.CertFile, Key: config.KeyFile}
		policy, err := trust.Load(files, trust.Options{Clock: host.Box})
		if err != nil {
			return nil, err
		}
		return newPublisher(config, host, policy), nil
	}
}

func newPublisher(config *Config, host *feature.Host, policy *trust.Trust) *publisher {
	id := mqtt.BoxID(host.OUI + "-" + host.Serial)
	p := &publisher{
		Host: host, config: config, id: id,
		brokers: mqtt.Choose(config.Brokers, id),
		dialer: mqtt.Dialer{
			Dial: host.Dial, TLS: policy.Config, ClientID: id,
			Username: config.Username, Password: config.Password, KeepAlive: config.KeepAlive,
		},
		random:  jitter.NewSource(id+" status", host.Seed),
		changed: make(chan struct{}, 1), recheck: make(chan struct{}, 1),
		endPhase: func() {}, phaseDone: make(chan struct{}),
	}
	close(p.phaseDone)
	if config.Password != "" {
		p.dialer.Username = cmp.Or(config.Username, id)
	}
	groups := config.groups(host.OUI)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		p.groups = append(p.groups, newGroup(name, groups[name]))
	}
	host.Model.Subscribe(func(datamodel.Update) { signal(p.changed) }) // The publisher lasts as long as the model.
	return p
}

// Declare adds nothing, since only the configuration file controls this feature.
func (p *publisher) Declare(*datamodel.Object) {}

func (p *publisher) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		p.start(ctx)
		signal(p.changed)
	case feature.ClockOrNetworkChanged:
		signal(p.recheck)
	case feature.Standby:
		<-p.goOffline(Standby)
	case feature.Reboot:
		<-p.goOffline(Reboot)
	case feature.Online:
		p.goOnline()
	}
}

// start enters the first phase, unless it has been called before. When ctx
// ends, the connection is left for Close to use.
func (p *publisher) start(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx == nil && !p.closed {
		p.ctx = ctx
		p.enterPhase(p.reason, snapshotTimeout)
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// goOffline leaves a snapshot on two brokers and disconnects. The channel is
// closed when that is done or has been given up.
func (p *publisher) goOffline(reason Reason) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.reason != reason {
		p.enterPhase(reason, snapshotTimeout)
	}
	return p.phaseDone
}

func (p *publisher) goOnline() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.reason != "" {
		p.enterPhase("", 0)
	}
}

// Close goes offline for good. During a reboot, the published reason stays "reboot".
func (p *publisher) Close() {
	p.mu.Lock()
	if !p.closed && p.reason != Reboot {
		p.enterPhase(Shutdown, closeTimeout)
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

// enterPhase ends the present phase and starts the next. limit bounds going offline.
func (p *publisher) enterPhase(reason Reason, limit time.Duration) {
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
	previous := p.phaseDone
	done := make(chan struct{})
	p.endPhase = end
	p.phaseDone = done
	go func() {
		defer close(done)
		defer end()
		<-previous
		if reason == "" {
			p.stayOnline(ctx)
		} else {
			p.publishSnapshot(ctx, reason, limit/3)
		}
	}()
}
