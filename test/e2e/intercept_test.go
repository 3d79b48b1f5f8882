//go:build amd64 || arm64

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/intercept"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// startIntercepted is start with the agent's file operations decided by the
// test. gone is closed once the agent and all that it started have exited.
func (b *box) startIntercepted(decide func(intercept.Call) syscall.Errno) (gone <-chan struct{}) {
	b.t.Helper()
	launcher := filepath.Join(builds.folder, "launch")
	buildOnce(b.t, launcher, "go", "build", "-o", launcher, "../../internal/testkit/intercept/launch")
	process := exec.Command(launcher, b.exec("run").Args...)
	process.Stdout, process.Stderr = &b.log, &b.log
	gone, err := intercept.Start(process, decide)
	if err != nil {
		reference.Missing(b.t, "system calls cannot be intercepted: %v", err)
	}
	b.process = process
	return gone
}

func TestErrorWhileReadingTheStateIsRetried(t *testing.T) {
	t.Parallel()
	for _, errno := range []syscall.Errno{syscall.ENFILE, syscall.ENOMEM, syscall.EIO} {
		t.Run(errno.Error(), func(t *testing.T) {
			acs, url := startACS(t)
			b := newBox(t, url)
			b.provision(acs, "kept")
			b.stop()
			b.newBootID()
			var failures atomic.Int32
			b.startIntercepted(func(call intercept.Call) syscall.Errno {
				if call.Name == "open" && strings.HasPrefix(call.Path, b.path("state/state.json")) && failures.Add(1) <= 4 {
					return errno
				}
				return 0
			})
			session := acs.Next(t)
			expectEvents(t, session, "1 BOOT")
			expectCode(t, session, "kept")
			if _, err := os.Stat(b.path("state/state.json.damaged")); err == nil {
				t.Error("a good file was set aside")
			}
		})
	}
}

func TestStatusWithoutEntropy(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url)
	entropy := make(chan struct{})
	b.startIntercepted(func(call intercept.Call) syscall.Errno {
		if call.Name == "getrandom" {
			<-entropy
		}
		return 0
	})
	b.awaitStatus("waiting for the kernel's random number generator")
	close(entropy)
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
}
