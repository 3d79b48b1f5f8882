package sample_test

import (
	"fmt"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/agent/state"
)

func TestReferencesTakeAliases(t *testing.T) {
	model := datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Table("Link", func(table datamodel.Table) {
			for number := uint32(1); number <= 3; number++ {
				table.Row(number, func(row *datamodel.Object) {
					row.AliasNamed(fmt.Sprint("eth0.", number))
					row.Uint("Sent", 10*number)
				})
			}
		})
	})
	got := sample.Collect(t.Context(), model, []sample.Reference{
		{Path: "Device.Link.[cpe-eth0.1].Sent", Name: "first"}, {Path: "Device.Link.*.Sent"}, {Path: "Device.Link.[cpe-eth0.2].", Exclude: true},
	}, 1000)
	if want := "[{first 10 unsignedInt} {Device.Link.1.Sent 10 unsignedInt} {Device.Link.3.Sent 30 unsignedInt}]"; fmt.Sprint(got.Values) != want {
		t.Errorf("got %v", got.Values)
	}
}
