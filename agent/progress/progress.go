// Package progress shows what the agent is downloading or installing, and whether
// a reboot is coming, so that the box's software can tell the viewer.
package progress

import (
	"strconv"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/transfer"
)

// step is what a download is at. Of several downloads, the furthest is shown.
type step uint8

const (
	idle step = iota
	paused
	downloading
	waitingToInstall
	waitingToReboot
	installing
)

func (s step) String() string {
	return [...]string{"Idle", "Paused", "Downloading", "WaitingToInstall", "WaitingToReboot", "Installing"}[s]
}

// The values of Reboot.
const (
	noReboot = "None"
	// rebootPlanned says that a reboot follows once the firmware is installed and the viewer lets it.
	rebootPlanned = "Planned"
	// rebootImminent says that a reboot waits for nothing but a session or an installer.
	rebootImminent = "Imminent"
)

// reading is the object at one moment.
type reading struct {
	fileType   string
	step       step
	percent    int
	viewerWait time.Duration
	reboot     string
}

// Reporter is safe for concurrent use, and has no goroutine or timer.
type Reporter struct {
	model     *datamodel.Model
	name      string
	transfers *transfer.Service
	power     *power.Service

	mu   sync.Mutex
	told reading
}

// New returns a Reporter. Both services must have Update called when they change.
func New(model *datamodel.Model, oui string, transfers *transfer.Service, power *power.Service) *Reporter {
	return &Reporter{model: model, name: objects.VendorName(oui, "Progress"), transfers: transfers, power: power, told: reading{reboot: noReboot}}
}

func stepOf(download transfer.Status) step {
	switch {
	case download.Kind == transfer.Upload:
		return idle
	case download.Paused:
		return paused
	case download.Stage == transfer.Installing, download.Stage == transfer.Applying:
		return installing
	case download.Stage == transfer.Rebooting:
		return waitingToReboot
	case download.Stage != transfer.Transferring:
		return idle
	case download.Verified:
		return waitingToInstall
	}
	return downloading
}

func (r *Reporter) read() reading {
	now := reading{reboot: noReboot}
	for _, download := range r.transfers.List() {
		step := stepOf(download)
		if step > now.step {
			now = reading{download.FileType, step, download.Percent(), download.ViewerWait, now.reboot}
		}
		if step > downloading && download.FileType == transfer.FirmwareImage {
			now.reboot = rebootPlanned
		}
	}
	if r.power.ShutdownIsPending() {
		now.reboot = rebootImminent
	}
	return now
}

// column is one parameter of a reading.
type column struct {
	name  string
	spec  datamodel.Spec
	value string
}

// columns has State and Reboot last, so that a watcher knows the rest when they change.
func (r reading) columns() []column {
	gauge := datamodel.Spec{Type: datamodel.UnsignedInt, Notify: datamodel.NotifyNeverActive}
	return []column{
		{name: "FileType", value: r.fileType},
		{name: "Percent", spec: gauge, value: strconv.Itoa(r.percent)},
		{name: "ViewerWait", spec: gauge, value: strconv.Itoa(int(r.viewerWait.Round(time.Second) / time.Second))},
		{name: "State", value: r.step.String()},
		{name: "Reboot", value: r.reboot},
	}
}

// Declare is a datamodel.Part.
func (r *Reporter) Declare(device *datamodel.Object) {
	device.Object("DeviceInfo", func(info *datamodel.Object) {
		info.Object(r.name, func(o *datamodel.Object) {
			for _, c := range r.read().columns() {
				o.Value(c.name, c.spec, c.value)
			}
		})
	})
}

// Update tells the model's subscribers of what has changed since the last call.
func (r *Reporter) Update() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.read()
	if now.step == r.told.step && now.fileType == r.told.fileType && (now.viewerWait > 0) == (r.told.viewerWait > 0) {
		now.viewerWait = r.told.viewerWait // A watcher counts down by itself.
	}
	if now == r.told {
		return
	}
	told := r.told.columns()
	r.told = now
	var changes []datamodel.Changed
	for i, c := range now.columns() {
		if c.value != told[i].value {
			changes = append(changes, datamodel.Changed{Path: datamodel.RootPath + "DeviceInfo." + r.name + "." + c.name, Value: c.value, HasValue: true})
		}
	}
	r.model.AnnounceProgress(changes)
}
