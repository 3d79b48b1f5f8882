// Package state keeps what must outlast a reboot in one versioned JSON file.
// Each part of the agent owns a Section of it. Nothing is written unless it
// changed, and fields from a newer release are kept.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
)

// Version is the format that this release writes. The format only grows, so a
// file with a higher number is still read, and keeps its number.
const Version = 1

const versionKey = "version"

// ErrNotDurable marks a change that could not be written.
var ErrNotDurable = errors.New("state cannot be saved")

// Medium is where the file's bytes go.
type Medium interface {
	// Replace stores the whole file durably, or leaves the old one.
	Replace(content []byte) error
}

type document map[string]json.RawMessage

// encode joins the sections in one buffer. json.Marshal would parse each again,
// and hold the file three times over.
func (d document) encode() []byte {
	size := len("{}\n")
	for name, section := range d {
		size += len(`"":,`) + len(name) + len(section)
	}
	content := append(make([]byte, 0, size), '{')
	for i, name := range slices.Sorted(maps.Keys(d)) {
		if i > 0 {
			content = append(content, ',')
		}
		quoted, _ := json.Marshal(name) // A string cannot fail.
		content = append(append(append(content, quoted...), ':'), d[name]...)
	}
	return append(content, "}\n"...)
}

// Store is the state of one agent. It is safe for concurrent use.
type Store struct {
	medium Medium

	// writing orders changes; mu is held only briefly, so that readers never
	// wait for the flash.
	writing sync.Mutex
	unsaved bool

	mu       sync.Mutex
	sections document
	// revision tells a Section that its decoded copy may be stale.
	revision uint64
	saveErr  error
}

// New returns a store that starts from content, which is nil on a first start.
// With a nil medium it lives in memory.
func New(content []byte, medium Medium) (*Store, error) {
	sections := document{versionKey: json.RawMessage(strconv.Itoa(Version))}
	if content != nil {
		var err error
		if sections, err = parse(content); err != nil {
			return nil, err
		}
	}
	return &Store{medium: medium, sections: sections, revision: 1}, nil
}

// InMemory returns an empty store that writes nowhere.
func InMemory() *Store {
	store, _ := New(nil, nil) // Only content can be refused.
	return store
}

func parse(content []byte) (document, error) {
	var sections document
	if err := json.Unmarshal(content, &sections); err != nil {
		return nil, fmt.Errorf("not a state file: %w", err)
	}
	if version, err := strconv.Atoi(string(sections[versionKey])); err != nil || version < 1 {
		return nil, errors.New("not a state file: it has no format version")
	}
	return sections, nil
}

// Reset durably drops every section but the named ones.
func (s *Store) Reset(keep ...string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	next := maps.Clone(s.sections)
	maps.DeleteFunc(next, func(name string, _ json.RawMessage) bool {
		return name != versionKey && !slices.Contains(keep, name)
	})
	if err := s.save(next); err != nil {
		return err
	}
	s.publish(next)
	if folder, ok := s.medium.(*Folder); ok {
		folder.purge()
	}
	return nil
}

func (s *Store) save(sections document) error {
	if s.medium == nil {
		return nil
	}
	err := s.medium.Replace(sections.encode())
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrNotDurable, err)
	} else {
		s.unsaved = false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saveErr = err
	return err
}

// Err returns why the last write failed, or nil.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveErr
}

func (s *Store) publish(sections document) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sections = sections
	s.revision++
}
