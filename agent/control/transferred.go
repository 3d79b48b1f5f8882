package control

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
)

// transferred passes on a transfer that the box's software has made by itself.
func (p *peer) transferred(args []string) error {
	t, err := parseTransfer(args)
	if err != nil {
		return err
	}
	err = p.backend.ReportTransfer(t)
	if errors.Is(err, autonomous.ErrFull) {
		return refuse(Limit, "%v", err)
	}
	return err
}

// parseTransfer keeps to the limits of TR-069 A.3.3.3, so that no ACS has cause to refuse the report.
func parseTransfer(args []string) (autonomous.Transfer, error) {
	var (
		fileType    = datamodel.TextSetting("type", datamodel.Spec{MaxLength: 64, Check: checkFileType}, transfer.FirmwareImage)
		url         = datamodel.TextSetting("url", datamodel.Spec{MaxLength: 1024}, "")
		announceURL = datamodel.TextSetting("announce_url", datamodel.Spec{MaxLength: 1024}, "")
		size        = datamodel.NumberSetting("size", datamodel.Between(0, math.MaxUint32), 0)
		name        = datamodel.TextSetting("name", datamodel.Spec{MaxLength: 256}, "")
		upload      = datamodel.BoolSetting("upload", false)
		started     = datamodel.TimeSetting("started")
		afterReboot = datamodel.BoolSetting("after_reboot", false)
		reason      = datamodel.TextSetting("reason", datamodel.Spec{}, "")
		fault       = datamodel.NumberSetting("fault", datamodel.Spec{Enum: strings.Fields("0 9002 9010 9011 9012 9014 9015 9016 9017 9018 9019")}, 0)
	)
	given, err := parseFields(args, datamodel.Definitions(fileType, url, announceURL, size, name, upload, started, afterReboot, fault, reason))
	if err != nil {
		return autonomous.Transfer{}, err
	}
	failure := transfer.Error{Cause: transfer.Cause(fault.In(given)), Reason: transfer.Reasonf("%s", reason.In(given))}
	if failure.Cause == 0 && failure.Reason != "" {
		return autonomous.Transfer{}, refuse(Invalid, "a reason needs a fault, such as fault=9010")
	}
	return autonomous.Transfer{
		FileType: fileType.In(given), IsUpload: upload.In(given), URL: url.In(given), AnnounceURL: announceURL.In(given),
		FileSize: uint32(size.In(given)), TargetFileName: name.In(given), StartTime: started.In(given),
		AfterReboot: afterReboot.In(given), Failure: failure,
	}, nil
}

// parseFields reads NAME=VALUE words. An empty value counts as none, as a script's unset variable gives it.
func parseFields(words []string, fields []datamodel.Definition) (datamodel.Arguments, error) {
	var names []string
	for _, field := range fields {
		names = append(names, field.Path)
	}
	given := datamodel.Arguments{}
	for i, word := range words {
		name, text, hasValue := strings.Cut(word, "=")
		at := slices.Index(names, name)
		if !hasValue || at < 0 {
			return nil, refuse(Usage, "argument %d: expected NAME=VALUE, with one of the names %s", i+1, strings.Join(names, ", "))
		}
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		value, err := fields[at].Canonical(text)
		if err != nil {
			return nil, refuse(Invalid, "%s: %v", name, err)
		}
		given[name] = value
	}
	return given, nil
}

// checkFileType has the patterns of the schema's TransferFileType.
func checkFileType(text string) error {
	if !regexp.MustCompile(`^([1-9]\d*( \S+)+|X [0-9A-F]{6} .+)$`).MatchString(text) {
		return errors.New(`expected a file type such as "1 Firmware Upgrade Image" or "X 00AB12 Channels"`)
	}
	return nil
}
