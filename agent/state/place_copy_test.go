package state

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

// placeWithCopy is a box whose state, with a count of 1, is so far only in Copy.
func placeWithCopy(t *testing.T) Place {
	place := Place{Dir: filepath.Join(t.TempDir(), "root"), Copy: filepath.Join(t.TempDir(), "disk")}
	startAndCount(t, Place{Dir: place.Copy}, 0, 1)
	return place
}

// startAndCount expects one count at the start, and saves another.
func startAndCount(t *testing.T, place Place, want, next int) {
	t.Helper()
	folder, err := place.Open(slog.New(slog.DiscardHandler))
	must(t, err)
	defer folder.Close()
	section := SectionOf[sample](folder.Store, "sample")
	if got := section.Get().Count; got != want {
		t.Errorf("%+v starts with %d, want %d", place, got, want)
	}
	must(t, section.Commit(setCount(next)))
}

func TestCopyIsWrittenOnlyAtTheStartAndOutlastsDir(t *testing.T) {
	place := placeWithCopy(t)
	startAndCount(t, place, 1, 1)
	startAndCount(t, Place{Dir: place.Dir}, 1, 1)
	startAndCount(t, place, 1, 2)
	startAndCount(t, Place{Dir: place.Copy}, 1, 1)
	startAndCount(t, place, 2, 3)
	must(t, os.RemoveAll(place.Dir))
	startAndCount(t, place, 2, 2)
}

func TestCopysMountIsNeededOnlyWithoutAState(t *testing.T) {
	place := placeWithCopy(t)
	unmounted := place
	unmounted.Mount = place.Copy
	if _, err := unmounted.Open(slog.New(slog.DiscardHandler)); !errors.Is(err, errNotMounted) {
		t.Errorf("got %v", err)
	}
	startAndCount(t, place, 1, 2)
	startAndCount(t, unmounted, 2, 3)
	startAndCount(t, Place{Dir: place.Copy}, 1, 1)
}

func TestACopyThatAppearsLateIsNotReplacedUnread(t *testing.T) {
	folder := newFolder(placeWithCopy(t), slog.New(slog.DiscardHandler))
	defer folder.Close()
	if err := SectionOf[sample](folder.Store, "sample").Commit(setCount(9)); !errors.Is(err, ErrSuperseded) {
		t.Errorf("got %v", err)
	}
}

func TestCopyDoesNotUndoAReset(t *testing.T) {
	place := placeWithCopy(t)
	folder, err := place.Open(slog.New(slog.DiscardHandler))
	must(t, err)
	must(t, errors.Join(folder.Reset(), folder.Close(), os.RemoveAll(place.Dir)))
	startAndCount(t, place, 0, 0)
}

func TestResetKeepsItsSectionsIfCopyLeadsToDir(t *testing.T) {
	place := placeWithCopy(t)
	must(t, os.Symlink(place.Copy, place.Dir))
	folder, err := place.Open(slog.New(slog.DiscardHandler))
	must(t, err)
	must(t, errors.Join(folder.Reset("sample"), folder.Close()))
	startAndCount(t, place, 1, 1)
}
