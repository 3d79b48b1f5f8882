package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// writeHangingHook makes $DIR/hang, which ignores SIGTERM and lasts until the test ends.
func (b *box) writeHangingHook() {
	must(b.t, syscall.Mkfifo(b.path("gate"), 0o600))
	gate, err := os.OpenFile(b.path("gate"), os.O_RDWR, 0)
	must(b.t, err)
	b.t.Cleanup(func() { _ = gate.Close() })
	writeFile(b.t, b.path("hang"), fmt.Sprintf("#!/bin/sh\ntrap '' TERM\nexec <%q\necho $$ >\"$0.pid\"\nexec cat\n", b.path("gate")))
}

// awaitHangingHook returns a function that tells whether the hook still runs.
func (b *box) awaitHangingHook() (running func() bool) {
	var pid []byte
	eventually(b.t, "the hook", func() bool {
		pid, _ = os.ReadFile(b.path("hang.pid"))
		return len(pid) > 0
	})
	return func() bool {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
}

// stopUnforced requires that the agent ends by itself, not by its deadline for stopping.
func (b *box) stopUnforced() {
	b.t.Helper()
	b.stop()
	if strings.Contains(b.log.String(), "stuck") {
		b.t.Error("the agent had to abandon a task")
	}
}

func TestTerminationWhileAHookHangs(t *testing.T) {
	t.Parallel()
	const level = panel + "Level"
	for name, hook := range map[string]struct {
		section string
		request soap.Message
		// outlives is set for a hook that may itself be what stops the agent.
		outlives bool
	}{
		"reboot":         {"hooks: {reboot: [$DIR/hang]}", &soap.Reboot{}, true},
		"factory reset":  {"hooks: {factory_reset: [$DIR/hang]}", &soap.FactoryReset{}, true},
		"vendor command": {"vendor: {timeout: 10s, parameters: [{name: " + level + ", command: [$DIR/hang]}]}", getValues(level), false},
		"vendor apply":   {"vendor: {parameters: [{name: " + level + ", writable: true, apply: [$DIR/hang]}]}", setValues(level, "1"), false},
		"identity":       {"identity: {sources: [{command: [$DIR/hang]}]}", getValues(level), false},
	} {
		t.Run(name, func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url, hook.section)
			b.writeHangingHook()
			acs.Queue(hook.request)
			b.start()
			running := b.awaitHangingHook()
			if name != "identity" {
				b.mustCLI("status")
			}
			b.stopUnforced()
			if !hook.outlives {
				eventually(t, "the hook's end", func() bool { return !running() })
			} else if !running() {
				t.Error("the hook was killed")
			}
		})
	}
}

func TestHangingVendorCommandSpoilsOnlyItsParameter(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "vendor: {timeout: 100ms, parameters: [{name: "+panel+"Level, command: [$DIR/hang]}, {name: "+panel+"Label, value: sound}]}")
	b.writeHangingHook()
	acs.Queue(getValues(panel+"Level"), getValues(panel))
	b.start()
	replies := acs.Next(t).Replies
	expectEqual(t, "fault", faultIn(replies[0]), soap.InternalError)
	expectEqual(t, "subtree", valuesIn(replies[1]), map[string]string{panel + "Label": "sound"})
}

func TestLogThatNobodyReadsStopsNothing(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "log: {trace: true}")
	unread, stderr, err := os.Pipe()
	must(t, err)
	defer unread.Close()
	defer stderr.Close()
	// The trace of these is several times what a pipe holds.
	for range 40 {
		acs.Queue(getValues("Device."))
	}
	b.process = b.exec("run")
	b.process.Stderr = stderr
	must(t, b.process.Start())
	eventually(t, "the session's end", func() bool {
		status, _ := b.cli("status", "--json")
		return strings.Contains(strings.ReplaceAll(status, " ", ""), `"connected":true`)
	})
	b.stop()
}

// onSocket is a step that takes over the connection. It writes first, then each
// over and over with a pause, until the agent hangs up.
func onSocket(first, each string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(waitLimit))
		for _, err = fmt.Fprint(conn, first); err == nil && each != ""; time.Sleep(pause) {
			_, err = fmt.Fprint(conn, each)
		}
		_ = conn.(*net.TCPConn).SetLinger(0) // Close then sends a reset.
	}
}

func TestUnrulyACS(t *testing.T) {
	t.Parallel()
	const ok, drip = "HTTP/1.1 200 OK\r\n", 50 * time.Millisecond
	endless := make([]http.HandlerFunc, 10_000)
	for i := range endless {
		endless[i] = send(&soap.GetRPCMethods{})
	}
	for name, acs := range map[string]struct {
		steps []http.HandlerFunc
		want  string
	}{
		"stalls":                  {[]http.HandlerFunc{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}, "time"},
		"drips a header":          {[]http.HandlerFunc{onSocket(ok+"A: ", "a", drip)}, "time"},
		"drips a body":            {[]http.HandlerFunc{onSocket(ok+"\r\n", " ", drip)}, "time"},
		"resets":                  {[]http.HandlerFunc{onSocket(ok+"Content-Length: 99\r\n\r\n<", "", 0)}, "reset"},
		"never ends a body":       {[]http.HandlerFunc{onSocket(ok+"\r\n", strings.Repeat(" ", 1<<16), 0)}, "limit"},
		"never ends its interims": {[]http.HandlerFunc{onSocket("", "HTTP/1.1 100 Continue\r\n\r\n", 0)}, "limit"},
		"never stops asking":      {endless, "limit of 10000 exchanges"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, timeout := startScript(t, acs.steps...).url, waitLimit
			if acs.want == "time" {
				timeout = time.Second
			}
			b := newBox(t, url, fmt.Sprintf("acs: {url: %q, timeout: %v}", url, timeout), "retry: {minimum_wait: 1s, multiplier: 1000}")
			b.start()
			if line := b.firstSession(); !strings.Contains(line, acs.want) {
				t.Errorf("expected %q in: %s", acs.want, line)
			}
			b.awaitLog("msg=session ", 1) // The retry succeeds.
			b.stopUnforced()
		})
	}
}
