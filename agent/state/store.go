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
	"sync"
	"syscall"
)

// ErrNotDurable marks a change that could not be written.
var ErrNotDurable = errors.New("state cannot be saved")

// errMayBeStored marks a failed write that the next start might read all the same.
var errMayBeStored = errors.New("the folder could not be synced")

// Medium is where the file's bytes go.
type Medium interface {
	// Replace stores the whole file durably, or leaves the old one.
	Replace(content []byte) error
}

// Store is the state of one agent. It is safe for concurrent use.
type Store struct {
	medium Medium

	// writing orders changes; mu is held only briefly, so that readers never
	// wait for the flash.
	writing sync.Mutex
	// unsaved says that the medium differs from the memory.
	unsaved bool
	// postponed says that the memory has a change that waits for the next write.
	postponed bool
	// addition, unless it is nil, is applied to each commit.
	addition func(document) document

	mu       sync.Mutex
	sections document
	// revision tells a Section that its decoded copy may be stale.
	revision uint64
	saveErr  error
}

// New returns a store that starts from content, which is nil on a first start.
// With a nil medium it lives in memory.
func New(content []byte, medium Medium) (*Store, error) {
	if content == nil {
		return newStore(emptyDocument(), medium), nil
	}
	sections, err := parse(content)
	if err != nil {
		return nil, err
	}
	return newStore(sections, medium), nil
}

// InMemory returns an empty store that writes nowhere.
func InMemory() *Store { return newStore(emptyDocument(), nil) }

func newStore(sections document, medium Medium) *Store {
	return &Store{medium: medium, sections: sections, revision: 1}
}

// Reset durably drops every section but the named ones. On a flash that takes no
// write it is enough that the files can be removed, or are gone already.
func (s *Store) Reset(keep ...string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	next := maps.Clone(s.sections)
	maps.DeleteFunc(next, func(name string, _ json.RawMessage) bool {
		return name != versionKey && !slices.Contains(keep, name)
	})
	folder, isFolder := s.medium.(*Folder)
	if err := s.save(next); err != nil {
		if !isFolder || folder.erase() != nil {
			return err
		}
		s.unsaved = s.save(next) != nil
	}
	s.publish(next)
	if isFolder {
		folder.removeDamaged()
	}
	return nil
}

// Flush writes the state if the medium lacks some of it.
func (s *Store) Flush() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if !s.unsaved && !s.postponed && s.Err() == nil {
		return nil
	}
	return s.save(s.sections)
}

func (s *Store) setAddition(addition func(document) document) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.addition = addition
}

// commit saves next and makes it the state, or changes nothing.
func (s *Store) commit(next document) error {
	if s.addition != nil {
		next = s.addition(next)
	}
	err := s.save(next)
	switch {
	case err == nil:
		s.publish(next)
	case errors.Is(err, errMayBeStored):
		// The change is refused, so it must not come back at the next start.
		s.unsaved = s.save(s.sections) != nil
	}
	return err
}

// record makes next the state, whether or not it can be saved.
func (s *Store) record(next document) error {
	err := s.save(next)
	s.unsaved = err != nil
	s.publish(next)
	return err
}

// postpone makes next the state, and leaves it for the next write to save.
func (s *Store) postpone(next document) error {
	s.postponed = true
	s.publish(next)
	return nil
}

func (s *Store) save(sections document) error {
	if s.medium == nil {
		return nil
	}
	padded := sections.size() > pageSize
	err := s.medium.Replace(sections.encode(padded))
	if padded && errors.Is(err, syscall.ENOSPC) && !errors.Is(err, errMayBeStored) {
		err = s.medium.Replace(sections.encode(false)) // It may fit without the padding.
	}
	if err == nil {
		s.unsaved = false
		s.postponed = false
	}
	return s.setErr(err)
}

func (s *Store) setErr(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saveErr = nil
	if cause != nil {
		s.saveErr = fmt.Errorf("%w: %w", ErrNotDurable, cause)
	}
	return s.saveErr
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
