package tr135

import (
	"github.com/stbagent/stbagent/agent/datamodel"
)

// The schema is constant data that the linker lays out, so it costs nothing at
// start-up and nothing for each agent.

// object is an object or, with the table trait, a table and each of its rows.
// Its profiles are those that need anything in it.
type object struct {
	name     string
	traits   traits
	params   []param
	children []*object
}

type param struct {
	name   string
	spec   *datamodel.Spec
	traits traits
}

type traits uint32

const (
	// The profiles, in the order of profileNames.
	baseline traits = 1 << iota
	digitalOutput
	ca
	drm
	basicMon
	videoMon
	audioMon
	pvr
	iptv

	// writable parameters take writes while the player claims them.
	writable
	// writeRequired is set where the profiles ask for that.
	writeRequired
	// A trigger acts when it is set to true, and always reads false.
	trigger
	// key marks the columns of a table's one unique key. See datamodel.Key for functional.
	key
	functional

	table
	// always marks an object that exists even if nothing is known of it.
	always
	// someRows marks an object that a profile needs only in the rows of its kind.
	someRows
	// command marks an object that USP has as a command, with its one parameter as the input.
	command
	// vendor marks an object or a parameter whose name takes the vendor prefix.
	vendor

	profiles      = writable - 1
	functionalKey = key | functional
	mustWrite     = writable | writeRequired
)

var profileNames = [...]string{
	"Baseline:2", "DigitalOutput:3", "CA:1", "DRM:1", "BasicPerfMon:2", "VideoPerfMon:1", "AudioPerfMon:1", "PVR:1", "IPTVBaseline:1",
}

func (t traits) has(some traits) bool { return t&some != 0 }

// objectAt finds a standard object or row by its path below the service.
func objectAt(path string) *object {
	at := &stbService
	needsNumber := false
	for _, segment := range datamodel.Path(path).Segments() {
		if needsNumber {
			if _, isNumber := segment.Number(); !isNumber {
				return nil
			}
			needsNumber = false
			continue
		}
		at = at.child(string(segment))
		if at == nil {
			return nil
		}
		needsNumber = at.traits.has(table)
	}
	if needsNumber {
		return nil
	}
	return at
}

func (o *object) declareKey(row *datamodel.Object) {
	var columns []string
	declare := row.Key
	for _, p := range o.params {
		if p.traits.has(key) {
			columns = append(columns, p.name)
		}
		if p.traits.has(functional) {
			declare = row.FunctionalKey
		}
	}
	declare(columns...)
}

func (o *object) child(name string) *object {
	for _, child := range o.children {
		if child.name == name && !child.traits.has(vendor) {
			return child
		}
	}
	return nil
}
