package softwaremodules

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/redact"
)

const (
	objectPath       = datamodel.RootPath + "SoftwareModules."
	unitTable        = objectPath + "DeploymentUnit."
	environmentTable = objectPath + "ExecEnv."
	// environmentPath is the one execution environment, which stands for the program.
	environmentPath = environmentTable + "1."
)

func enableSetting() datamodel.Setting[bool] {
	return datamodel.BoolSetting(environmentPath+"Enable", true)
}

// isEnvironment takes the row's number or its alias, with or without the final dot.
func (s *service) isEnvironment(ctx context.Context, path string) bool {
	// An alias of another table is not looked up. That of a unit would wait for mu, which the caller holds.
	if !strings.HasPrefix(path, environmentTable) {
		return false
	}
	return s.host.Model.WithNumbers(ctx, strings.TrimSuffix(path, ".")+".") == environmentPath
}

// Declare adds nothing to Device:1.2, which has no such object.
func (s *service) Declare(device *datamodel.Object) {
	if s.host.Root != objects.Device2 {
		return
	}
	device.Object("SoftwareModules", func(o *datamodel.Object) {
		datamodel.Rows(o, "ExecEnv", s.programNames, func(t datamodel.Table, _ int, name string) {
			t.Row(1, func(row *datamodel.Object) { s.declareEnvironment(row, name) })
		})
		units := func() ([]unit, error) { return s.read(o.Context()).units, nil }
		datamodel.Rows(o, "DeploymentUnit", units, func(t datamodel.Table, _ int, u unit) {
			t.Row(u.Number, func(row *datamodel.Object) { s.declareUnit(row, u) })
		})
		o.Uint("ExecutionUnitNumberOfEntries", 0) // The program starts and stops nothing.
	})
}

func (s *service) programNames() ([]string, error) {
	if !s.isConfigured() {
		return nil, nil
	}
	return []string{filepath.Base(s.host.Modules.Command[0])}, nil
}

func (s *service) declareEnvironment(row *datamodel.Object, name string) {
	row.Settings(nil, enableSetting())
	readStatus := func() (string, error) {
		switch {
		case !enableSetting().In(s.host.Model):
			return "Disabled", nil
		case s.read(row.Context()).failed:
			return "Error", nil
		}
		return "Up", nil
	}
	datamodel.Group(row, readStatus, func(status string) { row.String("Status", status) })
	row.Alias()
	row.Key("Name")
	row.String("Name", name)
	row.String("Type", "Linux")
	row.String("Vendor", "")
	row.String("Version", "")
	row.Reference("ActiveExecutionUnits", "")
}

func (s *service) declareUnit(row *datamodel.Object, u unit) {
	row.FunctionalKey("UUID", "Version", "ExecutionEnvRef")
	row.String("UUID", u.uuid())
	row.String("DUID", u.ID)
	row.Alias()
	row.String("Name", u.Name)
	row.String("Status", s.statusOf(u))
	row.Bool("Resolved", true)
	row.String("URL", redact.URL(u.Source.URL))
	row.String("Vendor", "")
	row.String("Version", u.shownVersion())
	row.Reference("ExecutionUnitList", "")
	row.Reference("ExecutionEnvRef", strings.TrimSuffix(environmentPath, ".")) // A reference has no final dot (TR-106 3.2.3).
}

func (s *service) statusOf(u unit) string {
	o, _ := s.current()
	switch {
	case len(o.Steps) == 0, !slices.ContainsFunc(o.Steps[0].Targets, func(target unit) bool { return target.Number == u.Number }):
		return "Installed"
	case o.Steps[0].Action == deployment.Update:
		return "Updating"
	}
	return "Uninstalling"
}
