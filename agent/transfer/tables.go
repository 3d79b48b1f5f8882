package transfer

import (
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

// Declare returns the tables whose instance numbers Upload refers to.
func (s *Service) Declare(root objects.Root) datamodel.Part {
	return func(device *datamodel.Object) {
		device.Object("DeviceInfo", func(info *datamodel.Object) {
			declareSources(info, root, "VendorConfigFile", s.configs, func(row *datamodel.Object, source Source) {
				row.String("Version", "")
				readDate := func() (time.Time, error) { return source.modified(), nil }
				datamodel.Group(row, readDate, func(date time.Time) { row.Time("Date", date) })
				row.String("Description", source.Description)
				if root == objects.Device2 {
					row.Bool("UseForBackupRestore", source.Restorable)
				}
			})
			declareSources(info, root, "VendorLogFile", s.logs, func(row *datamodel.Object, source Source) {
				row.Uint("MaximumSize", source.MaximumSize)
				readPersistent := func() (bool, error) { return source.outlastsReboot(), nil }
				datamodel.Group(row, readPersistent, func(persistent bool) { row.Bool("Persistent", persistent) })
			})
		})
	}
}

func declareSources(info *datamodel.Object, root objects.Root, table string, sources []Source, declare func(*datamodel.Object, Source)) {
	list := func() ([]Source, error) { return sources, nil }
	datamodel.Rows(info, table, list, func(t datamodel.Table, i int, source Source) {
		t.Row(uint32(i+1), func(row *datamodel.Object) {
			row.FunctionalKey("Name")
			if root == objects.Device2 {
				row.AliasBy("Name")
			}
			row.String("Name", source.Name)
			declare(row, source)
		})
	})
}
