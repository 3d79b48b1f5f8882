package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/lab/relay"
)

const (
	brokers      = 3
	boxes        = 1000
	standbyEvery = 10
	// replicas is each relay's budget.
	replicas = 100
	requests = 12000
	clients  = 8
	// One box's signal changes for every changeEvery requests.
	changeEvery = 10
	// From half time, half of the requests are for the hotSpot least popular boxes.
	hotSpot = 20
)

type result struct {
	copies, hits                 int
	hotSpotRequests, hotSpotHits int
	standbyAnswers               int
	busiest                      int64
	latencies                    []time.Duration
}

func measure(ctx context.Context, program string, with strategy) (r result, err error) {
	folder, err := os.MkdirTemp("", "relay-bench")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(folder)
	s := &site{strategy: with, traffic: map[string]*atomic.Int64{}}
	if s.cluster, err = brokertest.Launch(program, folder, brokers, brokertest.Open); err != nil {
		return r, err
	}
	defer func() {
		s.cluster.Stop()
		s.stopBoxes()
		for _, stop := range s.cleanup {
			stop()
		}
	}()
	for _, broker := range s.cluster.Brokers() {
		s.traffic[broker.Address()] = new(atomic.Int64)
	}
	if err := errors.Join(s.startBoxes(ctx), s.startRelays()); err != nil {
		return r, err
	}
	if _, err := s.settle(ctx); err != nil {
		return r, err
	}
	for i := 0; i < boxes; i += standbyEvery {
		for _, publisher := range s.boxes[i].publishers {
			publisher.Handle(ctx, feature.Standby)
		}
	}
	if r.copies, err = s.settle(ctx); err != nil {
		return r, err
	}

	for _, bytes := range s.traffic {
		bytes.Store(0)
	}
	if err := s.load(ctx, &r); err != nil {
		return r, err
	}
	for _, bytes := range s.traffic {
		r.busiest = max(r.busiest, bytes.Load())
	}

	// The relay beside the stopped broker stops too.
	s.cluster[0].Stop()
	for i := 0; i < boxes; i += standbyEvery {
		if answer, err := s.ask(ctx, http.DefaultClient, 1, i); err == nil && answer.Reason == string(mqttstatus.Standby) && len(answer.Groups) > 0 {
			r.standbyAnswers++
		}
	}
	return r, ctx.Err()
}

// draw returns the box of each request. Popularity follows Zipf's law with exponent 1.
func draw(random *rand.Rand) (asked []int) {
	cumulative, sum := make([]float64, boxes), 0.0
	for rank := range cumulative {
		sum += 1 / float64(rank+1)
		cumulative[rank] = sum
	}
	for i := range requests {
		rank, _ := slices.BinarySearch(cumulative, random.Float64()*sum)
		if i >= requests/2 && random.IntN(2) == 0 {
			rank = boxes - 1 - random.IntN(hotSpot)
		}
		asked = append(asked, rank)
	}
	return asked
}

func (s *site) load(ctx context.Context, r *result) error {
	random := rand.New(rand.NewPCG(1, 2))
	asked, changing := draw(random), random.Perm(boxes)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	r.latencies = make([]time.Duration, requests)
	hit, failures := make([]bool, requests), make([]error, clients)
	var next atomic.Int64
	var all sync.WaitGroup
	for c := range clients {
		all.Go(func() {
			for i := int(next.Add(1) - 1); i < requests && failures[c] == nil; i = int(next.Add(1) - 1) {
				if i%changeEvery == 0 {
					b := s.boxes[changing[i/changeEvery%boxes]]
					b.strength.Add(-1)
					for _, publisher := range b.publishers {
						publisher.Handle(ctx, feature.ApplySettings)
					}
				}
				start := time.Now()
				answer, err := s.ask(ctx, client, i%len(s.relays), asked[i])
				r.latencies[i], hit[i], failures[c] = time.Since(start), answer.Replica, err
			}
		})
	}
	all.Wait()
	slices.Sort(r.latencies)
	for i, box := range asked {
		spot := 0
		if i >= requests/2 && box >= boxes-hotSpot {
			spot = 1
		}
		if r.hotSpotRequests += spot; hit[i] {
			r.hits++
			r.hotSpotHits += spot
		}
	}
	return errors.Join(failures...)
}

func (s *site) ask(ctx context.Context, client *http.Client, relayIndex, boxIndex int) (answer relay.Answer, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.relays[relayIndex].URL+"/boxes/"+s.boxes[boxIndex].id, nil)
	if err != nil {
		return answer, err
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("%s: %s", request.URL.Path, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}
