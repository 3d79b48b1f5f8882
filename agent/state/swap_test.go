package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

type settings struct {
	Values map[string]string `json:"values,omitempty"`
}

func setValue(path, value string) func(*settings) error {
	return func(s *settings) error {
		if s.Values == nil {
			s.Values = map[string]string{}
		}
		s.Values[path] = value
		return nil
	}
}

func rows(count int) map[string]string {
	values := map[string]string{}
	for number := range count {
		values[fmt.Sprintf("Device.X_00AB12_Channel.%d.Name", number)] = fmt.Sprint("Channel number ", number)
	}
	return values
}

func setValues(values map[string]string) func(*settings) error {
	return func(s *settings) error { s.Values = values; return nil }
}

// openSettings returns a folder that has been written once, so that its next write is a swap.
func openSettings(t *testing.T, values map[string]string) (*Folder, *Section[settings]) {
	t.Helper()
	folder, err := Open(t.TempDir(), slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	section := SectionOf[settings](folder.Store, "model")
	must(t, section.Commit(setValues(values)))
	return folder, section
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func statFile(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info
}

func TestPatchGivesTheContentAtEverySize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	sizes := []int{0, 1, sectorSize - 1, sectorSize, sectorSize + 1, 3 * sectorSize, 5*sectorSize + 7}
	for _, before := range sizes {
		for _, after := range sizes {
			content := bytes.Repeat([]byte{' '}, after)
			for offset := 0; offset < after; offset += 3*sectorSize - 1 {
				content[offset] = 'x'
			}
			must(t, os.WriteFile(path, bytes.Repeat([]byte{' '}, before), 0o600))
			must(t, patch(path, content, false))
			if !bytes.Equal(readFile(t, path), content) {
				t.Errorf("from %d bytes to %d: the content differs", before, after)
			}
		}
	}
}

func TestCopiesChangeNamesAndHoldNoOldValue(t *testing.T) {
	folder, section := openSettings(t, rows(200))
	for _, password := range []string{"secret", "other", "secret " + strings.Repeat("x", 9000), ""} {
		spare := statFile(t, folder.file(spareName))
		must(t, section.Commit(setValue("Device.Password", password)))
		if !os.SameFile(spare, statFile(t, folder.file(fileName))) {
			t.Error("the state file is not the former spare")
		}
		expectOnlyCopies(t, folder)
		if bytes.Contains(readFile(t, folder.file(fileName)), []byte("secret")) != strings.Contains(password, "secret") {
			t.Errorf("the file is wrong for the password %.9q", password)
		}
	}
	must(t, folder.Reset())
	expectOnlyCopies(t, folder)
	if content := readFile(t, folder.file(fileName)); bytes.Contains(content, []byte("Channel")) {
		t.Errorf("after a reset: %s", content)
	}
}

// expectOnlyCopies requires the folder to hold the state twice, and nothing else.
func expectOnlyCopies(t *testing.T, folder *Folder) {
	t.Helper()
	if left, _ := os.ReadDir(folder.place.Dir); len(left) != 2 || !folder.isCurrent(fileName) || !folder.isCurrent(spareName) {
		t.Errorf("the folder holds %v, or a copy is stale", left)
	}
}

func TestSpareTornAtAnyOffsetIsMended(t *testing.T) {
	dir := t.TempDir()
	before := writeState(t, dir, 1111)
	after := writeState(t, dir, 2222)
	for offset := range after {
		for _, torn := range [][]byte{append(after[:offset:offset], before[offset:]...), append(before[:offset:offset], after[offset:]...)} {
			putCopies(t, dir, before, torn)
			must(t, os.Link(filepath.Join(dir, fileName), filepath.Join(dir, spareName+draftSuffix)))
			if got := openCount(t, dir); got != 1111 || !bytes.Equal(readFile(t, filepath.Join(dir, spareName)), before) {
				t.Fatalf("count %d with the spare %q", got, torn)
			}
			_ = os.Remove(filepath.Join(dir, spareName+draftSuffix)) // It stays if nothing was written.
		}
	}
}

// The spare that a start finds may be the only good copy, or still be the state file on the flash.
func TestFirstWriteChangesNoFileInPlace(t *testing.T) {
	for _, linked := range []string{"", spareName, fileName + draftSuffix, spareName + draftSuffix} {
		dir := t.TempDir()
		before := writeState(t, dir, 1)
		if linked != "" {
			_ = os.Remove(filepath.Join(dir, linked)) // Only the spare is there.
			must(t, os.Link(filepath.Join(dir, fileName), filepath.Join(dir, linked)))
		}
		var held []*os.File
		for _, name := range []string{fileName, spareName} {
			file, err := os.Open(filepath.Join(dir, name))
			must(t, err)
			held = append(held, file)
		}
		writeState(t, dir, 2)
		for _, file := range held {
			var found bytes.Buffer
			_, err := found.ReadFrom(file)
			must(t, err)
			must(t, file.Close())
			if !bytes.Equal(found.Bytes(), before) {
				t.Errorf("with the link %q, %s was written to", linked, file.Name())
			}
		}
	}
}

func TestHardLinkedBackupKeepsItsContent(t *testing.T) {
	for _, name := range []string{fileName, spareName} {
		folder, section := openSettings(t, rows(1))
		backup := filepath.Join(t.TempDir(), "backup")
		must(t, os.Link(folder.file(name), backup))
		before := readFile(t, backup)
		must(t, section.Commit(setValues(rows(2))))
		expectOnlyCopies(t, folder)
		if !bytes.Equal(readFile(t, backup), before) {
			t.Errorf("the backup of %s has changed", name)
		}
	}
}

func TestCopyThatWasRemovedIsMadeAgain(t *testing.T) {
	for _, name := range []string{fileName, spareName} {
		folder, section := openSettings(t, rows(1))
		must(t, os.Remove(folder.file(name)))
		must(t, section.Commit(setValues(rows(2))))
		expectOnlyCopies(t, folder)
	}
}

func TestPeekSeesWholeStatesOfARunningAgent(t *testing.T) {
	folder, section := openSettings(t, rows(300))
	done := make(chan error)
	go func() {
		var err error
		for round := 0; round < 50 && err == nil; round++ {
			err = section.Commit(setValues(rows(100 + 200*(round%2))))
		}
		done <- err
	}()
	for {
		store, err := Peek(folder.place.Dir)
		if err != nil {
			t.Error(err)
		} else if found := SectionOf[settings](store, "model").Get().Values; !maps.Equal(found, rows(100)) && !maps.Equal(found, rows(300)) {
			t.Errorf("Peek found %d values", len(found))
		}
		select {
		case err := <-done:
			must(t, err)
			return
		default:
		}
	}
}

func modelDocument(t *testing.T, values map[string]string) document {
	section, err := json.Marshal(settings{values})
	must(t, err)
	sections := emptyDocument()
	sections["model"] = section
	return sections
}

// Without padding, a row in the middle would change half of the file.
func TestNewRowChangesFewSectorsOfALargeFile(t *testing.T) {
	const added, mostSectors = 100, 10
	for _, count := range []int{500, 5000} {
		values := rows(count)
		before := modelDocument(t, values).encode(true)
		changed := 0
		for number := range added {
			values[fmt.Sprintf("Device.X_00AB12_Channel.%d.URL", number*count/added)] = "http://tv.example/live"
			after := modelDocument(t, values).encode(true)
			for offset := 0; offset < len(after); offset += sectorSize {
				if !bytes.Equal(sectorAt(before, offset), sectorAt(after, offset)) {
					changed++
				}
			}
			before = after
		}
		if changed > added*mostSectors {
			t.Errorf("%d new values beside %d changed %d sectors", added, count, changed)
		}
	}
}

func FuzzPadding(f *testing.F) {
	for _, text := range []string{"", ",", `,"Device.`, `\`, `\",\"Device.`, "Device.", "  "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values := map[string]string{}
		for number := range 300 {
			values[fmt.Sprint("Device.", number, text)] = fmt.Sprint(text, number, text)
		}
		sections := modelDocument(t, values)
		content := sections.encode(true)
		parsed, err := parse(content)
		must(t, err)
		if !bytes.Equal(parsed["model"], sections["model"]) || failsChecksum(content) || len(content) > 2*sections.size() {
			t.Errorf("%d bytes were padded to %s", sections.size(), content)
		}
	})
}

// smallFlash has room for a file of a given size.
type smallFlash struct{ room int }

func (f smallFlash) Replace(content []byte) error {
	if len(content) > f.room {
		return syscall.ENOSPC
	}
	return nil
}

func TestPaddingIsLeftOutWhereItDoesNotFit(t *testing.T) {
	sections := modelDocument(t, rows(500))
	if len(sections.encode(true)) == sections.size() {
		t.Fatal("the state has no padding")
	}
	store, _ := New(nil, smallFlash{room: sections.size()})
	must(t, SectionOf[settings](store, "model").Commit(setValues(rows(500))))
}

func TestRefusedChangeLeavesBothCopiesAsTheyWere(t *testing.T) {
	const room = 1 << 20
	folder, section := openSettings(t, rows(200))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
	err := section.Commit(setValue("Device.Large", strings.Repeat("x", room)))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, ErrNotDurable) {
		t.Errorf("the write gave %v", err)
	}
	expectOnlyCopies(t, folder)
}
