// Package tr135 declares the set-top box service of TR-135, which is the same
// under both root data models.
//
// A parameter exists only if someone knows its value. In falling order of
// priority that is the player through the feed, the configuration, and the hardware.
package tr135

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/platform"
)

// Path is the one instance of the service.
const Path = datamodel.RootPath + "Services.STBService.1."

// Sources are where the values come from. All but OUI are optional.
type Sources struct {
	Config Config
	// OUI is the box maker's, for vendor names.
	OUI string
	// Media is the hardware. If it is also a platform.Player, as the simulated
	// box is, that fills in what no other source has.
	Media platform.Media
	Feed  *external.Feed
}

type service struct {
	oui   string
	media platform.Media
	feed  *external.Feed
	fixed fixedValues
	// player is never nil.
	player platform.Player

	ignoreTuners bool
}

// New returns Device.Services.STBService. and its count. It reads nothing until
// a request asks for it.
func New(from Sources) datamodel.Part {
	s := &service{
		oui: from.OUI, media: from.Media, feed: from.Feed, player: fixedValues(nil),
		fixed: from.Config.Fixed, ignoreTuners: from.Config.IgnoreTuners,
	}
	if player, ok := from.Media.(platform.Player); ok {
		s.player = player
	}
	return func(device *datamodel.Object) {
		device.Object("Services", func(services *datamodel.Object) {
			services.Uint("STBServiceNumberOfEntries", 1)
			services.Table("STBService", func(t datamodel.Table) {
				t.Row(1, func(o *datamodel.Object) { s.declare(o, &stbService, nil) })
			})
		})
	}
}

// hardware is the device behind one table row, for the length of one walk.
type hardware interface {
	// has reports whether the device fills an object below its row.
	has(parent *datamodel.Object, at *object) bool
	// read returns the values for its row or for such an object.
	read(o *datamodel.Object, at *object) readings
}

type row struct {
	number uint32
	device hardware
}

func (s *service) declare(o *datamodel.Object, at *object, device hardware) {
	var measured readings
	switch {
	case device != nil:
		measured = device.read(o, at)
	case at == &stbService:
		measured = readings{{"Enable", "true"}}
	}
	here := o.Path()[len(Path):]
	for i := range at.params {
		if p := &at.params[i]; o.Wants(p.name) {
			s.declareParam(o, here, p, measured)
		}
	}
	for _, child := range at.children {
		switch {
		case !child.traits.has(profiles) && judgingProfiles(o.Context()):
		case child.traits.has(table):
			s.declareTable(o, here, child)
		default:
			s.declareObject(o, here, child, device)
		}
	}
}

func (s *service) declareParam(o *datamodel.Object, here string, p *param, measured readings) {
	if p.traits.has(button) {
		s.feed.Command(o, p.name)
		return
	}
	value, known := s.fixed.Value(here, p.name)
	if !known {
		value, known = measured.value(p)
	}
	if !known {
		value, known = s.player.Value(here, p.name)
	}
	switch canWrite := p.traits.has(writable); {
	case known && canWrite:
		s.feed.Writable(o, p.name, *p.spec, value)
	case known:
		s.feed.Param(o, p.name, *p.spec, value)
	case canWrite:
		s.feed.OptionalWritable(o, p.name, *p.spec)
	default:
		s.feed.Optional(o, p.name, *p.spec)
	}
}

func (s *service) declareObject(o *datamodel.Object, here string, at *object, device hardware) {
	name := at.name
	if at.traits.has(vendor) {
		name = objects.VendorName(s.oui, name)
	}
	if !o.Wants(name) {
		return
	}
	if device != nil && !device.has(o, at) {
		device = nil
	}
	declare := func(child *datamodel.Object) { s.declare(child, at, device) }
	if _, exists := s.below(here + name + "."); exists || device != nil || at.traits.has(always) {
		o.Object(name, declare)
	} else {
		s.feed.Object(o, name, declare)
	}
}

func (s *service) declareTable(o *datamodel.Object, here string, at *object) {
	count := at.name + "NumberOfEntries"
	if !o.Wants(at.name) && !o.Wants(count) {
		return
	}
	rows := s.devices(at)
	unpublished, _ := s.below(here + at.name + ".")
	for _, r := range rows {
		unpublished = append(unpublished, r.number)
	}
	numbers := s.feed.Numbers(o, at.name)
	for _, number := range unpublished {
		if place, found := slices.BinarySearch(numbers, number); !found {
			numbers = slices.Insert(numbers, place, number)
		}
	}

	o.Uint(count, uint32(len(numbers)))
	o.Table(at.name, func(t datamodel.Table) {
		for _, number := range numbers {
			var device hardware
			if len(rows) > 0 && rows[0].number == number {
				device, rows = rows[0].device, rows[1:]
			}
			t.Row(number, func(child *datamodel.Object) { s.declare(child, at, device) })
		}
	})
}

func (s *service) below(path string) (rows []uint32, exists bool) {
	rows, exists = s.fixed.Below(path)
	played, isPlayed := s.player.Below(path)
	return append(rows, played...), exists || isPlayed
}

// devices lists the rows of a table that the hardware fills, in rising order.
func (s *service) devices(at *object) (rows []row) {
	switch {
	case s.media == nil:
	case at == &frontEnd && !s.ignoreTuners:
		for _, t := range s.media.Tuners() {
			rows = append(rows, row{t.Number(), &tuner{Tuner: t}})
		}
	case at == &hdmi:
		for i, output := range s.media.HDMIOutputs() {
			rows = append(rows, row{uint32(i + 1), &hdmiOutput{output, s}})
		}
	}
	return rows
}
