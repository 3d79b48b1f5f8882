package notify

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Boot says why the box has booted. The zero Boot is one that nobody asked for.
type Boot struct {
	Cause Cause
	// CommandKey is empty unless the boot was requested over USP.
	CommandKey string
	// FirmwareUpdated is also taken to be true if the software's version has changed.
	FirmwareUpdated bool
}

// Cause is a value of the argument of that name.
type Cause string

// The causes.
const (
	LocalReboot        Cause = "LocalReboot"
	RemoteReboot       Cause = "RemoteReboot"
	LocalFactoryReset  Cause = "LocalFactoryReset"
	RemoteFactoryReset Cause = "RemoteFactoryReset"
)

const (
	bootName            = "Boot!"
	commandKeyName      = "CommandKey"
	causeName           = "Cause"
	firmwareUpdatedName = "FirmwareUpdated"
	parameterMapName    = "ParameterMap"
)

func declareBoot(device *datamodel.Object) {
	causes := []string{string(LocalReboot), string(RemoteReboot), string(LocalFactoryReset), string(RemoteFactoryReset)}
	device.Event("Boot", datamodel.Event{Arguments: []datamodel.Definition{
		{Path: commandKeyName},
		{Path: causeName, Spec: datamodel.Spec{Enum: causes}},
		{Path: firmwareUpdatedName, Spec: datamodel.Spec{Type: datamodel.Boolean}},
		{Path: parameterMapName},
	}})
}

// event lacks ParameterMap, which is read when the event is first sent. By then the box has its address.
func (b Boot) event() *wire.Event {
	return &wire.Event{ObjectPath: datamodel.RootPath, Name: bootName, Params: wire.Params{
		{Name: commandKeyName, Value: b.CommandKey},
		{Name: causeName, Value: string(cmp.Or(b.Cause, LocalReboot))},
		{Name: firmwareUpdatedName, Value: strconv.FormatBool(b.FirmwareUpdated)},
	}}
}

func asBoot(what wire.Notification) (boot *wire.Event, isBoot bool) {
	boot, isEvent := what.(*wire.Event)
	return boot, isEvent && boot.ObjectPath == datamodel.RootPath && boot.Name == bootName
}

// isPlainBoot reports whether a notification says no more than that the box has booted.
func isPlainBoot(what wire.Notification) bool {
	boot, isBoot := asBoot(what)
	plain := Boot{}.event().Params
	return isBoot && len(boot.Params) >= len(plain) && slices.Equal(boot.Params[:len(plain)], plain)
}

// noteBoot raises Boot! once in a boot, as CWMP sends no BOOT after a mere restart of
// the agent. One write has the event and the boot's ID, and none is made if nobody subscribes.
func (s *Service) noteBoot(recipients map[string]*recipient, boot Boot) {
	last := s.saved.Get()
	next := savedState{Boot: s.Host.BootID, SoftwareVersion: last.SoftwareVersion, Controllers: map[string]savedController{}}
	mustWrite := false
	for id := range last.Controllers {
		mustWrite = mustWrite || recipients[id] == nil // If it comes back, it must be asked to take the box on again.
	}
	if last.Boot != next.Boot {
		next.SoftwareVersion = s.Host.Box.Describe().SoftwareVersion.Value
		isOtherVersion := last.SoftwareVersion != "" && next.SoftwareVersion != "" && last.SoftwareVersion != next.SoftwareVersion
		boot.FirmwareUpdated = boot.FirmwareUpdated || isOtherVersion
		for _, r := range recipients {
			mustWrite = r.raise(event, datamodel.RootPath+bootName, boot.event(), r.now()) || mustWrite
		}
	}
	for id, r := range recipients {
		next.Controllers[id] = r.snapshot(mustWrite)
	}
	s.store(mustWrite, func(saved *savedState) { *saved = next })
}

// withParameterMap returns Boot! with the values that the controller has asked for.
func (r *recipient) withParameterMap(boot *wire.Event) *wire.Event {
	model := r.model.WithWait(datamodel.Wait{Length: datamodel.BriefWait})
	var paths []string
	for _, result := range search.Expand(r.ctx, model, r.bootParameters()) {
		paths = append(paths, result.Paths...)
	}
	var values []sample.Value
	// A parameter that is missing or unreadable is left out (TR-181).
	_ = model.Get(r.ctx, paths, func(p *datamodel.Param) {
		values = append(values, sample.Value{Name: p.Path, Text: p.Value, Type: p.Type})
	})
	whole := *boot
	whole.Params = append(slices.Clip(boot.Params), wire.Param{Name: parameterMapName, Value: string(sample.AppendFlat(nil, values))})
	return &whole
}
