package localagent

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
)

const roleTable = "Device.LocalAgent.ControllerTrust.Role."

func declareRole(t datamodel.Table, _ int, r Role) {
	t.Row(r.Number, func(row *datamodel.Object) {
		row.Alias()
		row.FunctionalKey("Name")
		row.Bool("Enable", true)
		row.String("Name", r.Name)
		targets := func() ([]string, error) { return r.Rules.Targets(), nil }
		datamodel.Rows(row, "Permission", targets, r.declarePermission)
	})
}

// declarePermission relies on the order of the targets, since the highest Order wins where they overlap.
func (r Role) declarePermission(t datamodel.Table, index int, target string) {
	number := uint32(index + 1)
	t.Row(number, func(row *datamodel.Object) {
		data, commands := "r--n", "r--n"
		if r.Rules.Allows(datamodel.Write, target) {
			data = "rw-n"
		}
		if r.Rules.Allows(datamodel.Execute, target) {
			commands = "r-xn"
		}
		row.Alias()
		row.FunctionalKey("Order")
		row.Bool("Enable", true)
		row.Uint("Order", number)
		row.String("Targets", target)
		row.String("Param", data)
		row.String("Obj", data)
		row.String("InstantiatedObj", data)
		row.String("CommandEvent", commands)
	})
}

// RulesOf returns what a controller may do.
func (a *Agent) RulesOf(c Controller) *role.Role {
	return a.Roles[slices.IndexFunc(a.Roles, func(r Role) bool { return r.Number == c.Role })].Rules
}
