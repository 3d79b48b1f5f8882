package datamodel

import "slices"

// Update is what one request or publication has changed.
type Update struct {
	Kind UpdateKind
	By   Caller
	// Changes has the parameters that have new values, the rows that came or
	// went, or the paths whose attributes were set.
	Changes []Changed
}

// UpdateKind says what happened.
type UpdateKind uint8

// The kinds of Update.
const (
	ValuesSet UpdateKind = iota
	RowAdded
	RowDeleted
	AttributesSet
	// ValuesPublished is for values that the box's software has supplied or withdrawn.
	ValuesPublished
	// ProgressMade is for read-only values by which the agent shows what it is doing.
	ProgressMade
	// ValuesPulsed is for values that changed and at once changed back, as TR-135's SampleState does.
	ValuesPulsed
)

// Changed is one path of an Update.
type Changed struct {
	Path, Value string
	// HasValue is false for a secret, for what the subscriber may not read, and
	// where only a reading can tell the value.
	HasValue bool
}

// Paths lists the paths that changed.
func (u Update) Paths() []string {
	paths := make([]string, len(u.Changes))
	for i, change := range u.Changes {
		paths[i] = change.Path
	}
	return paths
}

type subscription struct {
	caller Caller
	notify func(Update)
}

// Subscribe calls notify with each Update until stop is called. notify runs on
// the goroutine that made the change, once that has taken effect. Writes arrive
// in the order of their commits, and a publication can arrive at the same time
// as any other Update. notify may read the model, but must not write to it.
func (m *Model) Subscribe(notify func(Update)) (stop func()) {
	added := &subscription{m.caller, notify}
	m.subscribing.Lock()
	defer m.subscribing.Unlock()
	m.subscriptions = append(slices.Clip(m.subscriptions), added)
	return func() {
		m.subscribing.Lock()
		defer m.subscribing.Unlock()
		m.subscriptions = slices.DeleteFunc(slices.Clone(m.subscriptions), func(s *subscription) bool { return s == added })
	}
}

// Announce tells the subscribers of parameters whose values have changed
// outside the model, if there are any.
func (m *Model) Announce(paths []string) {
	if len(paths) > 0 {
		m.announcePaths(ValuesPublished, paths...)
	}
}

// AnnouncePulse tells the subscribers of a parameter that changed and at once changed back.
func (m *Model) AnnouncePulse(path string) { m.announcePaths(ValuesPulsed, path) }

// AnnounceProgress tells the subscribers of a ProgressMade.
func (m *Model) AnnounceProgress(changes []Changed) { m.announce(ProgressMade, changes) }

func (m *Model) announcePaths(kind UpdateKind, paths ...string) {
	changes := make([]Changed, len(paths))
	for i, path := range paths {
		changes[i].Path = path
	}
	m.announce(kind, changes)
}

func (m *Model) announce(kind UpdateKind, changes []Changed) {
	m.subscribing.Lock()
	subscriptions := m.subscriptions
	m.subscribing.Unlock()
	for _, s := range subscriptions {
		shown := slices.Clone(changes)
		for i, change := range shown {
			if !change.HasValue || s.caller.Permit(Read, change.Path) != nil {
				shown[i] = Changed{Path: change.Path}
			}
		}
		s.notify(Update{Kind: kind, By: m.caller, Changes: shown})
	}
}
