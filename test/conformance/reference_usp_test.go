package conformance_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/test/conformance"
)

// uspSections say how a controller's tree differs from the one that the ACS sees in Device:2.
func uspSections(t *testing.T, a *agent.Agent) string {
	t.Helper()
	ofACS := namesOf(t, a, datamodel.CWMP)
	added := map[string]entry{}
	var operations []datamodel.Node
	for _, node := range schemaOf(t, a, datamodel.USP) {
		switch {
		case node.Kind == datamodel.CommandKind, node.Kind == datamodel.EventKind:
			operations = append(operations, node)
		case node.Kind == datamodel.ParamKind && !ofACS[node.Path]:
			e := entry{spec: node.Spec}
			if node.Writable {
				e.write = "yes"
			}
			added[withoutOUI(node.Path)] = e
		}
	}
	return section("For USP alone", added, false) + operationsSection(operations) + notInUSPSection(ofACS, namesOf(t, a, datamodel.USP))
}

func operationsSection(nodes []datamodel.Node) string {
	slices.SortFunc(nodes, func(a, b datamodel.Node) int { return strings.Compare(a.Path, b.Path) })
	var text strings.Builder
	text.WriteString("\n## USP's commands and events\n\nAn input in bold is mandatory. An event's arguments are under Outputs.\n\n")
	text.WriteString("| Name | Kind | Inputs | Outputs |\n|---|---|---|---|\n")
	for _, node := range nodes {
		kind := "event"
		if node.Kind == datamodel.CommandKind {
			kind = map[bool]string{false: "synchronous", true: "asynchronous"}[node.Command.Async]
		}
		inputs, outputs := conformance.ArgumentsOf(node)
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s |\n", withoutOUI(node.Path), kind, listArguments(inputs), listArguments(outputs))
	}
	return text.String()
}

func listArguments(arguments []datamodel.Definition) string {
	names := make([]string, len(arguments))
	for i, argument := range arguments {
		names[i] = "`" + withoutOUI(argument.Path) + "`"
		if argument.Mandatory {
			names[i] = "**" + names[i] + "**"
		}
	}
	return strings.Join(names, ", ")
}

// notInUSPSection names an object for all that is in it.
func notInUSPSection(ofACS, ofController map[string]bool) string {
	var text strings.Builder
	text.WriteString("\n## For CWMP alone\n\nA USP controller sees all of Device:2 and STBService but these.\n\n")
	for _, path := range slices.Sorted(maps.Keys(ofACS)) {
		if parent, _ := datamodel.Path(path).Split(); !ofController[path] && ofController[parent] {
			fmt.Fprintf(&text, "- `%s`\n", withoutOUI(path))
		}
	}
	return text.String()
}
