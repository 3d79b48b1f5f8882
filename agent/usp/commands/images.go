package commands

import (
	"errors"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
)

const imageTable = "Device.DeviceInfo.FirmwareImage."

// imageStatus is a value of a FirmwareImage's Status.
type imageStatus string

const (
	noImage            imageStatus = "NoImage"
	active             imageStatus = "Active"
	downloading        imageStatus = "Downloading"
	validating         imageStatus = "Validating"
	available          imageStatus = "Available"
	downloadFailed     imageStatus = "DownloadFailed"
	validationFailed   imageStatus = "ValidationFailed"
	installationFailed imageStatus = "InstallationFailed"
	activationFailed   imageStatus = "ActivationFailed"
)

// images gives the two rows of FirmwareImage. One is the running image, and the spare
// one is the next image, whoever has ordered it. They swap when the version changes.
// The box's partitions are the installer's concern, and the agent does not know them.
type images struct {
	host  *feature.Host
	saved *state.Section[savedImages]
}

type savedImages struct {
	// Version was running when the active row was chosen.
	Version        string `json:"version,omitempty"`
	SecondIsActive bool   `json:"second_is_active,omitempty"`
	// Failed is zero unless the last upgrade that a controller ordered has failed.
	Failed failedImage `json:"failed,omitzero"`
}

type failedImage struct {
	Number         uint32      `json:"number"`
	Status         imageStatus `json:"status"`
	BootFailureLog string      `json:"boot_failure_log,omitempty"`
}

// image is a row of the table.
type image struct {
	number                  uint32
	status                  imageStatus
	version, bootFailureLog string
	bootsNext               bool
}

func newImages(host *feature.Host) *images {
	return &images{host: host, saved: state.SectionOf[savedImages](host.Store, "usp_images")}
}

func (i *images) version() string { return i.host.Box.Describe().SoftwareVersion.Value }

// followVersion swaps the rows after an upgrade or a rollback.
func (i *images) followVersion() {
	version, before := i.version(), i.saved.Get().Version
	if version == before || version == "" {
		return
	}
	_, spare := i.numbers()
	i.record(func(saved *savedImages) {
		saved.Version = version
		saved.SecondIsActive = before != "" && spare == 2
		if saved.Failed.Number == spare { // Another image has taken its place.
			saved.Failed = failedImage{}
		}
	})
}

func (i *images) record(change func(*savedImages)) {
	if err := i.saved.SaveBestEffort(change); err != nil {
		i.host.Log.Warn("the status of the firmware images cannot be saved", "error", err)
	}
}

func (i *images) numbers() (running, spare uint32) {
	if i.saved.Get().SecondIsActive {
		return 2, 1
	}
	return 1, 2
}

func (i *images) list() ([]image, error) {
	rows := make([]image, 2)
	running, _ := i.numbers()
	spare := i.spare()
	rows[spare.number-1] = spare
	rows[running-1] = image{number: running, status: active, version: i.version(), bootsNext: !spare.bootsNext}
	return rows, nil
}

func (i *images) spare() image {
	_, number := i.numbers()
	found := image{number: number, status: noImage}
	if failed := i.saved.Get().Failed; failed.Number == number {
		found = image{number: number, status: failed.Status, bootFailureLog: failed.BootFailureLog}
	}
	if i.host.Transfers.HasKeptImage() {
		return image{number: number, status: available}
	}
	for _, queued := range i.host.Transfers.List() {
		switch {
		case queued.FileType != transfer.FirmwareImage:
		case queued.Stage == transfer.Rebooting:
			return image{number: number, status: available, bootsNext: true}
		case queued.Stage == transfer.Installing && queued.Error != "": // The installer hangs.
			return image{number: number, status: installationFailed}
		case queued.Stage == transfer.Installing, queued.Verified:
			return image{number: number, status: validating}
		case queued.Stage == transfer.Transferring:
			found = image{number: number, status: downloading}
		}
	}
	return found
}

// noteResult takes the end of a Download() or an Activate(), and returns the row that has the image.
func (i *images) noteResult(result transfer.Result) (row string) {
	running, number := i.numbers()
	if result.IsRunning {
		number = running
	}
	i.record(func(saved *savedImages) { saved.Failed = failureIn(number, result) })
	return datamodel.RowPath(imageTable, number)
}

// failureIn is zero for a success.
func failureIn(number uint32, result transfer.Result) failedImage {
	switch failure, failed := errors.AsType[transfer.Error](result.Err); {
	case !failed:
		return failedImage{}
	case result.Reached == transfer.Confirming:
		return failedImage{Number: number, Status: activationFailed, BootFailureLog: failure.Reason}
	case result.Reached == transfer.Installing:
		return failedImage{Number: number, Status: installationFailed}
	case failure.Cause == transfer.SignatureRefused, failure.Cause == transfer.FileCorrupted:
		return failedImage{Number: number, Status: validationFailed}
	}
	return failedImage{Number: number, Status: downloadFailed}
}

func (i image) reference() string {
	return strings.TrimSuffix(datamodel.RowPath(imageTable, i.number), ".")
}
