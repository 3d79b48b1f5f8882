package cwmp

import (
	"context"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// storedInstanceMode tells whether InstanceMode is stale. After a rollback, a release
// that does not know the parameter may have sent BOOTSTRAP to another ACS.
type storedInstanceMode struct {
	// ChosenBy is the registration under which aliases were turned on.
	ChosenBy string `json:"chosen_by,omitempty"`
}

// followInstanceMode returns InstanceMode to its factory value for a BOOTSTRAP
// (TR-069 3.6.1), since the new ACS may not know aliases.
func (c *Client) followInstanceMode() {
	saved := state.SectionOf[storedInstanceMode](c.deps.Store, "instance_mode")
	chosenBy := ""
	if c.server.Addressing().ByAlias {
		chosenBy = c.registration(c.settings.URL)
	}
	before := saved.Get().ChosenBy
	if chosenBy != "" && (c.events.IsPending(event.Bootstrap) || before != "" && before != chosenBy) {
		c.logSaveError(c.model.Restore(map[string]*string{management.InstanceModePath: nil}))
		chosenBy = ""
	}
	if chosenBy != before {
		c.logSaveError(saved.SaveBestEffort(func(s *storedInstanceMode) { s.ChosenBy = chosenBy }))
	}
}

// informList names an Inform's parameters as InstanceMode says.
func (c *Client) informList(ctx context.Context, params []datamodel.Param) []soap.ParameterValue {
	// No alias is worth holding up an Inform for a slow command.
	model := c.model.WithWait(datamodel.Wait{Length: datamodel.BriefWait})
	naming := model.Naming(ctx, []string{""}, c.server.Addressing().ByAlias)
	list := make([]soap.ParameterValue, len(params))
	for i := range params {
		list[i] = rpc.Value(naming, &params[i])
	}
	return rpc.RenameValues(naming, list)
}
