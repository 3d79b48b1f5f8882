package autonomous

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

const (
	policyName = "AutonomousTransferCompletePolicy"
	policyPath = datamodel.RootPath + "ManagementServer." + policyName + "."

	both = "Both"
	// standardTypes are all that TR-181 lets FileTypeFilter name, beside a vendor's.
	standardTypes = "1 Firmware Upgrade Image,2 Web Content,3 Vendor Configuration File,4 Vendor Log File"
)

// policy is the settings that say which transfers the ACS is told of.
type policy struct {
	enable                       datamodel.Setting[bool]
	direction, result, fileTypes datamodel.Setting[string]
}

func newPolicy() policy {
	return policy{
		enable:    datamodel.BoolSetting(policyPath+"Enable", true),
		direction: datamodel.ChoiceSetting(policyPath+"TransferTypeFilter", both, "Upload", "Download"),
		result:    datamodel.ChoiceSetting(policyPath+"ResultTypeFilter", both, "Success", "Failure"),
		fileTypes: datamodel.TextSetting(policyPath+"FileTypeFilter", datamodel.Spec{MaxLength: 1024, Check: checkFileTypes}, standardTypes),
	}
}

func itemsOf(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

func checkFileTypes(list string) error {
	vendorType := regexp.MustCompile(`^X [0-9A-F]{6} `)
	for _, item := range itemsOf(list) {
		if list != "" && !slices.Contains(itemsOf(standardTypes), item) && !vendorType.MatchString(item) {
			return errors.New("expected a list of " + standardTypes + " and X OUI NAME")
		}
	}
	return nil
}

// Declare is a datamodel.Part. Device:1.2 has no policy.
func (s *Service) Declare(device *datamodel.Object) {
	if s.deps.Root != objects.Device2 {
		return
	}
	device.Object("ManagementServer", func(server *datamodel.Object) {
		server.Object(policyName, func(o *datamodel.Object) {
			p := newPolicy()
			o.Settings(nil, p.enable, p.direction, p.result, p.fileTypes)
		})
	})
}

// isExcluded does not judge by the result of a transfer that has none yet.
func (s *Service) isExcluded(t Transfer) bool {
	if s.deps.Root != objects.Device2 {
		return false
	}
	direction, result := "Download", "Success"
	if t.IsUpload {
		direction = "Upload"
	}
	if t.Failure.Cause != 0 {
		result = "Failure"
	}
	p, model := newPolicy(), s.deps.Model
	passes := func(filter datamodel.Setting[string], value string) bool {
		return filter.In(model) == both || filter.In(model) == value
	}
	listed := slices.Contains(itemsOf(p.fileTypes.In(model)), filterName(t.FileType))
	return !p.enable.In(model) || !listed || !passes(p.direction, direction) || !t.AfterReboot && !passes(p.result, result)
}

// filterName gives the types that TR-069 has and FileTypeFilter lacks the name of their kind.
func filterName(fileType string) string {
	switch {
	case strings.HasPrefix(fileType, "6 Vendor Configuration File"):
		return "3 Vendor Configuration File"
	case strings.HasPrefix(fileType, "7 Vendor Log File"):
		return "4 Vendor Log File"
	case fileType == "8 Stored Firmware Image":
		return "1 Firmware Upgrade Image"
	}
	return fileType
}
