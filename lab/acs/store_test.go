package acs

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	for want, script := range map[string]string{
		"another program": "CREATE TABLE notes (text)",
		"version 2":       fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = 2", applicationID),
		"not a database":  "",
	} {
		config := DefaultConfig()
		config.Database = filepath.Join(t.TempDir(), "file.db")
		err := os.WriteFile(config.Database, []byte(strings.Repeat("a letter\n", 99)), 0o600)
		if script != "" {
			os.Remove(config.Database)
			db, _ := sql.Open("sqlite", config.Database)
			_, err = db.Exec(script)
			db.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(config.Database)
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in %v", want, err)
		}
		if after, _ := os.ReadFile(config.Database); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestTheNewestEventsOutlastARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "odd ?#%20 name.db")
	configure := func(c *Config) { c.Database, c.Retention = file, 4 }
	synctest.Test(t, func(t *testing.T) {
		b := start(t, configure)
		for i := range 6 {
			b.open(strconv.Itoa(i), "box", []string{"1 BOOT", "2 PERIODIC"}[i%2]).finish(nil)
			time.Sleep(100 * time.Millisecond)
		}
		b.stop()
		b = start(t, configure)
		for want, query := range map[string]EventQuery{
			"2345": {Limit: 99},
			"45":   {Limit: 2},
			"24":   {Limit: 99, Code: "1 BOOT"},
			"3":    {Limit: 99, Box: "3"},
			"345":  {Limit: 99, Since: time.Now().Add(-300 * time.Millisecond)},
		} {
			events, err := b.Events(query)
			var serials []string
			for _, event := range events {
				serials = append(serials, event.Serial)
			}
			if strings.Join(serials, "") != want || err != nil {
				t.Errorf("%+v gave %v, %v", query, serials, err)
			}
		}
		if boxes := b.Boxes(); len(boxes) != 6 || time.Since(boxes[5].LastSeen) != 100*time.Millisecond {
			t.Errorf("got %v", boxes)
		}
	})
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("got %v, %v", info, err)
	}
}

// BenchmarkEventQuery shows what the index buys: the boots of the last minute, among 200,000 events.
func BenchmarkEventQuery(b *testing.B) {
	for name, without := range map[string][]Measure{"indexed": nil, "unindexed": {EventIndex}} {
		b.Run(name, func(b *testing.B) {
			config := DefaultConfig()
			config.Without = without
			server, err := New(config)
			if err != nil {
				b.Fatal(err)
			}
			defer server.Close()
			events := make([]Event, 200_000)
			for i := range events {
				events[i] = Event{Identity{Serial: strconv.Itoa(i)}, time.Unix(int64(i), 0), []string{"1 BOOT", "2 PERIODIC"}[i%2], ""}
			}
			if err := server.store.write(batch{events: events}); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if found, err := server.Events(EventQuery{Code: "1 BOOT", Since: time.Unix(int64(len(events)-60), 0), Limit: 99}); len(found) != 30 {
					b.Fatal(len(found), err)
				}
			}
		})
	}
}
