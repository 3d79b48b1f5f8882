package request_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/request"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

const largeRows, largeColumns = 5000, 10

// largeModel has 50,000 parameters in one table.
func largeModel() *datamodel.Model {
	return datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.Object("Info", func(o *datamodel.Object) { o.Setting("Code", datamodel.Spec{}, "", nil) })
		device.Table("Channel", func(t datamodel.Table) {
			datamodel.Each(t, make([]struct{}, largeRows), func(t datamodel.Table, i int, _ struct{}) {
				t.Row(uint32(i+1), func(row *datamodel.Object) {
					for _, name := range [largeColumns]string{"A", "B", "C", "D", "E", "F", "G", "H", "I", "Number"} {
						row.Uint(name, uint32(i))
					}
				})
			})
		})
	}).For(datamodel.USP)
}

func BenchmarkGet(b *testing.B) {
	model := largeModel()
	for name, path := range map[string]string{"one": "Device.Info.Code", "row": "Device.Channel.4000.A", "search": "Device.Channel.[Number==4000].A", "tree": "Device."} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if response, err := request.Get(b.Context(), model, &wire.Get{Paths: []string{path}}); err != nil || response.Results[0].Objects == nil {
					b.Fatal(response, err)
				}
			}
		})
	}
}

func BenchmarkSet(b *testing.B) {
	model := largeModel()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := request.Set(b.Context(), model, &wire.Set{Objects: []wire.ObjectSettings{entry(info, "!Code="+strconv.Itoa(i))}}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAWholeTreeTakesLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	model := largeModel()
	before := heap()
	response, err := request.Get(t.Context(), model, &wire.Get{Paths: []string{"Device."}})
	held := heap() - before
	if err != nil || len(response.Results[0].Objects) != largeRows+1 {
		t.Fatal(err)
	}
	if perParam := held / (largeRows * largeColumns); perParam > 64 {
		t.Errorf("the response holds %d bytes for each parameter", perParam)
	}
	t.Log(held, "bytes")
}
