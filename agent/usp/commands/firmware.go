package commands

import (
	"errors"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

const (
	windowTable = "TimeWindow."
	// maxWindows is what TR-181 demands.
	maxWindows = 2
)

// The inputs of Download() and Activate().
var (
	autoActivate = mandatory(datamodel.BoolSetting("AutoActivate", false))
	windowStart  = mandatory(datamodel.DurationSetting(windowTable+"{i}.Start", datamodel.Spec{Type: datamodel.UnsignedInt}, time.Second, 0))
	windowEnd    = mandatory(datamodel.DurationSetting(windowTable+"{i}.End", datamodel.Spec{Type: datamodel.UnsignedInt}, time.Second, 0))
	windowMode   = mandatory(datamodel.ChoiceSetting(windowTable+"{i}.Mode", "AnyTime", "Immediately", "WhenIdle"))
)

func (s *Service) declareFirmware(info *datamodel.Object) {
	datamodel.Group(info, s.images.list, func(rows []image) {
		var running, next string
		for _, row := range rows {
			if row.status == active {
				running = row.reference()
			}
			if row.bootsNext {
				next = row.reference()
			}
		}
		info.Reference("ActiveFirmwareImage", running)
		info.Reference("BootFirmwareImage", next)
	})
	datamodel.Rows(info, "FirmwareImage", s.images.list, func(table datamodel.Table, _ int, each image) {
		table.Row(each.number, func(row *datamodel.Object) {
			row.Alias()
			row.String("Name", "")
			row.String("Version", each.version)
			row.Bool("Available", each.status == active || each.status == available)
			row.String("Status", string(each.status))
			row.String("BootFailureLog", each.bootFailureLog)
			row.Command("Download", s.download())
			row.Command("Activate", s.activate(each))
		})
	})
}

// download is the same for both rows, since the image goes wherever the installer puts it.
func (s *Service) download() datamodel.Command {
	inputs := datamodel.Definitions(address, autoActivate, username, password, fileSize, checksumAlgorithm, checksum)
	return s.transferCommand(inputs, func(order *operate.Order, inputs datamodel.Arguments) error {
		if err := s.refuseSecondUpgrade(); err != nil {
			return err
		}
		request := transferOf(order, transfer.FirmwareImage, inputs)
		request.Keep = !autoActivate.In(inputs)
		return s.host.Transfers.Download(request, 0)
	})
}

func (s *Service) activate(row image) datamodel.Command {
	return s.transferCommand(datamodel.Definitions(windowStart, windowEnd, windowMode), func(order *operate.Order, inputs datamodel.Arguments) error {
		if row.status == active {
			return errors.New("this image is already running")
		}
		if err := s.refuseSecondUpgrade(); err != nil {
			return err
		}
		windows := windowsOf(inputs)
		if len(windows) > maxWindows {
			return wire.Errorf(wire.InvalidCommandArguments, "there are more than %d time windows", maxWindows)
		}
		return s.host.Transfers.Activate(transferOf(order, transfer.FirmwareImage, nil), windows)
	})
}

func windowsOf(inputs datamodel.Arguments) (windows []transfer.Window) {
	for _, row := range inputs.Rows(windowTable) {
		windows = append(windows, transfer.Window{Start: windowStart.In(row), End: windowEnd.In(row), WhenIdle: windowMode.In(row) == "WhenIdle"})
	}
	return windows
}

// refuseSecondUpgrade tells a controller at once that its upgrade would have to wait (R-OPR.3).
func (s *Service) refuseSecondUpgrade() error {
	if s.host.Transfers.UpgradeIsUnderWay() {
		return wire.Errorf(wire.ResourcesExceeded, "another upgrade is under way, or waits for its Activate() window")
	}
	return nil
}
