package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/test/obuspa"
)

const (
	serial       = "SN1"
	connectLimit = 30 * time.Second
)

// agent is a running program with a controller of its own.
type agent struct {
	name       string
	controller *controller.Controller
	process    *exec.Cmd
	cleanUps   []func()
}

// start runs the command that prepare returns, and waits until it has connected.
func start(ctx context.Context, name string, prepare func(a *agent, folder, controllerURL string) (*exec.Cmd, error)) (_ *agent, err error) {
	folder, err := os.MkdirTemp("", "usp-bench")
	if err != nil {
		return nil, err
	}
	a := &agent{name: name, controller: controller.New(controller.Config{})}
	server := httptest.NewServer(a.controller)
	a.cleanUps = []func(){func() { os.RemoveAll(folder) }, server.Close}
	var log bytes.Buffer
	defer func() {
		if err != nil {
			a.stop()
			err = fmt.Errorf("starting %s: %w\n%s", name, err, &log)
		}
	}()
	if a.process, err = prepare(a, folder, "ws://"+server.Listener.Addr().String()+"/usp"); err != nil {
		return nil, err
	}
	a.process.Stdout, a.process.Stderr = &log, &log
	if err := a.process.Start(); err != nil {
		return nil, err
	}
	a.cleanUps = append(a.cleanUps, func() {
		_ = a.process.Process.Kill() // It may have ended by itself.
		_ = a.process.Wait()
	})
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	if _, err := a.do(ctx, &wire.GetSupportedProtocol{ControllerVersions: wire.Version}); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *agent) stop() {
	for _, cleanUp := range slices.Backward(a.cleanUps) {
		cleanUp()
	}
}

// configuration has no hook, so the agent can only read this machine.
const configuration = `acs: {url: %q}
usp: {controllers: [{id: %q, websocket: %q}]}
device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: %q}
jitter: {boot_max: 0}
connection_request: {listen: "127.0.0.1:0"}
state_dir: %q
`

// startStbagent gives the agent an ACS too.
func startStbagent(ctx context.Context, program string) (*agent, error) {
	return start(ctx, "stbagent, with CWMP too", func(a *agent, folder, controllerURL string) (*exec.Cmd, error) {
		acs := httptest.NewServer(new(acstest.ACS))
		a.cleanUps = append(a.cleanUps, acs.Close)
		file := filepath.Join(folder, "agent.yaml")
		text := fmt.Appendf(nil, configuration, acs.URL, controller.DefaultID, controllerURL, serial, filepath.Join(folder, "state"))
		return exec.Command(program, "run", "--config", file), os.WriteFile(file, text, 0o600)
	})
}

func startObuspa(ctx context.Context, program string) (*agent, error) {
	return start(ctx, "obuspa", func(_ *agent, folder, controllerURL string) (*exec.Cmd, error) {
		return obuspa.Command(program, folder, obuspa.Settings{
			EndpointID: "os::00AB12-" + serial, Serial: serial, ControllerID: controller.DefaultID, WebSocket: controllerURL,
		})
	})
}

// do sends a request of which no part may fail.
func (a *agent) do(ctx context.Context, request wire.Body) (wire.Body, error) {
	answer, err := a.controller.Do(ctx, "", request)
	if err == nil {
		err = errors.Join(controller.Failures(answer)...)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, %T: %w", a.name, request, err)
	}
	return answer, nil
}

// cpuTime adds up the time that the agent's threads have run.
func (a *agent) cpuTime() (total time.Duration) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", a.process.Process.Pid))
	for _, name := range files {
		var ran time.Duration
		text, _ := os.ReadFile(name) // A thread that has ended adds nothing.
		_, _ = fmt.Sscan(string(text), &ran)
		total += ran
	}
	return total
}

func (a *agent) rssAnon() (kB int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, err = fmt.Sscan(rest, &kB)
	return kB, err
}
