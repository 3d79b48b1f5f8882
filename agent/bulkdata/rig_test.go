//go:build !omit_bulkdata

package bulkdata_test

import (
	"strconv"
	"testing"

	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/platform"
)

type rig struct{ *featuretest.Rig }

func startRig(t *testing.T, serial string, dial platform.DialFunc) *rig {
	r := &rig{featuretest.New(t, serial, dial)}
	r.Start(bulkdata.New)
	return r
}

func (r *rig) trySet(prefix string, pairs ...string) error {
	var requests []datamodel.Request
	for i := 0; i < len(pairs); i += 2 {
		requests = append(requests, datamodel.Request{Change: datamodel.Change{Path: prefix + pairs[i], Value: pairs[i+1]}})
	}
	_, err := r.Model.Set(r.T.Context(), requests)
	r.Tell(feature.ApplySettings)
	return err
}

func (r *rig) set(prefix string, pairs ...string) {
	r.T.Helper()
	if err := r.trySet(prefix, pairs...); err != nil {
		r.T.Fatal(err)
	}
}

func (r *rig) addRow(table string, pairs ...string) (row string) {
	r.T.Helper()
	number, err := r.Model.AddRow(r.T.Context(), table)
	if err != nil {
		r.T.Fatal(err)
	}
	row = table + strconv.Itoa(int(number)) + "."
	r.set(row, pairs...)
	return row
}

func (r *rig) get(path string) (value string) {
	r.T.Helper()
	if err := r.Model.Get(r.T.Context(), []string{path}, func(p *datamodel.Param) { value = p.Value }); err != nil {
		r.T.Fatal(err)
	}
	return value
}
