package e2e

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

const (
	// maxIdleKilobytes bounds RssAnon. It lies well above what an idle agent
	// takes, and well below what the test's session leaves without a clean-up.
	maxIdleKilobytes = 4000
	// idleWindow is how long the agent must go without a wake-up. Go's runtime
	// wakes once a minute whatever the program does, so a window may be tried again.
	idleWindow = 6 * time.Second
)

// wakeUps counts how often the agent's threads have gone to sleep. Other load on
// the machine does not change that number.
func (b *box) wakeUps() int64 { return b.procTotal("task/*/status", "\nvoluntary_ctxt_switches:") }

func (b *box) useIdleMemoryBuild() {
	target := "linux-" + strings.Replace(runtime.GOARCH, "amd64", "386", 1)
	// Huge pages would add megabytes at a time that the kernel chooses.
	b.command = []string{"env", "GOGC=", "GOMEMLIMIT=", "GOMAXPROCS=", "GODEBUG=disablethp=1", distributed(b.t, target)}
}

func (b *box) awaitIdleMemory(after string) {
	b.t.Helper()
	eventually(b.t, "memory to be returned after "+after, func() bool { return b.procTotal("status", "RssAnon:") < maxIdleKilobytes })
}

func TestIdleAgentIsSmallAndAsleep(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, roomyVendor, "periodic: {interval: 1h}")
	b.useIdleMemoryBuild()
	writeFile(t, b.path("printed"), printedRows(25_000, strings.Repeat("a", 67)))
	b.start()
	acs.Next(t)

	for range 3 {
		acs.Queue(readAll(0))
		b.mustCLI("inform")
		must(t, acs.Next(t).Err)
	}
	b.awaitIdleMemory("sessions")
	b.mustCLI("get", "Device.")
	b.awaitIdleMemory("a read on the control socket")

	b.awaitSleep()
	t.Logf("idle RssAnon %d kB, peak RSS %d kB", b.procTotal("status", "RssAnon:"), b.procTotal("status", "VmHWM:"))
}

func (b *box) awaitSleep() {
	b.t.Helper()
	eventually(b.t, "a time without wake-ups", func() bool {
		before := b.wakeUps()
		for end := time.Now().Add(idleWindow); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			if b.wakeUps() != before {
				return false
			}
		}
		return true
	})
}
