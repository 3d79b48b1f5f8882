// Package tr135 declares the set-top box service of TR-135, which is the same
// under both root data models.
//
// A parameter exists only if someone knows its value. In falling order of
// priority that is what the player publishes, the configuration, and the hardware.
package tr135

import (
	"maps"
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
	Media    platform.Media
	External *external.Values
}

type service struct {
	oui      string
	media    platform.Media
	external *external.Values
	fixed    fixedValues
	// player is never nil.
	player platform.Player

	ignoreTuners bool
	// profilesOnly leaves out the objects that no profile needs, so that no tuner is opened.
	profilesOnly bool
}

// New returns Device.Services.STBService. and its count. It reads nothing until
// a request asks for it.
func New(from Sources) datamodel.Part { return newService(from).declareServices }

func newService(from Sources) *service {
	s := &service{
		oui: from.OUI, media: from.Media, external: from.External, player: fixedValues(nil),
		fixed: from.Config.Fixed, ignoreTuners: from.Config.IgnoreTuners,
	}
	if player, ok := from.Media.(platform.Player); ok {
		s.player = player
	}
	return s
}

func (s *service) declareServices(device *datamodel.Object) {
	device.Object("Services", func(services *datamodel.Object) {
		services.Uint("STBServiceNumberOfEntries", 1)
		services.Table("STBService", func(t datamodel.Table) {
			t.Row(1, func(o *datamodel.Object) { s.declare(o, &stbService, nil) })
		})
	})
}

// hardware is the device behind one table row, for the length of one walk.
type hardware interface {
	// has reports whether the device fills an object below its row.
	has(parent *datamodel.Object, at *object) bool
	// read returns the values for its row or for such an object.
	read(o *datamodel.Object, at *object) readings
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
		case s.profilesOnly && !child.traits.has(profiles):
		case child.traits.has(table):
			s.declareTable(o, here, child)
		default:
			s.declareObject(o, here, child, device)
		}
	}
}

func (s *service) declareParam(o *datamodel.Object, here string, p *param, measured readings) {
	if p.traits.has(trigger) {
		s.external.Trigger(o, p.name)
		return
	}
	value, known := s.fixed.Value(here, p.name)
	if !known {
		value, known = measured.value(p)
	}
	if !known && !o.IsSchema() {
		value, known = s.player.Value(here, p.name)
	}
	switch canWrite := p.traits.has(writable); {
	case known && canWrite:
		s.external.Writable(o, p.name, *p.spec, value)
	case known:
		s.external.Param(o, p.name, *p.spec, value)
	case canWrite:
		s.external.OptionalWritable(o, p.name, *p.spec)
	default:
		s.external.Optional(o, p.name, *p.spec)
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
	if o.IsSchema() || device != nil || at.traits.has(always) || s.isKnown(here+name+".") {
		o.Object(name, declare)
	} else {
		s.external.Object(o, name, declare)
	}
}

func (s *service) declareTable(o *datamodel.Object, here string, at *object) {
	if !o.Wants(at.name) && !o.Wants(at.name+datamodel.CountSuffix) {
		return
	}
	var devices map[uint32]hardware
	own := func() []uint32 {
		devices = s.devices(at)
		fixed, _ := s.fixed.Below(here + at.name + ".")
		played, _ := s.player.Below(here + at.name + ".")
		return slices.AppendSeq(append(fixed, played...), maps.Keys(devices))
	}
	s.external.Rows(o, at.name, own, func(row *datamodel.Object, number uint32) {
		at.declareKey(row)
		s.declare(row, at, devices[number])
	})
}

// isKnown reports whether the configuration or the player has a value below an object.
func (s *service) isKnown(object string) bool {
	_, isFixed := s.fixed.Below(object)
	_, isPlayed := s.player.Below(object)
	return isFixed || isPlayed
}

// devices returns the hardware that fills rows of a table, by instance number.
func (s *service) devices(at *object) map[uint32]hardware {
	devices := map[uint32]hardware{}
	switch {
	case s.media == nil:
	case at == &frontEnd && !s.ignoreTuners:
		for _, t := range s.media.Tuners() {
			devices[t.Number()] = &tuner{Tuner: t}
		}
	case at == &hdmi:
		for i, output := range s.media.HDMIOutputs() {
			devices[uint32(i+1)] = &hdmiOutput{output, s}
		}
	}
	return devices
}
