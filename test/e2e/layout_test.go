package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/stbagent/stbagent/"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir = "../.."
	output, err := list.Output()
	must(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// layer ranks a package of this module; a lower one may import a higher.
func layer(path string) int {
	if path == "agent" {
		path = "agent itself"
	}
	top, _, _ := strings.Cut(path, "/")
	return slices.Index([]string{"test", "cmd", "lab", "configs", "agent itself", "agent", "cwmpclient", "internal", "platform", "jitter", "scripts"}, top)
}

func TestImportsPointDown(t *testing.T) {
	onlyUser := map[string]string{
		"github.com/beevik/etree": "cwmpclient/soap", "github.com/spf13/viper": "configs", "go.bug.st/serial": "platform/uart",
	}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		if layer(from) < 0 {
			t.Errorf("%s is outside the layout", from)
		}
		for _, path := range paths[1:] {
			to, own := strings.CutPrefix(path, module)
			if user, restricted := onlyUser[path]; restricted && from != user || own && layer(to) < layer(from) {
				t.Errorf("%s must not import %s", from, path)
			}
			if from == "agent/datamodel" && strings.HasPrefix(to, "cwmpclient") {
				t.Errorf("the data model must know no protocol, but imports %s", to)
			}
		}
	}
}

func TestNothingOfTheLabReachesTheAgent(t *testing.T) {
	for _, path := range goList(t, "-deps", "./cmd/stbagent") {
		for _, barred := range []string{module + "lab", "modernc.org/", "database/sql", "testing"} {
			if strings.HasPrefix(path, barred) {
				t.Errorf("the agent depends on %s", path)
			}
		}
	}
}
