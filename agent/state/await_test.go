package state

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// hide makes a file unreadable, as a folder in its place is, and returns what undoes that.
func hide(t *testing.T, path string) (restore func()) {
	t.Helper()
	must(t, os.Rename(path, path+".hidden"))
	must(t, os.Mkdir(path, 0o700))
	return func() {
		must(t, os.Remove(path))
		must(t, os.Rename(path+".hidden", path))
	}
}

// awaitUnwatched is Await without the kernel's reports, which virtual time cannot wait for.
func awaitUnwatched(t *testing.T, place Place) (folder *Folder, took time.Duration) {
	t.Helper()
	began := time.Now()
	folder = newFolder(place, slog.New(slog.DiscardHandler))
	must(t, folder.await(t.Context(), func(error) {}))
	t.Cleanup(func() { _ = folder.Close() })
	return folder, time.Since(began)
}

func TestReadErrorIsNotDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		older := writeState(t, dir, 1)
		putCopies(t, dir, writeState(t, dir, 2), older)
		restore := hide(t, filepath.Join(dir, fileName))
		if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil {
			t.Fatal("Open passed over a file that it could not read")
		}
		time.AfterFunc(20*time.Second, restore)
		if folder, _ := awaitUnwatched(t, Place{Dir: dir}); countIn(folder.Store) != 2 {
			t.Errorf("count %d", countIn(folder.Store))
		}
	})
}

func TestSpareStandsInForAFileThatStaysUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeState(t, dir, 1)
		hide(t, filepath.Join(dir, fileName))
		if folder, took := awaitUnwatched(t, Place{Dir: dir}); countIn(folder.Store) != 1 || took > time.Minute {
			t.Errorf("count %d after %v", countIn(folder.Store), took)
		}
	})
}

func TestUnreadableStateIsLeftAloneAndTakenUpLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeState(t, dir, 7)
		restoreFile := hide(t, filepath.Join(dir, fileName))
		hide(t, filepath.Join(dir, spareName))
		folder, took := awaitUnwatched(t, Place{Dir: dir})
		err := SectionOf[sample](folder.Store, "sample").Commit(setCount(1))
		if took != 10*time.Minute || !errors.Is(err, ErrNotDurable) {
			t.Fatalf("after %v a write gave %v", took, err)
		}
		time.AfterFunc(time.Hour, restoreFile)
		if err := folder.Watch(t.Context(), func() {}); !errors.Is(err, ErrSuperseded) {
			t.Fatal(err)
		}
		store, err := Peek(dir)
		must(t, err)
		if countIn(store) != 7 {
			t.Errorf("count %d", countIn(store))
		}
	})
}

func TestResetRemovesAStateThatCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writeState(t, dir, 7)
		hide(t, filepath.Join(dir, fileName))
		hide(t, filepath.Join(dir, spareName))
		folder, _ := awaitUnwatched(t, Place{Dir: dir})
		must(t, folder.Reset())
		must(t, SectionOf[sample](folder.Store, "sample").Commit(setCount(1)))
	})
}

func TestMountThatNeverComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mountPoint := t.TempDir()
		folder, took := awaitUnwatched(t, Place{Dir: filepath.Join(mountPoint, "agent"), Mount: mountPoint})
		if took != 10*time.Minute || !errors.Is(folder.Err(), errNotMounted) {
			t.Errorf("after %v the error is %v", took, folder.Err())
		}
		for _, err := range []error{SectionOf[sample](folder.Store, "sample").Commit(setCount(1)), folder.Reset()} {
			if !errors.Is(err, errNotMounted) {
				t.Errorf("a write gave %v", err)
			}
		}
		if beneath, _ := os.ReadDir(mountPoint); len(beneath) > 0 {
			t.Errorf("%v was written beneath the mount point", beneath)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
		defer cancel()
		_ = folder.Watch(ctx, func() { t.Error("the folder is polled") })
	})
}

func TestStateBehindALinkThatIsMadeLaterIsTakenUp(t *testing.T) {
	base := t.TempDir()
	writeState(t, filepath.Join(base, "disk", "agent"), 7)
	must(t, os.Mkdir(filepath.Join(base, "media"), 0o700))
	link := filepath.Join(base, "media", "hdd")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	folder, err := Place{Dir: filepath.Join(link, "agent")}.Await(ctx, slog.New(slog.DiscardHandler), func(error) {})
	must(t, err)
	defer folder.Close()

	must(t, os.Rename(filepath.Join(link, "agent"), filepath.Join(base, "hidden")))
	must(t, os.Remove(link))
	must(t, os.Symlink("../disk", link))
	if err := folder.Watch(ctx, func() {}); !errors.Is(err, ErrSuperseded) {
		t.Error(err)
	}
}

func TestWatchSavesAfterARemountUnlessTheStateWasRemoved(t *testing.T) {
	for _, removed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			writeState(t, dir, 1)
			folder, _ := awaitUnwatched(t, Place{Dir: dir})
			obstacle := filepath.Join(dir, fileName+".new")
			must(t, os.Mkdir(obstacle, 0o700))
			if SectionOf[sample](folder.Store, "sample").SaveBestEffort(func(s *sample) { s.Count = 2 }) == nil {
				t.Fatal("the write did not fail")
			}
			remounts := make(chan struct{})
			folder.changes = remounts
			checked := make(chan struct{})
			go func() { _ = folder.Watch(t.Context(), func() { close(checked) }) }()

			must(t, os.Remove(obstacle))
			remounts <- struct{}{}
			synctest.Wait()
			if folder.Err() == nil {
				t.Error("the state was written while the script that remounts may still be at work")
			}
			want := 2
			if removed {
				must(t, os.Remove(filepath.Join(dir, fileName)))
				must(t, os.Remove(filepath.Join(dir, spareName)))
				want = 0
			}
			<-checked
			stored, err := Peek(dir)
			must(t, err)
			if countIn(stored) != want {
				t.Errorf("removed %t: count %d on flash, want %d", removed, countIn(stored), want)
			}
		})
	}
}
