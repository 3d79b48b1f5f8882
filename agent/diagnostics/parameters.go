package diagnostics

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
)

const stateName = "DiagnosticsState"

// The values of DiagnosticsState that are not the end of a test.
const (
	stateNone      Status = "None"
	stateRequested Status = "Requested"
	stateCanceled  Status = "Canceled"
)

// parameters is the feature: a write of DiagnosticsState requests a test, and
// the results are read from its object. It has a goroutine only while a test runs.
type parameters struct {
	service   *Service
	root      objects.Root
	completed func()

	mu      sync.Mutex
	tests   [kinds]*test // nil until written to
	closed  bool
	running sync.WaitGroup
}

// test is one version of a diagnostic's parameters. A write replaces it whole,
// so the result of an older version is never shown.
type test struct {
	kind   kind
	inputs datamodel.Arguments
	result result
	ctx    context.Context // nil until it is started
	cancel context.CancelFunc
}

// New is the feature.Constructor.
func New(host *feature.Host) (feature.Feature, error) {
	return &parameters{service: NewService(host), root: host.Root, completed: host.DiagnosticsComplete}, nil
}

// Profiles implements feature.ProfileClaimer.
func (p *parameters) Profiles() []string { return []string{"IPPing:1", "TraceRoute:1"} }

func (p *parameters) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		p.startRequested(ctx)
	case feature.FactoryReset:
		for k := range kinds {
			p.replace(k, nil)
		}
	}
}

// Close cancels every test and waits for it.
func (p *parameters) Close() {
	p.mu.Lock()
	p.closed = true
	for _, t := range p.tests {
		t.stop()
	}
	p.mu.Unlock()
	p.running.Wait()
}

func (p *parameters) current(k kind) test {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tests[k] == nil {
		return test{kind: k, result: result{state: stateNone}}
	}
	return *p.tests[k]
}

func (p *parameters) replace(k kind, next *test) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tests[k].stop()
	p.tests[k] = next
}

func (t *test) stop() {
	if t != nil && t.cancel != nil {
		t.cancel()
	}
}

// after returns the test as changes leave it. Any write but a request resets it.
func (t test) after(changes []datamodel.Change) *test {
	next := &test{kind: t.kind, inputs: datamodel.Arguments{}, result: result{state: stateNone}}
	maps.Copy(next.inputs, t.inputs)
	for _, change := range changes {
		if _, name := datamodel.Path(change.Path).Split(); name != stateName {
			next.inputs[name] = change.Value
		} else if isRequest(change) {
			next.result.state = stateRequested
		}
	}
	return next
}

func isRequest(change datamodel.Change) bool {
	_, name := datamodel.Path(change.Path).Split()
	return name == stateName && Status(change.Value) == stateRequested
}

// writer refuses a request while the input named target is empty.
func (p *parameters) writer(k kind, target string) *datamodel.Writer {
	return &datamodel.Writer{
		Volatile: true,
		Check: func(changes []datamodel.Change) datamodel.Rejection {
			request := slices.IndexFunc(changes, isRequest)
			if request < 0 || p.current(k).after(changes).inputs[target] != "" {
				return nil
			}
			return datamodel.Rejection{{Path: changes[request].Path, Reason: datamodel.BadValue, Detail: target + " is not set"}}
		},
		Apply: func(_ context.Context, changes []datamodel.Change) error {
			p.replace(k, p.current(k).after(changes))
			return nil
		},
	}
}

// startRequested starts the tests that have been asked for, and returns at once.
func (p *parameters) startRequested(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var requested []*test
	for _, t := range p.tests {
		if t != nil && t.result.state == stateRequested && t.ctx == nil && !p.closed {
			t.ctx, t.cancel = context.WithCancel(ctx)
			requested = append(requested, t)
		}
	}
	if len(requested) > 0 {
		p.running.Go(func() {
			for _, t := range requested {
				p.runAndReport(t)
			}
		})
	}
}

func (p *parameters) runAndReport(t *test) {
	defer t.cancel()
	outcome := t.kind.run(t.ctx, p.service, t.inputs)
	if p.root == objects.Device1 && interfaceReference.In(t.inputs) == "" {
		outcome.transfer.Total = outcome.transfer.Test // Device:1 has no other count of an upload.
	}
	p.mu.Lock()
	canceled := t.ctx.Err() != nil
	if canceled {
		outcome = result{state: stateNone}
	}
	t.result = outcome
	p.mu.Unlock()
	if !canceled {
		p.completed()
	}
}
