// Package relay answers questions about boxes from their retained MQTT status.
// The brokers store and deliver; a relay only follows the boxes that it is asked
// about most, so that those cost the brokers nothing per request.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
)

const (
	fetchTimeout = 3 * time.Second
	// maxFetches stays below what a broker queues for one client before it drops messages.
	maxFetches = 32
	// maxTopics is well above what a box publishes.
	maxTopics = 32
)

// Config describes a relay.
type Config struct {
	// Brokers must be spelled as in the boxes' status.brokers.
	Brokers []mqtt.Broker
	Dialer  mqtt.Dialer
	// Replicas is how many boxes may be followed at once.
	Replicas int
	// HalfLife is how soon a request counts only half.
	HalfLife time.Duration
	Log      *slog.Logger
}

// Stats counts since the start. A hit is a request that asked no broker.
type Stats struct {
	Requests uint64 `json:"requests"`
	Hits     uint64 `json:"hits"`
	Replicas int    `json:"replicas"`
	// Connected counts brokers.
	Connected int `json:"connected"`
}

// Relay is safe for concurrent use.
type Relay struct {
	config  Config
	sources map[mqtt.Broker]*source
	fetches chan struct{}
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	boxes      map[string]*box
	popularity popularity
	stats      Stats
}

// box exists while it is hot or being asked about.
type box struct {
	// turn is held while talking to the brokers about the box.
	turn chan struct{}
	// users wait for the turn or hold it. fetches counts those begun.
	users, fetches int
	// copies are those of the box's home broker and of its second choice.
	copies []*brokerCopy
}

// brokerCopy is one broker's copy of a box's topics.
type brokerCopy struct {
	source *source
	// following is the link that keeps topics current, if any.
	following *mqtt.Link
	// answered is false if the last fetch failed.
	answered bool
	topics   map[string]received
}

type received struct {
	mqtt.Message
	at time.Time
}

// New returns once each broker has been tried. One that is down is tried again until Close.
func New(config Config) (*Relay, error) {
	switch {
	case len(config.Brokers) == 0:
		return nil, errors.New("no broker is named")
	case config.Replicas < 0 || config.Replicas > 1e6:
		return nil, errors.New("the number of replicas must be from 0 to 1,000,000")
	case config.HalfLife < time.Second:
		return nil, errors.New("the half-life must be at least 1s")
	}
	if err := mqtt.CheckDistinct(config.Brokers); err != nil {
		return nil, err
	}
	r := &Relay{
		config: config, sources: map[mqtt.Broker]*source{}, fetches: make(chan struct{}, maxFetches),
		boxes: map[string]*box{}, popularity: newPopularity(config.Replicas),
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	var tried sync.WaitGroup
	for _, broker := range config.Brokers {
		s := &source{broker: broker}
		r.sources[broker] = s
		tried.Add(1)
		r.running.Go(func() { r.stayConnected(s, sync.OnceFunc(tried.Done)) })
	}
	r.running.Go(r.halveCountsPeriodically)
	tried.Wait()
	return r, nil
}

// Close disconnects from the brokers.
func (r *Relay) Close() {
	r.stop()
	r.running.Wait()
}

// Stats returns the present counts.
func (r *Relay) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := r.stats
	stats.Replicas = len(r.popularity.hot)
	for _, s := range r.sources {
		if s.link != nil {
			stats.Connected++
		}
	}
	return stats
}

// Ask returns what is known of the box with the given OUI-serial. It fails only if ctx ends.
func (r *Relay) Ask(ctx context.Context, ouiAndSerial string) (Answer, error) {
	id := mqtt.BoxID(ouiAndSerial)
	r.mu.Lock()
	r.stats.Requests++
	r.release(r.popularity.count(id))
	b := r.use(id)
	defer r.unuse(id, b)
	if r.popularity.hot[id] && b.isCurrent() {
		defer r.mu.Unlock()
		r.stats.Hits++
		return b.answer(ouiAndSerial, true), nil
	}
	fetchesBefore := b.fetches
	r.mu.Unlock()

	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	// A fetch that began after this request serves it as well.
	if b.fetches == fetchesBefore {
		select {
		case r.fetches <- struct{}{}:
			r.fetch(id, b)
			<-r.fetches
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return b.answer(ouiAndSerial, false), nil
}

// use returns a box, which is kept until unuse. The caller holds the lock.
func (r *Relay) use(id string) *box {
	b := r.boxes[id]
	if b == nil {
		b = &box{turn: make(chan struct{}, 1)}
		for _, broker := range mqtt.Choose(r.config.Brokers, id) {
			b.copies = append(b.copies, &brokerCopy{source: r.sources[broker], topics: map[string]received{}})
		}
		r.boxes[id] = b
	}
	b.users++
	return b
}

func (r *Relay) unuse(id string, b *box) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b.users--
	if b.users == 0 && !r.popularity.hot[id] {
		delete(r.boxes, id)
	}
}

// isCurrent reports whether the box is followed on each of its brokers that can be reached.
func (b *box) isCurrent() (followed bool) {
	for _, c := range b.copies {
		if link := c.source.link; link != nil && link != c.following {
			return false
		}
		followed = followed || c.following != nil
	}
	return followed
}

// fetch always asks both brokers: a home that was down when the box left holds an older copy.
func (r *Relay) fetch(id string, b *box) {
	// Cancelling a fetch closes the link that all requests share, so the request's context is not used.
	ctx, cancel := context.WithTimeout(r.ctx, fetchTimeout)
	defer cancel()
	var all sync.WaitGroup
	defer all.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	b.fetches++
	follow := r.popularity.hot[id]
	for _, c := range b.copies {
		link := c.source.link
		before := c.topics
		c.answered = link != nil
		if link == nil || follow && link == c.following {
			continue
		}
		c.following = nil
		c.topics = map[string]received{}
		all.Go(func() {
			err := link.Fetch(ctx, id, follow)
			r.mu.Lock()
			defer r.mu.Unlock()
			if err != nil {
				r.config.Log.Warn("a broker did not answer", "broker", c.source.broker.String(), "error", err)
				c.answered = false
				c.topics = before
			} else if follow {
				c.following = link
			}
		})
	}
}

// release stops following boxes that are no longer hot. It needs the lock.
func (r *Relay) release(evicted []string) {
	for _, id := range evicted {
		b := r.use(id)
		go func() {
			defer r.unuse(id, b)
			b.turn <- struct{}{}
			defer func() { <-b.turn }()
			var links []*mqtt.Link
			r.mu.Lock()
			for _, c := range b.copies {
				if c.following != nil && !r.popularity.hot[id] {
					links = append(links, c.following)
					c.following = nil
				}
			}
			r.mu.Unlock()
			for _, link := range links {
				_ = link.Unfollow(r.ctx, id) // A link that fails follows nothing.
			}
		}()
	}
}

func (r *Relay) halveCountsPeriodically() {
	ticker := time.NewTicker(r.config.HalfLife)
	defer ticker.Stop()
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
			r.mu.Lock()
			r.release(r.popularity.halve())
			r.mu.Unlock()
		}
	}
}
