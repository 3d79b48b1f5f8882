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
	// Sampler is from NewSampler. Without one, only the player can give Sample statistics.
	Sampler *Sampler
}

type service struct {
	oui      string
	media    platform.Media
	external *external.Values
	fixed    fixedValues
	// player is never nil.
	player  platform.Player
	sampler *Sampler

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
		fixed: from.Config.Fixed, ignoreTuners: from.Config.IgnoreTuners, sampler: from.Sampler,
	}
	if player, ok := from.Media.(platform.Player); ok {
		s.player = playerWithoutOUI{player, objects.VendorName(from.OUI, "")}
	}
	return s
}

func (s *service) declareServices(device *datamodel.Object) {
	device.Object("Services", func(services *datamodel.Object) {
		services.Uint("STBServiceNumberOfEntries", 1)
		services.Table("STBService", func(t datamodel.Table) {
			t.Row(1, func(o *datamodel.Object) { s.declareService(o) })
		})
	})
}

func (s *service) declareService(o *datamodel.Object) {
	o.Alias()
	if o.IsSchema() || !s.agentSamples() {
		s.declare(o, &stbService, nil)
	} else {
		s.declare(o, &stbService, &report{sampler: s.sampler})
	}
}

func (s *service) agentSamples() bool { return s.sampler != nil && !s.sampler.playerSamples() }

// hardware is the device behind one table row, or the agent's samples, for the length of one walk.
type hardware interface {
	// has reports whether the device fills an object below its row.
	has(parent *datamodel.Object, at *object) bool
	// read returns the values for its row or for such an object.
	read(o *datamodel.Object, at *object) readings
}

// tableFiller is hardware that has rows for tables below it.
type tableFiller interface {
	// rows takes the table's path below the service.
	rows(table string, at *object) map[uint32]hardware
}

func (s *service) declare(o *datamodel.Object, at *object, device hardware) {
	var measured readings
	switch {
	case at == &stbService:
		measured = readings{{"Enable", "true"}}
	case device != nil:
		measured = device.read(o, at)
	}
	if at == &totals {
		o.MarkVolatile()
	}
	here := o.Path()[len(Path):]
	if samples, ok := device.(*report); ok && at == &serviceMonitoring {
		samples.declareControls(o)
	} else {
		for i := range at.params {
			s.declareParam(o, here, &at.params[i], measured)
		}
	}
	for _, child := range at.children {
		switch {
		case s.profilesOnly && !child.traits.has(profiles):
		case child.traits.has(table):
			s.declareTable(o, here, child, device)
		default:
			s.declareObject(o, here, child, device)
		}
	}
}

func (s *service) declareParam(o *datamodel.Object, here string, p *param, measured readings) {
	name := s.nameOf(p.name, p.traits)
	if p.traits.has(trigger) {
		s.external.Trigger(o, name)
		return
	}
	if !o.Wants(name) {
		return
	}
	value, known := s.fixed.Value(here, name)
	if !known {
		value, known = measured.value(p)
	}
	if !known && !o.IsSchema() {
		value, known = s.player.Value(here, name)
	}
	switch canWrite := p.traits.has(writable); {
	case known && canWrite:
		s.external.Writable(o, name, *p.spec, value)
	case known:
		s.external.Param(o, name, *p.spec, value)
	case canWrite:
		s.external.OptionalWritable(o, name, *p.spec)
	default:
		s.external.Optional(o, name, *p.spec)
	}
}

func (s *service) declareObject(o *datamodel.Object, here string, at *object, device hardware) {
	name := s.nameOf(at.name, at.traits)
	if at.traits.has(command) {
		o.InputCommand(name, datamodel.Definition{Path: at.params[0].name, Spec: *at.params[0].spec})
	}
	if !o.Wants(name) || at.traits.has(command) && !o.IsFor(datamodel.CWMP) {
		return
	}
	if device != nil && !device.has(o, at) {
		device = nil
	}
	declare := func(child *datamodel.Object) { s.declare(child, at, device) }
	if o.IsSchema() || device != nil || at.traits.has(always) || s.isGiven(here+name+".") {
		o.Object(name, declare)
	} else {
		s.external.Object(o, name, declare)
	}
}

func (s *service) declareTable(o *datamodel.Object, here string, at *object, parent hardware) {
	if !o.Wants(at.name) && !o.Wants(at.name+datamodel.CountSuffix) {
		return
	}
	var devices map[uint32]hardware
	own := func() []uint32 {
		path := here + at.name + "."
		if filler, ok := parent.(tableFiller); ok {
			devices = filler.rows(path, at)
		} else {
			devices = s.devices(at)
		}
		return slices.AppendSeq(s.givenRows(path), maps.Keys(devices))
	}
	s.external.Rows(o, at.name, own, func(row *datamodel.Object, number uint32) {
		at.declareKey(row)
		s.declareAlias(row, at)
		s.declare(row, at, devices[number])
	})
}

// declareAlias goes by a row's number, which the player chooses, except where the
// same number can come to stand for another thing.
func (s *service) declareAlias(row *datamodel.Object, at *object) {
	switch at {
	case &frontEnd:
		row.AliasBy(s.nameOf(vendorTuner.name, vendorTuner.traits) + ".Device")
	case &clientGroup:
		row.AliasBy("GroupAddress")
	default:
		row.Alias()
	}
}

// devices returns the hardware that fills rows of a table, by instance number.
func (s *service) devices(at *object) map[uint32]hardware {
	devices := map[uint32]hardware{}
	switch {
	case s.media == nil:
	case at == &frontEnd:
		var samples *report
		if s.agentSamples() {
			samples = &report{sampler: s.sampler}
		}
		for _, t := range s.tuners() {
			devices[t.Number()] = &tuner{Tuner: t, samples: samples}
		}
		s.addIPFrontEnd(devices)
	case at == &hdmi:
		for i, output := range s.media.HDMIOutputs() {
			devices[uint32(i+1)] = &hdmiOutput{output, s}
		}
	}
	return devices
}

func (s *service) tuners() []platform.Tuner {
	if s.media == nil || s.ignoreTuners {
		return nil
	}
	return s.media.Tuners()
}
