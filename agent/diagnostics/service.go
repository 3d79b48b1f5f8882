// Package diagnostics runs the diagnostics that an ACS can ask for: ping, trace route,
// name look-up, and TR-143's download and upload tests. It runs no outside
// command, and keeps inputs and results in memory only.
package diagnostics

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects/tr181"
)

// Service is safe for concurrent use. It has a goroutine only while a test runs.
type Service struct {
	host *feature.Host
	// linuxName turns a reference such as Device.IP.Interface.1 into an interface's name.
	linuxName func(reference string) (name string, ok bool)
	// lookupAddr names a route's hops.
	lookupAddr func(ctx context.Context, address string) ([]string, error)
	dnsPort    uint16

	mu      sync.Mutex
	tests   [kinds]*test // nil until written to
	queue   []*test
	working bool
	closed  bool
	worker  sync.WaitGroup
}

// test is one version of a diagnostic's parameters. A write replaces it whole,
// so the run of an older version has nowhere to leave its result.
type test struct {
	kind   kind
	inputs inputs
	result result
	ctx    context.Context // nil until it is started
	cancel context.CancelFunc
}

// New is the feature.Constructor.
func New(host *feature.Host) (feature.Feature, error) {
	linuxName := func(reference string) (string, bool) {
		if host.System == nil {
			return "", false
		}
		return tr181.InterfaceName(host.System, reference)
	}
	return &Service{host: host, linuxName: linuxName, lookupAddr: host.Resolver.LookupAddr, dnsPort: 53}, nil
}

// Profiles makes the service a feature.ProfileClaimer.
func (s *Service) Profiles() []string { return []string{"IPPing:1", "TraceRoute:1"} }

// Handle starts the tests that were requested, or forgets all at a factory reset.
func (s *Service) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		s.startRequested(ctx)
	case feature.FactoryReset:
		s.reset()
	}
}

func (s *Service) current(k kind) test {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tests[k] == nil {
		return test{kind: k, result: result{state: stateNone}}
	}
	return *s.tests[k]
}

// after returns the test as changes leave it. Any write but a request resets it.
func (t test) after(changes []datamodel.Change) *test {
	next := &test{kind: t.kind, inputs: inputs{}, result: result{state: stateNone}}
	maps.Copy(next.inputs, t.inputs)
	for _, change := range changes {
		if _, name := datamodel.Path(change.Path).Split(); name != paramState {
			next.inputs[name] = change.Value
		} else if change.Value == string(stateRequested) {
			next.result.state = stateRequested
		}
	}
	return next
}

func (s *Service) writer(k kind) *datamodel.Writer {
	return &datamodel.Writer{
		Volatile: true,
		Check: func(changes []datamodel.Change) datamodel.Rejection {
			if next := s.current(k).after(changes); next.result.state != stateRequested || next.inputs[k.target()] != "" {
				return nil
			}
			request := slices.IndexFunc(changes, func(c datamodel.Change) bool { return strings.HasSuffix(c.Path, paramState) })
			return datamodel.Rejection{{Path: changes[request].Path, Reason: datamodel.BadValue, Detail: k.target() + " is not set"}}
		},
		Apply: func(_ context.Context, changes []datamodel.Change) error {
			next := s.current(k).after(changes)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.tests[k].stop()
			s.tests[k] = next
			return nil
		},
	}
}

func (t *test) stop() {
	if t != nil && t.cancel != nil {
		t.cancel()
	}
}

// startRequested starts the tests that have been asked for, and returns at once.
// They run one after another,
// so that none disturbs another's figures, and end early if ctx does.
func (s *Service) startRequested(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tests {
		if t != nil && t.result.state == stateRequested && t.ctx == nil && !s.closed {
			t.ctx, t.cancel = context.WithCancel(ctx)
			s.queue = append(s.queue, t)
		}
	}
	if len(s.queue) > 0 && !s.working {
		s.working = true
		s.worker.Go(s.work)
	}
}

func (s *Service) work() {
	for t := s.dequeue(); t != nil; t = s.dequeue() {
		outcome := result{}
		if t.ctx.Err() == nil {
			outcome = s.run(t.ctx, t.kind, t.inputs)
		}
		s.mu.Lock()
		canceled := t.ctx.Err() != nil
		if canceled {
			outcome = result{state: stateNone}
		}
		t.result = outcome
		t.cancel()
		s.mu.Unlock()
		if !canceled {
			s.host.DiagnosticsComplete()
		}
	}
}

func (s *Service) dequeue() *test {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 {
		s.queue, s.working = nil, false
		return nil
	}
	next := s.queue[0]
	s.queue = s.queue[1:]
	return next
}

// Close cancels every test and waits for it.
func (s *Service) Close() {
	s.mu.Lock()
	s.closed = true
	for _, t := range s.tests {
		t.stop()
	}
	s.mu.Unlock()
	s.worker.Wait()
}
