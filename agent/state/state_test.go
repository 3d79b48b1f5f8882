package state

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

type record struct {
	Name string `json:"name,omitempty"`
}

type sample struct {
	Count   int               `json:"count,omitempty"`
	Records map[string]record `json:"records,omitempty"`
}

type flash struct {
	content []byte
	writes  int
	err     error
}

func (f *flash) Replace(content []byte) error {
	if f.err == nil {
		f.content = content
		f.writes++
	}
	return f.err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setCount(n int) func(*sample) error { return func(s *sample) error { s.Count = n; return nil } }

func TestOnlyChangesAreWritten(t *testing.T) {
	medium := &flash{}
	store, _ := New(nil, medium)
	section := SectionOf[sample](store, "sample")
	for _, n := range []int{0, 1, 1, 1, 2} {
		must(t, section.Commit(setCount(n)))
	}
	if medium.writes != 2 || string(medium.content) != `{"sample":{"count":2},"version":1,"checksum":"892b3e06"}`+"\n" {
		t.Errorf("%d writes left %s", medium.writes, medium.content)
	}
}

func TestFullFlash(t *testing.T) {
	medium := &flash{err: syscall.ENOSPC}
	store, _ := New(nil, medium)
	settings, facts := SectionOf[sample](store, "settings"), SectionOf[sample](store, "facts")
	if err := settings.Commit(setCount(1)); !errors.Is(err, ErrNotDurable) || settings.Get().Count != 0 {
		t.Errorf("Update: %v, and the count is %d", err, settings.Get().Count)
	}
	if err := facts.SaveBestEffort(func(s *sample) { s.Count = 5 }); !errors.Is(err, syscall.ENOSPC) || facts.Get().Count != 5 {
		t.Errorf("Record: %v, and the count is %d", err, facts.Get().Count)
	}
	if store.Err() == nil {
		t.Error("the store does not admit that it cannot save")
	}
	medium.err = nil
	must(t, facts.SaveBestEffort(func(*sample) {}))
	if !strings.Contains(string(medium.content), `"count":5`) || store.Err() != nil {
		t.Errorf("with room again: %s, %v", medium.content, store.Err())
	}
}

func TestNewerReleaseLosesNothing(t *testing.T) {
	medium := &flash{}
	store, err := New([]byte(`{"version":7,"future":[1],"sample":{"count":1,"big":12345678901234567890,
		"records":{"a":{"name":"x","extra":true},"gone":{"name":"y","extra":true}}}}`), medium)
	must(t, err)
	must(t, SectionOf[sample](store, "sample").Commit(func(s *sample) error {
		s.Count, s.Records["a"] = 0, record{"z"}
		delete(s.Records, "gone")
		return nil
	}))
	want := `{"future":[1],"sample":{"big":12345678901234567890,"records":{"a":{"extra":true,"name":"z"}}},"version":7,`
	if got, _, _ := strings.Cut(string(medium.content), `"checksum"`); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// A section in another order is merged at every change, which takes twice as long.
func TestFieldsReturnToThisReleasesOrder(t *testing.T) {
	type pair struct{ B, A int }
	medium := &flash{}
	store, err := New([]byte(`{"version":1,"pair":{"A":1,"B":2}}`), medium)
	must(t, err)
	must(t, SectionOf[pair](store, "pair").SaveBestEffort(func(p *pair) { p.A = 3 }))
	if !strings.Contains(string(medium.content), `{"B":2,"A":3}`) {
		t.Errorf("wrote %s", medium.content)
	}
}

func TestResetKeepsNamedSections(t *testing.T) {
	store := InMemory()
	kept, dropped := SectionOf[sample](store, "kept"), SectionOf[sample](store, "dropped")
	must(t, errors.Join(kept.Commit(setCount(1)), dropped.Commit(setCount(2))))
	dropped.Get()
	must(t, store.Reset("kept"))
	if kept.Get().Count != 1 || dropped.Get().Count != 0 {
		t.Errorf("kept %v, dropped %v", kept.Get(), dropped.Get())
	}
}

func TestDamagedFileFallsBackToTheSpare(t *testing.T) {
	for name, damage := range map[string]string{"empty": "", "cut": `{"sample":{"cou`, "garbage": "\xff\x00\x00", "null": "null", "other": "{}"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "new", "state")
			var log strings.Builder
			reopen := func() int {
				folder, err := Open(path, slog.New(slog.NewTextHandler(&log, nil)))
				must(t, err)
				defer folder.Close()
				section := SectionOf[sample](folder.Store, "sample")
				found := section.Get().Count
				must(t, section.Commit(setCount(3)))
				return found
			}
			reopen()
			must(t, os.WriteFile(filepath.Join(path, fileName), []byte(damage), 0o600))
			if got := reopen(); got != 3 || !strings.Contains(log.String(), "set aside") {
				t.Errorf("count %d, log %q", got, log.String())
			}
			if aside, err := os.ReadFile(filepath.Join(path, fileName+damagedSuffix)); err != nil || string(aside) != damage {
				t.Errorf("set aside %q, %v", aside, err)
			}
			for _, file := range []string{fileName, spareName} {
				must(t, os.WriteFile(filepath.Join(path, file), []byte(damage), 0o600))
			}
			if got := reopen(); got != 0 {
				t.Errorf("with both copies lost the count is %d", got)
			}
		})
	}
}

func TestFolderIsPrivateAndExclusive(t *testing.T) {
	path, log := filepath.Join(t.TempDir(), "state"), slog.New(slog.DiscardHandler)
	first, err := Open(path, log)
	must(t, err)
	must(t, SectionOf[sample](first.Store, "sample").Commit(setCount(1)))
	for _, name := range []string{"", fileName, spareName} {
		if info, err := os.Stat(filepath.Join(path, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%q: %v, %v", name, info, err)
		}
	}
	if _, err := Open(path, log); !errors.Is(err, ErrLocked) {
		t.Errorf("second agent: %v", err)
	}
	peeked, err := Peek(path)
	must(t, err)
	if SectionOf[sample](peeked, "sample").Get().Count != 1 {
		t.Error("Peek does not see the running agent's state")
	}
	must(t, first.Close())
	second, err := Open(path, log)
	must(t, err)
	must(t, second.Close())
}

func TestResetLeavesNothingBehind(t *testing.T) {
	path := t.TempDir()
	must(t, os.WriteFile(filepath.Join(path, fileName), []byte(`{"password":"cut`), 0o600))
	folder, err := Open(path, slog.New(slog.DiscardHandler))
	must(t, err)
	defer folder.Close()
	for _, removed := range []bool{false, true} {
		if removed {
			must(t, os.RemoveAll(path))
		}
		must(t, folder.Reset())
		if left, _ := os.ReadDir(path); len(left) != 2 || left[0].Name() != fileName || left[1].Name() != spareName {
			t.Errorf("folder removed: %v; left %v", removed, left)
		}
	}
}

func FuzzState(f *testing.F) {
	f.Add([]byte(`{"version":1,"sample":{"count":1,"x":{"y":[1]},"records":{"a":{"name":"n","z":null}}}}`))
	f.Add([]byte(`{"version":2,"sample":{"count":"1","records":[]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		medium := &flash{content: content}
		store, err := New(content, medium)
		if err != nil {
			return
		}
		must(t, SectionOf[sample](store, "sample").Commit(setCount(42)))
		reopened, err := New(medium.content, nil)
		must(t, err)
		if got := SectionOf[sample](reopened, "sample").Get().Count; got != 42 {
			t.Errorf("wrote 42 and read %d from %s", got, medium.content)
		}
	})
}

// Renaming folders stands in for a data partition that is mounted after the agent's start.
func TestStateThatAppearsLaterIsNotOverwritten(t *testing.T) {
	base, log := t.TempDir(), slog.New(slog.DiscardHandler)
	path, partition := filepath.Join(base, "state"), filepath.Join(base, "partition")
	earlier, err := Open(partition, log)
	must(t, err)
	must(t, errors.Join(SectionOf[sample](earlier.Store, "sample").Commit(setCount(7)), earlier.Close()))

	folder, err := Open(path, log)
	must(t, err)
	defer folder.Close()
	must(t, errors.Join(os.Rename(path, filepath.Join(base, "hidden")), os.Rename(partition, path)))
	for range 2 {
		if err := SectionOf[sample](folder.Store, "sample").Commit(setCount(1)); !errors.Is(err, ErrNotDurable) {
			t.Errorf("the write gave %v", err)
		}
	}
	restarted, err := Open(path, log)
	must(t, err)
	defer restarted.Close()
	if got := SectionOf[sample](restarted.Store, "sample").Get().Count; got != 7 {
		t.Errorf("after a restart the count is %d", got)
	}
}

func TestFolderThatComesBackIsLockedAndWrittenAgain(t *testing.T) {
	base, log := t.TempDir(), slog.New(slog.DiscardHandler)
	path, unplugged := filepath.Join(base, "state"), filepath.Join(base, "unplugged")
	folder, err := Open(path, log)
	must(t, err)
	defer folder.Close()
	section := SectionOf[sample](folder.Store, "sample")
	must(t, section.Commit(setCount(1)))
	must(t, os.Rename(path, unplugged))
	must(t, os.CopyFS(path, os.DirFS(unplugged)))
	must(t, section.Commit(setCount(2)))
	if _, err := Open(path, log); !errors.Is(err, ErrLocked) {
		t.Errorf("second agent: %v", err)
	}
}

func TestAdditionCostsNoWriteOfItsOwn(t *testing.T) {
	medium := &flash{}
	store, _ := New(nil, medium)
	settings, facts := SectionOf[sample](store, "settings"), SectionOf[sample](store, "facts")
	for _, count := range []int{0, 1} {
		facts.AddToCommits(func(s *sample) { s.Count = 1 }, func() { must(t, settings.Commit(setCount(count))) })
		if medium.writes != count || facts.Get().Count != count {
			t.Errorf("setting %d: %d writes left %s", count, medium.writes, medium.content)
		}
	}
}
