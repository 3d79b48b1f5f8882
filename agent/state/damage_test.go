package state

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

// writeState leaves both copies of a state with the given count, and returns their content.
func writeState(t *testing.T, dir string, count int) []byte {
	t.Helper()
	folder, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	defer folder.Close()
	must(t, SectionOf[sample](folder.Store, "sample").Commit(setCount(count)))
	content, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	return content
}

func countIn(store *Store) int { return SectionOf[sample](store, "sample").Get().Count }

func openCount(t *testing.T, dir string) int {
	t.Helper()
	folder, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	defer folder.Close()
	return countIn(folder.Store)
}

func putCopies(t *testing.T, dir string, main, spare []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, fileName), main, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, spareName), spare, 0o600))
}

func TestNoFlippedBitChangesTheState(t *testing.T) {
	dir := t.TempDir()
	good := writeState(t, dir, 1234)
	for bit := range 8 * len(good) {
		flipped := bytes.Clone(good)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, copies := range [][2][]byte{{flipped, good}, {good, flipped}} {
			putCopies(t, dir, copies[0], copies[1])
			store, err := Peek(dir)
			must(t, err)
			if got := countIn(store); got != 1234 {
				t.Fatalf("count %d from %q with the spare %q", got, copies[0], copies[1])
			}
		}
	}
}

func TestFlippedBitIsMendedInBothCopies(t *testing.T) {
	dir := t.TempDir()
	good := writeState(t, dir, 1234)
	putCopies(t, dir, bytes.Replace(good, []byte("1234"), []byte("1235"), 1), good)
	openCount(t, dir)
	for _, name := range []string{fileName, spareName} {
		if found, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(found, good) {
			t.Errorf("%s holds %s", name, found)
		}
	}
}

func TestWrongChecksumAloneKeepsTheState(t *testing.T) {
	dir := t.TempDir()
	flipped := bytes.Replace(writeState(t, dir, 1234), []byte("1234"), []byte("1235"), 1)
	for name, copies := range map[string][2][]byte{
		"both wrong": {flipped, flipped}, "spare cut": {flipped, flipped[:9]}, "file cut": {flipped[:9], flipped},
	} {
		putCopies(t, dir, copies[0], copies[1])
		if got := openCount(t, dir); got != 1235 {
			t.Errorf("%s: count %d", name, got)
		}
	}
}

// A power cut kept the older release's write from reaching the spare, whose checksum still matches.
func TestWriteOfAReleaseWithoutChecksumsWinsOverTheSpare(t *testing.T) {
	dir := t.TempDir()
	ours := writeState(t, dir, 1234)
	var members map[string]json.RawMessage
	must(t, json.Unmarshal(ours, &members))
	members["sample"] = json.RawMessage(`{"count":1235}`)
	theirs, err := json.Marshal(members)
	must(t, err)
	putCopies(t, dir, append(theirs, '\n'), ours)
	if got := openCount(t, dir); got != 1235 {
		t.Errorf("count %d", got)
	}
}

func TestInvalidMemberResetsOnlyItself(t *testing.T) {
	type dated struct {
		At   time.Time `json:"at"`
		Name string    `json:"name"`
	}
	type section struct {
		Dates  map[string]dated  `json:"dates"`
		List   []int             `json:"list"`
		Values map[string]string `json:"values"`
	}
	store, err := New([]byte(`{"version":1,"s":{"dates":{"a":{"at":"2026-13-01T00:00:00Z","name":"kept"},"b":7},
		"list":{"x":1},"values":{"bad":5,"good":"kept"}}}`), nil)
	must(t, err)
	want := &section{Dates: map[string]dated{"a": {Name: "kept"}}, Values: map[string]string{"good": "kept"}}
	if got := SectionOf[section](store, "s").Get(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
