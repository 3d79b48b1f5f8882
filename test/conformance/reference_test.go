package conformance_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

const (
	referenceFile = "../../docs/parameters.md"
	updateCommand = "go test ./test/conformance -run Reference -update"
	servicePath   = "Device.Services."

	referenceHead = "# Parameter reference\n\n" +
		"Generated from the code by `" + updateCommand + "`; do not edit. It lists what the simulated box\n" +
		"shows with a row in every table. A real box lacks what its hardware and software do not supply, and has its vendor's\n" +
		"own parameters besides. [data-model.md](data-model.md) says where values come from;\n" +
		"the Broadband Forum's data models say what they mean. The last three sections say how [USP](usp.md)'s tree differs.\n\n" +
		"| Column | Meaning |\n|---|---|\n" +
		"| Write | `yes`: the ACS or a USP controller can set it. `claimed`: it can while the box's software has claimed it. Empty: read-only. |\n" +
		"| Publish | `yes`: the box's software can supply the value over the [control socket](box-software.md#the-control-socket). |\n" +
		"| Notes | The limits on what is written or published, and any rule for notification. A secret reads as empty. |\n"
)

// entry is one line of the reference.
type entry struct {
	spec           datamodel.Spec
	write, publish string
}

func TestTheParameterReferenceIsCurrent(t *testing.T) {
	inOwnNetwork(t, func() {
		device2, device1 := entriesOf(t, simulatedAgent(t, objects.Device2)), entriesOf(t, simulatedAgent(t, objects.Device1))
		want := referenceHead + section("Device:2", device2, false) + section("Device:1", device1, false) + section("STBService, in both roots", device2, true)
		want += uspSections(t, simulatedAgent(t, objects.Device2, withControllers(t)))
		if *update {
			if err := os.WriteFile(referenceFile, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(referenceFile); err != nil || string(got) != want {
			t.Errorf("docs/parameters.md is out of date (%v); run %s", err, updateCommand)
		}
	})
}

// entriesOf finds out by trial who can write and publish each parameter.
func entriesOf(t *testing.T, a *agent.Agent) map[string]entry {
	t.Helper()
	unclaimed := map[string]bool{}
	for _, p := range parametersOf(t, a.Model().For(datamodel.CWMP)) {
		unclaimed[p.Path] = p.Writable()
	}
	claimEverything(t, a)
	entries := map[string]entry{}
	for _, p := range parametersOf(t, a.Model().For(datamodel.CWMP)) {
		e := entry{spec: p.Spec}
		if unclaimed[p.Path] {
			e.write = "yes"
		} else if p.Writable() {
			e.write = "claimed"
		}
		if _, err := a.External().Publish(t.Context(), a.Model(), []datamodel.Change{{Path: p.Path, Value: p.Value}}); err == nil {
			e.publish = "yes"
		}
		entries[withoutOUI(datamodel.Path(p.Path).Generic())] = e
	}
	return entries
}

func withoutOUI(path string) string { return strings.ReplaceAll(path, oui, "<OUI>") }

func section(title string, entries map[string]entry, service bool) string {
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(entries)), func(path string) bool { return strings.HasPrefix(path, servicePath) != service })
	slices.SortFunc(paths, func(a, b string) int {
		parentA, _ := datamodel.Path(a).Split()
		parentB, _ := datamodel.Path(b).Split()
		return cmp.Or(cmp.Compare(parentA, parentB), cmp.Compare(a, b))
	})
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n%d parameters.\n", title, len(paths))
	previous := ""
	for _, path := range paths {
		parent, name := datamodel.Path(path).Split()
		if parent != previous {
			fmt.Fprintf(&text, "\n### `%s`\n\n| Parameter | Type | Write | Publish | Notes |\n|---|---|---|---|---|\n", parent)
			previous = parent
		}
		e := entries[path]
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s | %s |\n", name, e.spec.Type, e.write, e.publish, notesOn(e.spec))
	}
	return text.String()
}

func notesOn(s datamodel.Spec) string {
	var notes []string
	switch {
	case s.Range == nil:
	case s.Range.Max >= math.MaxInt32:
		notes = append(notes, fmt.Sprintf("at least %d", s.Range.Min))
	default:
		notes = append(notes, fmt.Sprintf("%d to %d", s.Range.Min, s.Range.Max))
	}
	if s.MaxLength > 0 {
		notes = append(notes, fmt.Sprintf("length up to %d", s.MaxLength))
	}
	if s.Enum != nil {
		notes = append(notes, "`"+strings.Join(s.Enum, "`, `")+"`")
	}
	if s.Secret {
		notes = append(notes, "secret")
	}
	if rule := map[datamodel.NotifyRule]string{
		datamodel.NotifyAlwaysActive:  "always actively notified",
		datamodel.NotifyDefaultActive: "actively notified by default",
		datamodel.NotifyNeverActive:   "no active notification",
	}[s.Notify]; rule != "" {
		notes = append(notes, rule)
	}
	return strings.Join(notes, "; ")
}
