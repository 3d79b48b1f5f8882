package acs

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A batch is written batchDelay after its first record, or at once by whoever
// fills it, which holds back sessions that outrun the disk.
const (
	batchDelay = time.Second
	batchLimit = 20_000
)

// Event is one event code of one Inform.
type Event struct {
	Identity
	Time       time.Time `json:"time"`
	Code       string    `json:"event"`
	CommandKey string    `json:"command_key"`
}

// EventQuery selects the newest Limit events that match its other fields.
type EventQuery struct {
	Box   string    `json:"box"`
	Code  string    `json:"event"`
	Since time.Time `json:"since"`
	Limit int       `json:"limit"`
}

type batch struct {
	boxes  []row
	events []Event
}

// store writes boxes and events to the database.
type store struct {
	db        *sql.DB
	retention int
	batched   bool
	failed    func(error)

	writing sync.Mutex // keeps batches in order

	mu      sync.Mutex
	waiting batch
	timer   *time.Timer
}

// add queues records, from within the change passed to record.
func (s *store) add(boxes []row, events []Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting.boxes = append(s.waiting.boxes, boxes...)
	s.waiting.events = append(s.waiting.events, events...)
	if s.timer == nil && s.batched {
		s.timer = time.AfterFunc(batchDelay, func() { _ = s.flush() }) // flush reports to failed
	}
}

// record runs change, which adds records, and writes them if they may not wait.
func (s *store) record(change func()) error {
	if !s.batched {
		s.writing.Lock()
		defer s.writing.Unlock()
		change()
		return s.writeWaiting()
	}
	change()
	s.mu.Lock()
	full := len(s.waiting.boxes)+len(s.waiting.events) >= batchLimit
	s.mu.Unlock()
	if full {
		return s.flush()
	}
	return nil
}

func (s *store) flush() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.writeWaiting()
}

func (s *store) writeWaiting() error {
	s.mu.Lock()
	due := s.waiting
	if s.timer != nil {
		s.timer.Stop()
	}
	s.waiting = batch{}
	s.timer = nil
	s.mu.Unlock()
	if len(due.boxes)+len(due.events) == 0 {
		return nil
	}
	err := s.write(due)
	if err != nil {
		err = fmt.Errorf("writing the database: %w", err)
		s.failed(err)
	}
	return err
}

func (s *store) write(due batch) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	err = insert(tx, "REPLACE INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", due.boxes, func(b row) []any {
		return []any{b.OUI, b.ProductClass, b.Serial, b.Address, b.RequestURL, b.SoftwareVersion, b.login.Username, b.login.Password}
	})
	if err != nil {
		return err
	}
	err = insert(tx, "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", due.events, func(e Event) []any {
		return []any{e.Code, e.Time.UnixMilli(), e.Serial, e.ProductClass, e.OUI, e.CommandKey}
	})
	if err != nil {
		return err
	}
	if _, err := tx.Exec("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", s.retention); err != nil {
		return err
	}
	return tx.Commit()
}

func insert[Record any](tx *sql.Tx, query string, records []Record, columns func(Record) []any) error {
	if len(records) == 0 {
		return nil
	}
	statement, err := tx.Prepare(query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, record := range records {
		if _, err := statement.Exec(columns(record)...); err != nil {
			return err
		}
	}
	return nil
}

// query flushes first, so that it sees every Inform that has been answered.
func (s *store) query(text string, args []any, scan func(*sql.Rows) error) error {
	if err := s.flush(); err != nil {
		return err
	}
	rows, err := s.db.Query(text, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// boxes returns every box. Its last contact is that of its newest event.
func (s *store) boxes() (map[Identity]*box, error) {
	boxes := map[Identity]*box{}
	return boxes, s.query(`SELECT oui, product_class, serial, address, request_url, software_version, request_username, request_password, seen
		FROM boxes LEFT JOIN (SELECT oui, product_class, serial, max(time) AS seen FROM events GROUP BY 3, 2, 1)
		USING (oui, product_class, serial)`, nil, func(rows *sql.Rows) error {
		var b box
		var seen sql.NullInt64
		err := rows.Scan(&b.OUI, &b.ProductClass, &b.Serial, &b.Address, &b.RequestURL, &b.SoftwareVersion, &b.login.Username, &b.login.Password, &seen)
		if seen.Valid {
			b.lastSeen = time.UnixMilli(seen.Int64)
		}
		boxes[b.Identity] = &b
		return err
	})
}

// events returns the oldest first. only, if not nil, stands for query.Box.
func (s *store) events(query EventQuery, only *Identity) ([]Event, error) {
	text := "SELECT event, time, serial, product_class, oui, command_key FROM events WHERE time >= ?"
	args := []any{query.Since.UnixMilli()}
	if only != nil {
		text += " AND serial = ? AND product_class = ? AND oui = ?"
		args = append(args, only.Serial, only.ProductClass, only.OUI)
	}
	order := " ORDER BY id DESC LIMIT ?"
	if query.Code != "" {
		text += " AND event = ?"
		args = append(args, query.Code)
		order = " ORDER BY time DESC, serial DESC LIMIT ?"
	}
	events := []Event{}
	err := s.query(text+order, append(args, query.Limit), func(rows *sql.Rows) error {
		var e Event
		var at int64
		err := rows.Scan(&e.Code, &at, &e.Serial, &e.ProductClass, &e.OUI, &e.CommandKey)
		e.Time = time.UnixMilli(at)
		events = append(events, e)
		return err
	})
	slices.Reverse(events)
	return events, err
}

func (s *store) close() error { return errors.Join(s.flush(), s.db.Close()) }
