package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/agent/softwaremodules"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

const (
	unitsAt     = "Device.SoftwareModules.DeploymentUnit."
	execEnvAt   = "Device.SoftwareModules.ExecEnv.1."
	moduleFiles = "http://192.0.2.4/"

	guideID = "11111111-1111-5111-8111-111111111111"
	clockID = "22222222-2222-5222-8222-222222222222"
	givenID = "33333333-3333-5333-8333-333333333333"
	noID    = "00000000-0000-0000-0000-000000000000"
)

// moduleProgram stands in for the vendor's program and its supervisor. A file holds
// the line of its unit, or "exit STATUS".
type moduleProgram struct {
	mu    sync.Mutex
	units []string
	calls []string
	lists int
	// environment is that of the last install or uninstall.
	environment []string
	listError   error
	// keepsVersions installs a version beside the others.
	keepsVersions bool
	// gate, if it is set, keeps a run from ending until it is closed.
	gate    chan struct{}
	results map[string]error
	outputs map[string]string
}

func (p *moduleProgram) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *moduleProgram) Run(context.Context, platform.Command, []byte) (output []byte, err error) {
	p.with(func() {
		p.lists++
		output, err = []byte(strings.Join(p.units, "\r\n")), p.listError
	})
	return output, err
}

func (p *moduleProgram) Start(platform.Command, string) error { return errors.ErrUnsupported }

func (p *moduleProgram) StartHook(hook platform.Hook, record string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	verb, argument := hook.Command[1], hook.Command[2]
	p.environment = hook.Environment
	p.calls = append(p.calls, verb)
	remove := func(prefix string) {
		p.units = slices.DeleteFunc(p.units, func(line string) bool { return strings.HasPrefix(line, prefix) })
	}
	if verb == "uninstall" {
		remove(argument)
		return nil
	}
	content, err := os.ReadFile(argument)
	line := string(content)
	if status, failing := strings.CutPrefix(line, "exit "); failing {
		number, _ := strconv.Atoi(status)
		p.results[record] = platform.ExitError{Status: number, Text: "exit status " + status}
		return err
	}
	if !p.keepsVersions {
		remove(strings.Fields(line)[0])
	}
	p.units = append(p.units, line)
	p.outputs[record] = "Configuring the package.\n" + line + "\n"
	return err
}

func (p *moduleProgram) Wait(ctx context.Context, record string) (err error) {
	var gate chan struct{}
	if p.with(func() { gate = p.gate }); gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.with(func() { err = p.results[record] })
	return err
}

func (p *moduleProgram) Output(record string) (output string) {
	p.with(func() { output = p.outputs[record] })
	return output
}

// moduleRig is a box with the program, and a server that has the files.
type moduleRig struct {
	*rig
	program *moduleProgram
	files   sync.Map
}

func withModules(t *testing.T, test func(*testing.T, *moduleRig)) {
	virtual(t, func(t *testing.T, r *rig) {
		m := &moduleRig{rig: r, program: &moduleProgram{results: map[string]error{}, outputs: map[string]string{}}}
		r.runner, r.installer = m.program, m.program
		r.moreFeatures = append(r.moreFeatures, softwaremodules.New)
		r.config.Transfers.Modules = transfer.ModulesConfig{Command: platform.Command{"/usr/bin/packages"}, Verify: transfer.VerifyNone}
		listener, err := r.network.Listen(t.Context(), "tcp", "192.0.2.4:80")
		r.must(err)
		files := &http.Server{Handler: m}
		go func() { _ = files.Serve(listener) }()
		defer listener.Close()
		defer files.Close()
		test(t, m)
	})
}

// ServeHTTP demands the password "sesame" below /private/.
func (m *moduleRig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	content, found := m.files.Load(request.URL.Path[1:])
	switch _, password, _ := request.BasicAuth(); {
	case strings.HasPrefix(request.URL.Path, "/private/") && password != "sesame":
		w.Header().Set("WWW-Authenticate", `Basic realm="files"`)
		w.WriteHeader(http.StatusUnauthorized)
	case request.URL.Path == "/cut":
		w.Header().Set("Content-Length", "100")
	case request.URL.Path == "/huge":
		w.Header().Set("Content-Length", "5000000000")
	case !found:
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = io.WriteString(w, content.(string))
	}
}

// offer returns the URL of a file.
func (m *moduleRig) offer(name, content string) string {
	m.files.Store(name, content)
	return moduleFiles + name
}

func installing(url string) soap.Operation {
	return soap.Operation{Type: soap.InstallOperation, URL: url}
}

func updating(uuid, url string) soap.Operation {
	return soap.Operation{Type: soap.UpdateOperation, UUID: uuid, URL: url}
}

func uninstalling(uuid string) soap.Operation {
	return soap.Operation{Type: soap.UninstallOperation, UUID: uuid}
}

func (m *moduleRig) order(operations ...soap.Operation) {
	m.t.Helper()
	m.acs.Queue(&soap.ChangeDUState{CommandKey: "key", Operations: operations})
	m.must(m.Inform())
	if session := m.acs.Next(m.t); outcome(session.Replies[0]) != "ok" {
		m.t.Fatalf("the order got %v", session.Replies[0])
	}
}

// expectReport takes, for each result, "FAULT STATE UUID VERSION ROW".
func (m *moduleRig) expectReport(want ...string) *soap.DUStateChangeComplete {
	m.t.Helper()
	session := m.acs.Next(m.t)
	for len(session.Requests) == 0 {
		session = m.acs.Next(m.t)
	}
	synctest.Wait()
	reference.ValidateEnvelopes(m.t, session.Envelopes...)
	events := session.Inform.Event
	if !slices.Contains(events, soap.Event{Code: "11 DU STATE CHANGE COMPLETE"}) || !slices.Contains(events, soap.Event{Code: "M ChangeDUState", CommandKey: "key"}) {
		m.t.Errorf("the report came with %v", events)
	}
	report := session.Requests[0].(*soap.DUStateChangeComplete)
	var got []string
	for _, r := range report.Results {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.FaultCode, r.CurrentState, r.UUID, r.Version, strings.TrimPrefix(r.DeploymentUnitRef, unitsAt))), " "))
	}
	if !slices.Equal(got, want) || len(session.Requests) > 1 || report.CommandKey != "key" {
		m.t.Fatalf("got the results\n%s\nwant\n%s\nin %+v", strings.Join(got, "\n"), strings.Join(want, "\n"), report)
	}
	return report
}

func (m *moduleRig) expectCalls(want ...string) {
	m.t.Helper()
	synctest.Wait()
	m.program.with(func() {
		if !slices.Equal(m.program.calls, want) {
			m.t.Errorf("the program ran as %q, want %q", m.program.calls, want)
		}
	})
}

func (m *moduleRig) expectValue(path, want string) {
	m.t.Helper()
	if got := m.value(path); got != want {
		m.t.Errorf("%s is %q, want %q", path, got, want)
	}
}
