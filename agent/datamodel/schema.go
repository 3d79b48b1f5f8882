package datamodel

import (
	"context"
	"slices"
)

// Kind says what a Node is.
type Kind uint8

// The kinds of Node.
const (
	ObjectKind Kind = iota
	TableKind
	RowKind
	ParamKind
	CommandKind
	EventKind
)

// Node is one name of the schema.
type Node struct {
	Path string
	Kind Kind
	// Spec is a parameter's.
	Spec
	// Writable is set on a parameter that Set takes, on a table that takes
	// AddRow, and on its row.
	Writable bool
	// Stored is set on a parameter whose value the model keeps, so that each change of it is an Update.
	Stored bool
	// Publishable is set on a parameter whose value the box's software can
	// supply, and Claimable on one that is writable while that software takes its writes.
	Publishable, Claimable bool
	// HasHook is set on a parameter whose writes can have an effect outside the agent.
	HasHook bool
	// NeedsRow is the innermost row that Path names by number and that no
	// publication can add. It is empty if there is none.
	NeedsRow string
	// Keys are a row's.
	Keys    []Key
	Command *Command
	Event   *Event
}

// Schema lists what can exist at and below paths, whether or not this box has
// it. It reads no source. Each table has the one row AnyRow, and those that
// paths name by number, unless its rows are fixed and have other numbers.
// The nodes found stand even if a path is unknown.
func (m *Model) Schema(ctx context.Context, paths ...string) ([]Node, error) {
	return m.schema(ctx, paths, &walk{schema: true})
}

// Nodes returns, by path, the nodes of the schema that paths name and that the caller may read.
func (m *Model) Nodes(ctx context.Context, paths ...string) map[string]Node {
	nodes, _ := m.schema(ctx, paths, &walk{schema: true, depth: noLevel}) // An unknown path has no node.
	byPath := make(map[string]Node, len(nodes))
	for _, node := range nodes {
		if m.mayRead(node.Path) {
			byPath[node.Path] = node
		}
	}
	return byPath
}

func (m *Model) schema(ctx context.Context, paths []string, w *walk) ([]Node, error) {
	var nodes []Node
	position := map[string]int{}
	// Several Parts, or several fixed rows, can declare one name.
	add := func(node Node) {
		if i, listed := position[node.Path]; listed {
			nodes[i].Secret = nodes[i].Secret || node.Secret
			nodes[i].Stored = nodes[i].Stored && node.Stored
			nodes[i].Publishable = nodes[i].Publishable || node.Publishable
			nodes[i].Claimable = nodes[i].Claimable || node.Claimable
			nodes[i].Network = nodes[i].Network || node.Network
			nodes[i].HasHook = nodes[i].HasHook || node.HasHook
			return
		}
		node.NeedsRow = w.needsRow
		position[node.Path] = len(nodes)
		nodes = append(nodes, node)
	}
	w.object = func(o *Object) { add(Node{Path: o.path, Kind: o.kind, Writable: o.editable != nil}) }
	w.param = func(p *Param) {
		p.Network = p.Network || p.Writer.defers()
		add(Node{Path: p.Path, Kind: ParamKind, Spec: p.Spec, Writable: p.Writable(), Stored: p.stored, Publishable: p.Publishable, Claimable: p.Claimable, HasHook: p.HasHook()})
	}
	w.command = func(path string, command Command) { add(Node{Path: path, Kind: CommandKind, Command: &command}) }
	w.event = func(path string, event Event) { add(Node{Path: path, Kind: EventKind, Event: &event}) }
	w.key = func(row *Object, key Key) {
		if i, listed := position[row.path]; listed && !slices.ContainsFunc(nodes[i].Keys, key.equal) {
			nodes[i].Keys = append(nodes[i].Keys, key)
		}
	}
	err := m.walk(ctx, paths, w).check(paths)
	return nodes, err
}

// HasSecret reports whether one of the paths names a secret, or names nothing
// and so may be a misspelt one. It reads no source.
func (m *Model) HasSecret(ctx context.Context, paths ...string) bool {
	secret := false
	err := m.walk(ctx, paths, &walk{schema: true, param: func(p *Param) { secret = secret || p.Secret }}).check(paths)
	return secret || err != nil
}
