package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/lab/relay"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const oui = "00AB12"

// site is the brokers, a relay beside each, and the boxes.
type site struct {
	strategy
	cluster brokertest.Cluster
	// traffic counts each broker's bytes, in both directions, by its address.
	traffic map[string]*atomic.Int64
	relays  []*httptest.Server
	boxes   []*box
	cleanup []func()
}

// box is the agent's own publisher over a data model of one tuner.
type box struct {
	id         string
	strength   atomic.Int32
	publishers []feature.Feature
}

func (b *box) declare(device *datamodel.Object) {
	device.Object("Tuner", func(o *datamodel.Object) {
		o.Bool("Locked", true)
		o.Uint("Frequency", 506000)
		o.Int("SignalStrength", b.strength.Load())
	})
}

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedConn) Write(from []byte) (int, error) {
	c.bytes.Add(int64(len(from)))
	return c.Conn.Write(from)
}

func (s *site) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := s.cluster.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return countedConn{conn, s.traffic[address]}, nil
}

// startBoxes starts the boxes. To turn a strategy off, it gives each box fewer brokers.
func (s *site) startBoxes(ctx context.Context) error {
	all := s.cluster.Brokers()
	for i := range boxes {
		serial := fmt.Sprintf("SIM%06d", i)
		b := &box{id: oui + "-" + serial}
		s.boxes = append(s.boxes, b)
		lists := [][]mqtt.Broker{all}
		if !s.oneCopy {
			lists = [][]mqtt.Broker{all[:1], all[1:2], all[2:]}
		} else if !s.offlineCopy {
			lists[0] = mqtt.Choose(all, b.id)[:1]
		}
		for _, brokers := range lists {
			store := state.InMemory()
			config := &mqttstatus.Config{Brokers: brokers, Groups: map[string][]string{"signal": {"Device.Tuner."}}, Interval: time.Hour, KeepAlive: time.Hour}
			publisher, err := mqttstatus.New(config)(&feature.Host{
				Model: datamodel.New(store, b.declare), Store: store, Box: sim.New(serial), Dial: s.dial,
				OUI: oui, Serial: serial, Log: slog.New(slog.DiscardHandler),
				Jitter: func() jitter.Policy { return jitter.Policy{BootMax: time.Second} },
			})
			if err != nil {
				return err
			}
			publisher.Handle(ctx, feature.ApplySettings)
			b.publishers = append(b.publishers, publisher)
		}
	}
	return nil
}

func (s *site) stopBoxes() {
	var all sync.WaitGroup
	for _, b := range s.boxes {
		for _, publisher := range b.publishers {
			all.Go(publisher.Close)
		}
	}
	all.Wait()
}

func (s *site) newRelay(brokers []mqtt.Broker, replicas int, dial platform.DialFunc) (*relay.Relay, error) {
	r, err := relay.New(relay.Config{
		Brokers: brokers, Dialer: mqtt.Dialer{Dial: dial}, Replicas: replicas, HalfLife: time.Minute, Log: slog.New(slog.DiscardHandler),
	})
	if err == nil {
		s.cleanup = append(s.cleanup, r.Close)
	}
	return r, err
}

func (s *site) startRelays() error {
	all := s.cluster.Brokers()
	for i := range all {
		brokers := all
		budget := 0
		if !s.oneCopy {
			brokers = all[i : i+1]
		}
		if s.hotReplicas {
			budget = replicas
		}
		r, err := s.newRelay(brokers, budget, s.dial)
		if err != nil {
			return err
		}
		server := httptest.NewServer(r.Handler())
		s.relays, s.cleanup = append(s.relays, server), append(s.cleanup, server.Close)
	}
	return nil
}

// settle waits until every broker that should have a box has it, and counts the copies of its group.
func (s *site) settle(ctx context.Context) (copies int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, broker := range s.cluster.Brokers() {
		r, err := s.newRelay([]mqtt.Broker{broker}, 0, s.cluster.Dial)
		if err != nil {
			return 0, err
		}
		for _, b := range s.boxes {
			expected := !s.oneCopy || mqtt.Choose(s.cluster.Brokers(), b.id)[0] == broker
			answer, err := r.Ask(ctx, b.id)
			for ; ctx.Err() == nil && expected && answer.Online == nil; answer, err = r.Ask(ctx, b.id) {
				time.Sleep(50 * time.Millisecond)
			}
			if err != nil || ctx.Err() != nil {
				return 0, fmt.Errorf("waiting for %s: %w", b.id, ctx.Err())
			}
			copies += len(answer.Groups)
		}
	}
	return copies, nil
}
