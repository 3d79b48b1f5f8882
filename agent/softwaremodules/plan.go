package softwaremodules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/deployment"
)

// step is one run of the program.
type step struct {
	Action deployment.Action `json:"action"`
	// UUID is the operation's, or empty.
	UUID   string            `json:"uuid,omitempty"`
	Source deployment.Source `json:"source,omitzero"`
	// Targets are the unit to update, or the versions to uninstall.
	Targets []unit `json:"targets,omitempty"`
}

// failed returns the step's results if it has changed nothing.
func (t step) failed(failure deployment.Error) (results []deployment.Result) {
	for _, target := range t.Targets {
		results = append(results, target.result(deployment.Installed, failure))
	}
	if results == nil {
		results = []deployment.Result{{UUID: t.UUID, State: deployment.Failed, Failure: failure}}
	}
	return results
}

// plan turns an operation into its steps, or else into the results that refuse it.
func (s *service) plan(ctx context.Context, operation deployment.Operation) ([]step, []deployment.Result) {
	whole := step{Action: operation.Action, Source: operation.Source}
	if !isUUID(operation.UUID) && (operation.UUID != "" || operation.Action == deployment.Uninstall) {
		return nil, whole.failed(deployment.Errorf(deployment.InvalidUUID, "%.64q is not a UUID", operation.UUID))
	}
	whole.UUID = strings.ToLower(operation.UUID)
	if !s.isConfigured() {
		return nil, whole.failed(errNoProgram())
	}
	if operation.Environment != "" && !s.isEnvironment(ctx, operation.Environment) {
		cause := deployment.UnknownEnvironment
		if operation.Action == deployment.Uninstall {
			cause = deployment.UnknownUnit // TR-069 VI.5.1.3
		}
		return nil, whole.failed(deployment.Errorf(cause, "the only execution environment is %s", environmentPath))
	}
	if err := s.refresh(ctx); err != nil {
		return nil, whole.failed(deployment.Errorf(deployment.Denied, "the installed units cannot be listed: %v", err))
	}

	var failure deployment.Error
	switch known := &s.saved.Get().Inventory; operation.Action {
	case deployment.Update:
		whole.Targets, failure = known.toUpdate(whole.UUID, operation.Version, operation.Source.URL)
	case deployment.Uninstall:
		whole.Targets, failure = known.toUninstall(whole.UUID, operation.Version)
	}
	switch {
	case failure.Cause != "":
		return nil, whole.failed(failure)
	case operation.Action != deployment.Update:
		return []step{whole}, nil
	}
	var steps []step
	for _, target := range whole.Targets {
		source := operation.Source
		if source.URL == "" {
			source = cmp.Or(deployment.Source{Username: source.Username, Password: source.Password}, target.Source)
			source.URL = target.Source.URL
		}
		steps = append(steps, step{Action: deployment.Update, Source: source, Targets: []unit{target}})
	}
	return steps, nil
}

// hasVersion takes an empty version for any, and also the cut one that the table shows.
func (u unit) hasVersion(version string) bool {
	return version == "" || version == u.Version || version == u.shownVersion()
}

// toUpdate follows the four cases below TR-069 Table 72.
func (v *inventory) toUpdate(uuid, version, url string) ([]unit, deployment.Error) {
	if uuid == "" && url == "" {
		if version != "" {
			return nil, deployment.Errorf(deployment.InvalidArguments, "an update of all units takes no version")
		}
		targets := v.find(func(u unit) bool { return u.Source.URL != "" })
		if len(targets) == 0 {
			return nil, deployment.Errorf(deployment.UnknownUnit, "no unit was installed from a URL")
		}
		return targets, deployment.Error{}
	}
	targets := v.find(func(u unit) bool {
		return u.hasVersion(version) && (u.uuid() == uuid || uuid == "" && u.Source.URL == url)
	})
	switch {
	case len(targets) == 0:
		return nil, errUnknownUnit()
	case slices.ContainsFunc(targets[1:], func(u unit) bool { return u.ID == targets[0].ID }):
		return targets, deployment.Errorf(deployment.VersionNeeded, "several versions of the unit are installed, and the update names none")
	case url == "" && targets[0].Source.URL == "":
		return targets, deployment.Errorf(deployment.InvalidArguments, "the unit was not installed from a URL, so the update needs one")
	}
	return targets, deployment.Error{}
}

func (v *inventory) toUninstall(uuid, version string) ([]unit, deployment.Error) {
	targets := v.find(func(u unit) bool { return u.uuid() == uuid && u.hasVersion(version) })
	switch {
	case len(targets) == 0:
		return nil, errUnknownUnit()
	case len(targets) < len(v.versionsOf(targets[0].ID)):
		return targets, deployment.Errorf(deployment.Denied, "the box can uninstall only all versions of a unit at once")
	}
	return targets, deployment.Error{}
}

func errUnknownUnit() deployment.Error {
	return deployment.Errorf(deployment.UnknownUnit, "no such unit is installed")
}
