package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func withStblab(t *testing.T) benchmark {
	t.Helper()
	if runtime.GOOS != "linux" {
		reference.Missing(t, "use Linux, since the benchmark reads /proc")
	}
	b := benchmark{stblab: filepath.Join(t.TempDir(), "stblab")}
	if output, err := exec.Command("go", "build", "-o", b.stblab, "../../../cmd/stblab").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return b
}

func TestShardsAsProcesses(t *testing.T) {
	b := withStblab(t)
	b.shardedDevices, b.shardsReady = 42, 10*time.Second
	run, err := b.runShards(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := run.merged; got.Devices != 42 || got.DevicesIn != 42 || got.Succeeded != 42 || run.serials != 42 {
		t.Errorf("the ACS saw %d boxes; got %+v", run.serials, got)
	}
}

func TestATrialWithRealProcesses(t *testing.T) {
	b := withStblab(t)
	got, err := b.trial(t.Context(), []string{"--without", "batching"}, 20, "--boot-max", "0", "--duration", "30", "--until-all-in")
	if err != nil {
		t.Fatal(err)
	}
	if got.Succeeded != 20 || got.PeakInFlight != 20 || got.acsPeakKB == 0 {
		t.Errorf("got %+v", got)
	}
	if _, err := b.trial(t.Context(), []string{"--without", "luck"}, 1); err == nil || !strings.Contains(err.Error(), `no measure "luck"`) {
		t.Errorf("got %v", err)
	}
}
