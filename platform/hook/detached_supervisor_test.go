package hook

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestErrorOutputIsLimitedWhileTheInstallerRuns(t *testing.T) {
	stderr, err := os.OpenFile(filepath.Join(t.TempDir(), "stderr"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan error)
		defer close(ended)
		go func() { _ = limitUntil(ended, stderr) }()
		for range 3 {
			if _, err := stderr.Write(make([]byte, 2*maxStderr)); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			synctest.Wait()
			if output, err := os.ReadFile(stderr.Name()); len(output) != maxKeptOutput {
				t.Errorf("%d bytes are left (%v)", len(output), err)
			}
		}
	})
}
