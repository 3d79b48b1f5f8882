package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/stbagent/stbagent/"

// pkg is a package of this module. Paths inside the module lack its name.
type pkg struct {
	path string
	// imports are direct, and deps include the indirect ones.
	imports, deps []string
}

func list(t *testing.T, tags, pattern string) (packages []pkg) {
	t.Helper()
	command := exec.Command("go", "list", "-tags="+tags, "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, module+pattern)
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "./")) {
		fields := strings.Split(line, ";")
		packages = append(packages, pkg{fields[0], strings.Fields(fields[1]), strings.Fields(fields[2])})
	}
	return packages
}

// isIn reports whether path is one of the folders, or lies below one.
func isIn(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func features() []string {
	return []string{"./agent/bulkdata", "./agent/diagnostics", "./agent/mqttstatus", "./agent/xmpp", "./agent/softwaremodules", "./agent/usp"}
}

// layer ranks a package of this module. It may import its own rank and those after it.
func layer(path string) int {
	const agentItself = "the package agent"
	if path == "./agent" {
		path = agentItself
	}
	layers := [][]string{
		{"./test", "./scripts"}, {"./cmd"}, {"./lab"}, {"./configs"}, {agentItself}, {"./agent/cwmp"}, {"./agent"},
		{"./cwmpclient"}, {"./internal", "./platform"}, {"./jitter"},
	}
	return slices.IndexFunc(layers, func(folders []string) bool { return isIn(path, folders...) })
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range list(t, "", "...") {
		if layer(p.path) < 0 {
			t.Errorf("%s is outside the layout", p.path)
		}
		for _, imported := range p.imports {
			if isIn(imported, ".") && layer(imported) < layer(p.path) {
				t.Errorf("%s must not import %s", p.path, imported)
			}
		}
	}
}

func TestEachNamedLibraryHasOneUser(t *testing.T) {
	packages := list(t, "", "...")
	for library, want := range map[string]string{
		"github.com/beevik/etree": "./cwmpclient/soap", "github.com/spf13/viper": "./configs", "go.bug.st/serial": "./platform/uart",
	} {
		for _, p := range packages {
			if uses := slices.Contains(p.imports, library); uses != (p.path == want) {
				t.Errorf("%s imports %s: %v; its one user is %s", p.path, library, uses, want)
			}
		}
	}
}

func TestServicesKnowNoProtocol(t *testing.T) {
	for _, p := range list(t, "", "agent/...") {
		if p.path == "./agent" || isIn(p.path, "./agent/cwmp") {
			continue
		}
		for _, dependency := range p.deps {
			if isIn(dependency, "./cwmpclient", "./agent/cwmp") {
				t.Errorf("%s depends on %s", p.path, dependency)
			}
		}
	}
}

func TestOnlyProgramsImportFeatures(t *testing.T) {
	for _, p := range list(t, "", "...") {
		for _, imported := range p.imports {
			for _, feature := range features() {
				if isIn(imported, feature) && !isIn(p.path, "./cmd", "./lab", "./test", feature) {
					t.Errorf("%s must not import the feature %s", p.path, imported)
				}
			}
		}
	}
}

func TestEachTagLeavesItsFeatureOut(t *testing.T) {
	full := list(t, "", "cmd/stbagent")[0]
	for tag, gone := range map[string][]string{
		"omit_bulkdata":    {"./agent/bulkdata"},
		"omit_diagnostics": {"./agent/diagnostics"},
		"omit_modules":     {"./agent/softwaremodules"},
		"omit_mqttstatus":  {"./agent/mqttstatus"},
		"omit_usp":         {"./agent/usp"},
		"omit_xmpp":        {"./agent/xmpp", "mellium.im/sasl"},
		"omit_simulator":   {"./platform/sim"},
	} {
		reduced := list(t, tag, "cmd/stbagent")[0]
		for _, path := range gone {
			if !slices.Contains(full.deps, path) || slices.Contains(reduced.deps, path) {
				t.Errorf("%s must be in the full build, and not in one with %s", path, tag)
			}
		}
	}
}

func TestUSPAndMQTTComeOnlyWithTheirFeatures(t *testing.T) {
	for tags, gone := range map[string][]string{
		"omit_usp":                 {"./agent/usp", "./internal/usp"},
		"omit_usp,omit_mqttstatus": {"./internal/mqtt", "github.com/eclipse/paho.golang"},
	} {
		for _, dependency := range list(t, tags, "cmd/stbagent")[0].deps {
			if isIn(dependency, gone...) {
				t.Errorf("a build with %s depends on %s", tags, dependency)
			}
		}
	}
}

func TestOnlyUSPKnowsItsMessages(t *testing.T) {
	for _, p := range list(t, "", "agent/...") {
		for _, dependency := range p.deps {
			if isIn(dependency, "./internal/usp") && !isIn(p.path, "./agent/usp") {
				t.Errorf("%s depends on %s", p.path, dependency)
			}
		}
	}
}

func TestNothingOfTheLabOrTheTestsReachesTheAgent(t *testing.T) {
	for _, dependency := range list(t, "", "cmd/stbagent")[0].deps {
		if isIn(dependency, "./lab", "./test", "./internal/testkit", "modernc.org", "database/sql", "testing") {
			t.Errorf("the agent depends on %s", dependency)
		}
	}
}

// lab/acstest and lab/usptest are the exceptions: programs that embed the agent test against them.
func TestLabHoldsOnlyPartsOfStblab(t *testing.T) {
	stblab := list(t, "", "cmd/stblab")[0]
	for _, p := range list(t, "", "lab/...") {
		if !slices.Contains(stblab.deps, p.path) && !isIn(p.path, "./lab/acstest", "./lab/usptest") {
			t.Errorf("stblab does not use %s", p.path)
		}
	}
}
