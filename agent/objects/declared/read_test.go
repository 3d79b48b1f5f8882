package declared_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

func cards(command platform.Command) declared.Config {
	return declared.Config{
		Objects: objects{{Name: x, Command: command}},
		Parameters: parameters{
			{Name: x + "Vendor", Value: new("Acme")},
			{Name: x + "Load"},
			{Name: x + "Card.{i}.Errors", Type: datamodel.UnsignedInt},
			{Name: x + "Card.{i}.Right.{i}.Name"},
		},
	}
}

func TestOneRunAnswersForASubtree(t *testing.T) {
	r := newRig(t, cards(prints("Load=50% = half\r\n\nCard.10.Errors=01\n"+x+"Card.2.Errors=0\nCard.2.Right.7.Name=Sport")))
	r.expectRuns("")
	r.expect("Vendor=Acme Load=50% = half CardNumberOfEntries=2 Card.2.Errors=0 Card.2.RightNumberOfEntries=1 Card.2.Right.7.Name=Sport "+
		"Card.10.Errors=1 Card.10.RightNumberOfEntries=0", "")
	r.expectRuns("print<")
	r.expect("Load=50% = half Card.2.Errors=0 Card.10.Errors=1", "Card.*.Errors", "Load")
	r.expectRuns("print<")
	r.expect("CardNumberOfEntries=2", "CardNumberOfEntries")
	r.expectRuns("print<")

	r.expect("Device.Audio.1.Mute=false Vendor=Acme", "Vendor", "Device.Audio.1.Mute")
	if names, err := r.Model.Names(t.Context(), x, true); err != nil || len(names) != 4 {
		t.Errorf("got %v, %v", names, err)
	}
	r.expectRuns("")
	if names, err := r.Model.Names(t.Context(), x+"Card.", true); err != nil || len(names) != 2 {
		t.Errorf("got %v, %v", names, err)
	}
	r.expectRuns("print<")
}

func TestBadOutputSpoilsOnlyItsParameter(t *testing.T) {
	r := newRig(t, cards(prints("Card.1.Errors=many\nnoise\nVendor=Other\nCard.{i}.Errors=1\nCard.2.Errors=3\n")))
	r.expect("Vendor=Acme CardNumberOfEntries=2 Card.1.RightNumberOfEntries=0 Card.2.Errors=3 Card.2.RightNumberOfEntries=0", "")
	r.expectUnavailable("Card.1.Errors", "type unsignedInt")
	r.expectUnavailable("Load", "did not print")
	if log := r.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "line 1: Card.1.Errors") {
		t.Errorf("want the cause logged once, got %q", log)
	}
}

func TestFailingCommand(t *testing.T) {
	for cause, command := range map[string]platform.Command{"exit status 1": run("fail"), "lines": prints(strings.Repeat("Load=\n", 70000))} {
		r := newRig(t, cards(command))
		r.expect("Vendor=Acme", "")
		for _, path := range []string{"Load", "CardNumberOfEntries", "Card.1.Errors"} {
			r.expectUnavailable(path, cause)
		}
	}
}

func TestSlowSourcesShareOneTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := declared.DefaultConfig()
		for i := range 30 {
			config.Parameters = append(config.Parameters, declared.Parameter{Name: fmt.Sprint(x, "Slow", i), Command: run("hang")})
		}
		config.Parameters = append(config.Parameters, declared.Parameter{Name: x + "Sound", Command: prints("yes\n")})
		r := newRig(t, config)
		// The sound source is reached once the others are known to be slow.
		for _, want := range []string{"", "Sound=yes"} {
			start := time.Now()
			r.expect(want, "")
			if took := time.Since(start); took != 2*config.Timeout {
				t.Errorf("the request took %v", took)
			}
		}
		r.expectUnavailable("Slow1", "timed out after 3s")
	})
}

func TestUnkillableSourceIsNotStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, one(declared.Parameter{Name: "A", Command: run("freeze")}))
		r.expectUnavailable("A", "timed out after")
		r.expectUnavailable("A", "still blocked")
		r.expectRuns("freeze<")
		close(r.thaw)
		synctest.Wait()
		r.expect("A=", "A")
	})
}

func TestHangingProcessIsKilled(t *testing.T) {
	config := one(declared.Parameter{Name: "A", Command: platform.Command{"sh", "-c", "sleep 60 & sleep 60"}})
	config.Timeout = 100 * time.Millisecond
	newRigOn(t, state.InMemory(), hook.Exec{}, config).expectUnavailable("A", "timed out after")
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	var config declared.Config
	for _, name := range []string{"Model", "Missing", "Pipe", "Huge"} {
		config.Parameters = append(config.Parameters, declared.Parameter{Name: x + name, File: filepath.Join(dir, name)})
	}
	for _, err := range []error{
		os.WriteFile(filepath.Join(dir, "Model"), []byte("Acme One\x00"), 0o600),
		os.WriteFile(filepath.Join(dir, "Huge"), make([]byte, 1<<20), 0o600),
		syscall.Mkfifo(filepath.Join(dir, "Pipe"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r := newRig(t, config)
	r.expect("Model=Acme One", "")
	r.expectUnavailable("Missing", "no such file")
	r.expectUnavailable("Pipe", "not a regular file")
	r.expectUnavailable("Huge", "more than 65536 bytes")
}

func TestPublishedTable(t *testing.T) {
	r := newRig(t, declared.Config{Parameters: parameters{
		{Name: x + "App.{i}.Name", Published: true},
		{Name: x + "App.{i}.Crashes", Published: true, Type: datamodel.Int, Value: new("0")},
	}})
	r.expect("AppNumberOfEntries=0", "")
	if _, err := r.External.Publish(t.Context(), r.Model, []datamodel.Change{{Path: x + "App.4.Name", Value: "News"}}); err != nil {
		t.Fatal(err)
	}
	r.expect("AppNumberOfEntries=1 App.4.Name=News App.4.Crashes=0", "")
}

func FuzzCommandOutput(f *testing.F) {
	f.Add("Load=1\nCard.1.Errors=2\nCard.1.Right.2.Name=a=b\n")
	f.Add("CardNumberOfEntries.3.Errors=1\nCard.01.Errors=1\n=\n.=.")
	f.Fuzz(func(t *testing.T, output string) { newRig(t, cards(prints(output))).expectSoundTree() })
}

// BenchmarkScale reports time per parameter, which stays level if cost is linear.
func BenchmarkScale(b *testing.B) {
	for _, size := range []int{500, 5000, 50000} {
		var list parameters
		var output strings.Builder
		for i := range size {
			list = append(list, declared.Parameter{Name: fmt.Sprint(x, "P", i), Type: datamodel.UnsignedInt})
			fmt.Fprintf(&output, "P%d=%d\n", i, i)
		}
		config := declared.Config{Parameters: list, Objects: objects{{Name: x, Command: prints(output.String())}}}
		r := newRig(b, config)
		measure := func(name string, work func() error) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					if err := work(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(size), "ns/param")
			})
		}
		measure("load", func() error {
			_, err := tryRig(b, state.InMemory(), nil, config)
			return err
		})
		measure("read", func() error { return r.Model.Get(b.Context(), []string{x}, func(*datamodel.Param) {}) })
	}
}

func TestTheSchemaRunsNoCommand(t *testing.T) {
	r := newRig(t, cards(prints("Card.1.Errors=0")))
	if nodes, err := r.Model.Schema(t.Context(), x+"Card.", x+"Card.5.Right.6.Name"); err != nil || len(nodes) < 7 {
		t.Errorf("got %v, %v", nodes, err)
	}
	r.expectRuns("")
}
