package agent_test

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/sim"
)

// The names come from the schema, so this covers whatever is built in later.
func TestEveryNewerParameterCanBeDeclared(t *testing.T) {
	for _, root := range []objects.Root{objects.Device2, objects.Device1} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.DataModel.Root = root
			r.register()
			schema, err := r.Model().Schema(t.Context(), "")
			r.must(err)
			isReserved := declared.Reserved(root, "00AB12")
			declaredNames := map[string]bool{}
			for _, node := range schema {
				// A declared table brings its own count.
				if node.Kind == datamodel.ParamKind && !isReserved(node.Path) && !strings.HasSuffix(node.Path, datamodel.CountSuffix) {
					name := strings.ReplaceAll(node.Path, "{i}", "1")
					declaredNames[name] = true
					r.config.Vendor.Parameters = append(r.config.Vendor.Parameters, declared.Parameter{Name: name, Writable: true, Value: new("the port's")})
				}
			}
			r.powerCut()
			r.next("1 BOOT")
			r.call(set(jitterAt+"RebootMaxMs", "the port's"))

			seen := map[string]bool{}
			r.must(r.Model().Get(t.Context(), []string{""}, func(p *datamodel.Param) {
				if seen[p.Path] || declaredNames[p.Path] != (p.Value == "the port's") {
					t.Errorf("%s=%s, listed before: %v", p.Path, p.Value, seen[p.Path])
				}
				seen[p.Path] = true
			}))
			if !declaredNames[jitterAt+"RebootMaxMs"] || !seen[jitterAt+"RebootMaxMs"] {
				t.Errorf("%v: RebootMaxMs was not replaced", root)
			}
		})
	}
}

func TestNamesOfTheFirstReleaseAreReserved(t *testing.T) {
	for _, c := range []struct {
		root     objects.Root
		name     string
		reserved bool
	}{
		{objects.Device2, server + "URL", true},
		{objects.Device2, jitterAt + "BootMaxMs", true},
		{objects.Device2, "Device.Services.STBService.1.Components.AudioOutput.7.Name", true},
		{objects.Device2, server + "EnableCWMP", true},
		{objects.Device1, server + "EnableCWMP", false},
		{objects.Device1, "Device.LAN.IPAddress", true},
		{objects.Device2, "Device.LAN.IPAddress", false},
	} {
		config := agent.DefaultConfig()
		config.ACS.URL, config.DataModel.Root = "http://192.0.2.1/", c.root
		config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", "00AB12", "Box"
		config.Vendor.Parameters = []declared.Parameter{{Name: c.name, Writable: true}}
		box := sim.New("SN1")
		_, err := agent.New(t.Context(), &config, agent.Deps{Box: box, System: sim.NewSystem(box), Store: state.InMemory()})
		if refused := err != nil && strings.Contains(err.Error(), c.name+" is built in already"); refused != c.reserved || refused != (err != nil) {
			t.Errorf("%s in %v: %v", c.name, c.root, err)
		}
	}
}
