package state

import (
	"bytes"
	"encoding/json"
	"maps"
)

// Section is one named part of the state, a struct stored as a JSON object.
// Records belong in maps rather than slices, since fields from a newer release
// are matched to their record by key.
type Section[T any] struct {
	store *Store
	name  string

	// Guarded by store.mu.
	revision uint64
	raw      json.RawMessage
	value    *T

	// written is the last change's result, if that has no unknown fields. store.writing guards it.
	written json.RawMessage
}

// SectionOf returns the section of store that has the given name.
func SectionOf[T any](store *Store, name string) *Section[T] {
	return &Section[T]{store: store, name: name}
}

// Get returns a snapshot, which the caller must not change.
func (s *Section[T]) Get() *T {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	if s.revision != s.store.revision {
		if raw := s.store.sections[s.name]; s.value == nil || !bytes.Equal(raw, s.raw) {
			s.raw, s.value = raw, decode[T](raw)
		}
		s.revision = s.store.revision
	}
	return s.value
}

// Commit applies change to a copy and makes it durable. If change or the write
// fails, nothing has changed. Use it before acknowledging anything to the ACS.
func (s *Section[T]) Commit(change func(*T) error) error {
	return s.modify(change, s.store.commit)
}

// SaveBestEffort is Commit for facts, which hold whether or not the flash takes them.
// If the write fails the change stays in memory, and goes with the next write.
func (s *Section[T]) SaveBestEffort(change func(*T)) error {
	return s.modify(func(value *T) error { change(value); return nil }, s.store.record)
}

// SaveLater is SaveBestEffort for a fact that is worth no write of its own, and that
// a crash may lose. It goes with the next write of any section, or with Flush.
func (s *Section[T]) SaveLater(change func(*T)) {
	// Nothing is written, so nothing can fail.
	_ = s.modify(func(value *T) error { change(value); return nil }, s.store.postpone)
}

// AddToCommits runs work, and adds change to each Commit of any section
// that writes meanwhile. If there is none, change is dropped. It spares the flash
// a second write for a fact that matters only once something else is stored.
func (s *Section[T]) AddToCommits(change func(*T), work func()) {
	s.store.setAddition(func(sections document) document {
		next, _, _ := s.apply(sections, func(value *T) error { change(value); return nil })
		return next
	})
	defer s.store.setAddition(nil)
	work()
}

func (s *Section[T]) modify(change func(*T) error, write func(document) error) error {
	store := s.store
	store.writing.Lock()
	defer store.writing.Unlock()
	next, changed, err := s.apply(store.sections, change)
	if err != nil || !changed && !store.unsaved {
		return err
	}
	return write(next)
}

// apply returns sections with the change, or as they are if it fails or changes nothing.
func (s *Section[T]) apply(sections document, change func(*T) error) (next document, changed bool, err error) {
	stored := sections[s.name]
	value := decode[T](stored)
	before, err := s.knownPart(stored, value)
	if err != nil {
		return sections, false, err
	}
	if err := change(value); err != nil {
		return sections, false, err
	}
	after, err := json.Marshal(value)
	if err != nil || bytes.Equal(before, after) {
		return sections, false, err
	}
	next = maps.Clone(sections)
	next[s.name] = keepUnknown(stored, before, after)
	s.written = nil
	if bytes.Equal(next[s.name], after) {
		s.written = next[s.name]
	}
	return next, true, nil
}

// knownPart returns stored without the fields that value, its decoded form, lacks.
// It avoids a copy where it can, since a section may be megabytes large.
func (s *Section[T]) knownPart(stored json.RawMessage, value *T) (json.RawMessage, error) {
	if stored != nil && bytes.Equal(stored, s.written) {
		return stored, nil
	}
	known, err := json.Marshal(value)
	if bytes.Equal(known, stored) {
		return stored, err
	}
	return known, err
}

// decode gives the zero value for a missing section. A member that is not valid
// is left out, since json.Unmarshal would stop at it or read it as empty.
func decode[T any](raw json.RawMessage) *T {
	value := new(T)
	if len(raw) == 0 || json.Unmarshal(raw, value) == nil {
		return value
	}
	valid := validPart(raw, func(part json.RawMessage) bool { return json.Unmarshal(part, new(T)) == nil })
	value = new(T)
	_ = json.Unmarshal(valid, value) // It fails only if nothing is valid.
	return value
}

// validPart returns raw without the members, at any depth, that isValid refuses.
// It returns nil if nothing of raw is valid.
func validPart(raw json.RawMessage, isValid func(json.RawMessage) bool) json.RawMessage {
	if isValid(raw) {
		return raw
	}
	var members document
	if json.Unmarshal(raw, &members) != nil || !isValid(json.RawMessage("{}")) {
		return nil
	}
	for name, member := range members {
		members[name] = validPart(member, func(part json.RawMessage) bool {
			return isValid(marshal(document{name: part}))
		})
	}
	maps.DeleteFunc(members, func(_ string, member json.RawMessage) bool { return member == nil })
	return marshal(members)
}

func marshal(members document) json.RawMessage {
	object, _ := json.Marshal(members) // Every member was parsed as JSON.
	return object
}

// keepUnknown adds to after whatever stored has and known, its re-encoding by
// this release, lacks. If that is nothing it returns after as it is, with its fields
// in this release's order, so that the next change need not look again.
func keepUnknown(stored, known, after json.RawMessage) json.RawMessage {
	if bytes.Equal(stored, known) {
		return after
	}
	var storedFields, knownFields, afterFields document
	if json.Unmarshal(stored, &storedFields) != nil || json.Unmarshal(known, &knownFields) != nil ||
		json.Unmarshal(after, &afterFields) != nil || afterFields == nil {
		return after
	}
	added := false
	for name, field := range storedFields {
		knownField, isKnown := knownFields[name]
		afterField, isPresent := afterFields[name]
		switch {
		case isKnown && isPresent:
			afterFields[name] = keepUnknown(field, knownField, afterField)
		case !isKnown && !isPresent:
			afterFields[name] = field
		}
		added = added || !bytes.Equal(afterFields[name], afterField)
	}
	if !added {
		return after
	}
	return marshal(afterFields)
}
