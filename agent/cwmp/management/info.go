package management

import (
	"cmp"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/platform"
)

const (
	infoPath = "Device.DeviceInfo."

	// device2Version is the release of TR-181 that the tree is checked against.
	device2Version = "2.17"
)

// Info is the part of Device.DeviceInfo that says which box this is.
type Info struct {
	Config *Config
	Box    platform.Box
	Serial string
}

// Declare is a datamodel.Part.
func (i *Info) Declare(device *datamodel.Object) {
	isDevice1 := i.Config.DataModel.Root == objects.Device1
	names := &i.Config.Device
	forced := datamodel.NotifyNormal // Device:1 forces no notification.
	if !isDevice1 {
		device.String("RootDataModelVersion", device2Version)
		forced = datamodel.NotifyAlwaysActive
	}
	device.Object("DeviceInfo", func(o *datamodel.Object) {
		o.String("Manufacturer", names.Manufacturer)
		o.String("ManufacturerOUI", string(names.OUI))
		o.String("ProductClass", names.ProductClass)
		o.String("SerialNumber", i.Serial)
		describe := func() (platform.Description, error) { return i.Box.Describe(), nil }
		datamodel.Group(o, describe, func(found platform.Description) {
			o.String("ModelName", cmp.Or(found.Model.Value, names.ProductClass))
			o.String("Description", cmp.Or(names.Description, found.Model.Value))
			o.String("HardwareVersion", found.HardwareVersion.Value)
			o.Value("SoftwareVersion", datamodel.Spec{Notify: forced}, found.SoftwareVersion.Value)
		})
		o.Setting("ProvisioningCode", datamodel.Spec{MaxLength: maxName, Notify: forced}, names.ProvisioningCode, nil)
		readUptime := func() (time.Duration, error) { return i.Box.Uptime(), nil }
		datamodel.Group(o, readUptime, func(uptime time.Duration) {
			spec := datamodel.Spec{Type: datamodel.UnsignedInt, Notify: datamodel.NotifyNeverActive}
			o.Value("UpTime", spec, strconv.FormatInt(int64(uptime/time.Second), 10))
		})
		if isDevice1 {
			o.String("DeviceStatus", "Up")
		}
	})
}

// ForcedInform lists the parameters that every Inform carries.
func ForcedInform(root objects.Root) []string {
	forced := []string{infoPath + "HardwareVersion", SoftwareVersionPath, ParameterKeyPath, ConnectionRequestURLPath}
	if root == objects.Device1 {
		return append(forced, "Device.DeviceSummary", LANPath+"IPAddress")
	}
	return append(forced, ProvisioningCodePath, "Device.RootDataModelVersion", serverPath+"AliasBasedAddressing")
}
