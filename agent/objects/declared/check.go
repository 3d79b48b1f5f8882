package declared

import (
	"context"
	"fmt"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

func (v *Vendor) checkInformParameters(ctx context.Context, model *datamodel.Model) error {
	found := external.FindParams(ctx, model, v.config.InformParameters)
	for i, path := range v.config.InformParameters {
		switch _, exists := found[path]; {
		case exists:
		case v.isSourced(path): // Only its command could tell whether the row exists.
		case len(external.Find(ctx, model, path+".")) > 0:
			return fmt.Errorf("inform_parameters[%d]: %s is an object; expected one parameter", i, path)
		case datamodel.Path(path).Generic() != path:
			v.env.Log.Warn("Inform parameter does not exist at present", "parameter", path)
		default:
			return fmt.Errorf("inform_parameters[%d]: %s: no such parameter", i, path)
		}
	}
	return nil
}
