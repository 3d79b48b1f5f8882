package declared_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
)

func TestVendorNameDirectlyInATableIsServedWithAWarning(t *testing.T) {
	for _, table := range []string{"Device.Empty.", "Device.Stored.", "Device.Filled."} {
		r := &rig{TB: t}
		r.Env.Log = slog.New(slog.NewTextHandler(&r.log, nil))
		r.IsReserved = isReserved
		r.Model = datamodel.New(state.InMemory(), func(device *datamodel.Object) {
			device.Table("Empty", func(datamodel.Table) {})
			device.Table("Filled", func(t datamodel.Table) { t.Row(1, func(*datamodel.Object) {}) })
			device.StoredTable("Stored", datamodel.TableSpec{MaxRows: 1}, func(*datamodel.Object, uint32) {})
		})
		if _, err := r.Model.AddRow(t.Context(), "Device.Stored."); err != nil {
			t.Fatal(err)
		}
		if _, err := declared.Install(t.Context(), constants(table+"X_00AB12_A"), r.Env); err != nil {
			t.Fatal(err)
		}
		r.expect(table+"X_00AB12_A=1", table)
		if !strings.Contains(r.log.String(), table) {
			t.Errorf("no warning of %s in %q", table, r.log.String())
		}
	}
}
