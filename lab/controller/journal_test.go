package controller

import (
	"testing"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

func TestTheJournalForgetsItsOldestEntries(t *testing.T) {
	for size, want := range map[int]int{1: journalEntries, journalBytes / 4: 4} {
		var j journal
		data := make([]byte, size)
		j.add(Arrival{Data: data, Record: &wire.Record{FromID: "oldest"}})
		for range want {
			j.add(Arrival{Data: data, Record: &wire.Record{}})
		}
		if len(j.entries) != want || j.entries[0].box == "oldest" {
			t.Errorf("it keeps %d records of %d bytes, the first from %q", len(j.entries), size, j.entries[0].box)
		}
	}
}
