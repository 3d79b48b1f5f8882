package e2e

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

const (
	printedTable = printed + "Row."
	allLines     = noteTable + "*.Line.*."
	// uspRoom is what a record leaves for the paths and values of its message.
	uspRoom = 250_000
	// mostUSPPaths is the most paths that one request may have.
	mostUSPPaths = 5000
)

// worstRequest is a USP request that is built to cost the agent memory.
type worstRequest struct {
	name    string
	request wire.Body
	// printed and state are as for a worstInput.
	printed, state string
	// want is the Error's code, or else the first of a Get's results. It is zero for success.
	want wire.Code
}

func getAll(paths ...string) *wire.Get { return &wire.Get{Paths: paths} }

func repeated(count int, path string) []string { return slices.Repeat([]string{path}, count) }

func oneSetting(path, name, value string) []wire.ObjectSettings {
	return []wire.ObjectSettings{{Path: path, Settings: []wire.Setting{{Param: name, Value: value}}}}
}

func worstReads() []worstRequest {
	fill := strings.Repeat
	const tooMuch, everyRow = wire.ResourcesExceeded, printedTable + `[Text!=""].`
	most := printedRows(25_000, fill("a", 67))
	longest := printedRows(31, fill("a,", 32<<10))
	// Each row refers to itself.
	referring := printedRows(25_000, printedTable+"#")
	supported := func(count int, path string) wire.Body {
		return &wire.GetSupportedDM{Paths: repeated(count, path), ReturnCommands: true, ReturnEvents: true, ReturnUniqueKeySets: true}
	}
	return []worstRequest{
		{name: "the largest tree", printed: most, request: getAll("Device.")},
		{name: "the largest tree many times", printed: most, request: getAll(repeated(mostUSPPaths, "Device.")...), want: tooMuch},
		{name: "lists searched many times", printed: longest, request: getAll(repeated(4000, printedTable+`[Text~="b"&&Text!=""].`)...)},
		{name: "the largest response of long values", printed: printedRows(26, fill("a", 64<<10)), request: getAll(repeated(3, printed)...)},
		{name: "the largest response of short values", printed: printedRows(5000, ""), request: getAll(repeated(8, printed)...)},
		{name: "the longest values many times", printed: longest, request: getAll(repeated(100, printed)...), want: tooMuch},
		{name: "many paths above the largest table", printed: printedRows(25_000, "a"),
			request: &wire.Get{Paths: append(repeated(mostUSPPaths-1, printed), printedTable), MaxDepth: 1}},
		{name: "too many paths", request: getAll(repeated(uspRoom/2, "")...), want: tooMuch},
		{name: "deep paths", request: getAll(numbered(uspRoom/75, "Device.#"+fill(".a", 30))...), want: wire.InvalidPath},
		{name: "the most comparisons", printed: printedRows(10, "a"),
			request: getAll(numbered(uspRoom/220, printedTable+"["+fill(`Text+.a#>1&&`, 8)+fill(`Text==""&&`, 7)+`Text==""].`)...)},
		{name: "a search of the largest table", printed: referring, request: getAll(printedTable + `[Text=="` + printedTable + `7"].`)},
		{name: "the most matches", printed: printedRows(7000, fill("a", 270)), request: getAll(everyRow + "Text")},
		{name: "too many matches", printed: most, request: getAll(everyRow + "Text"), want: tooMuch},
		{name: "a long name after each reference", printed: referring, request: getAll(printedTable + "*.Text+." + fill("a", 1900)), want: tooMuch},
		{name: "a deep path after each reference", printed: referring, request: getAll(printedTable + "*.Text+." + fill("a.", 26)), want: tooMuch},
		{name: "deep references", printed: referring, request: getAll(printedTable + "*." + fill("Text+.", 8)), want: tooMuch},
		{name: "many references in expressions", printed: printedRows(5000, printedTable+"#"),
			request: getAll(numbered(3000, printedTable+`[Text+.a#=="a"].`)...), want: tooMuch},
		{name: "the rows of the largest table", printed: most, request: &wire.GetInstances{Paths: []string{printedTable}}},
		{name: "the most rows many times", state: mostRows(), request: &wire.GetInstances{Paths: repeated(100, noteTable)}, want: tooMuch},
		{name: "the objects of the schema many times", request: supported(mostUSPPaths, "Device."), want: tooMuch},
		{name: "a command many times", request: supported(mostUSPPaths, "Device.IP.Diagnostics.DownloadDiagnostics()"), want: tooMuch},
	}
}

func worstWrites() []worstRequest {
	fill := strings.Repeat
	const tooMuch, oneTable = wire.ResourcesExceeded, noteTable + "1.Line.*."
	const dnsServers = "Device.DNS.Client.Server.*."
	writes := []worstRequest{
		{name: "the most values", request: &wire.Set{Objects: oneSetting(allLines, "Text", fill("a", 400))}, want: tooMuch},
		{name: "the most unknown names", request: &wire.Set{Objects: oneSetting(allLines, fill("a", 200), "")}},
		{name: "the most settings", request: &wire.Set{Objects: []wire.ObjectSettings{{Path: noteTable + "1.", Settings: unknownSettings(9999)}}}},
		{name: "a long name in each row", request: &wire.Set{Objects: oneSetting(oneTable, fill("a", uspRoom), "")}, want: tooMuch},
		{name: "a long value in each row", request: &wire.Set{Objects: oneSetting(oneTable, "Text", fill("a", uspRoom))}, want: tooMuch},
		{name: "the most references", want: tooMuch,
			request: &wire.Set{Objects: oneSetting(dnsServers, "Interface", strings.Join(numbered(uspRoom/6, "#"), ","))}},
		{name: "the most new rows", request: &wire.Add{AllowPartial: true, Objects: slices.Repeat(oneSetting(noteTable+"*.Line.", "Text", "a"), 55)}, want: tooMuch},
		{name: "the most deleted rows", request: &wire.Delete{Paths: repeated(2, allLines)}},
	}
	for i := range writes {
		writes[i].state = mostRows()
	}
	return writes
}

func unknownSettings(count int) (settings []wire.Setting) {
	for _, name := range numbered(count, "a#.b.c.d.e") {
		settings = append(settings, wire.Setting{Param: name})
	}
	return settings
}

func TestPeakMemoryUnderWorstUSPRequests(t *testing.T) {
	needFeatures(t, "usp", "diagnostics")
	inputs := slices.Concat(worstReads(), worstWrites())
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		for _, input := range inputs {
			testPeak(t, input.name, func(t *testing.T) *box {
				acs, url := startACS(t)
				c := usptest.Start(t, (&net.ListenConfig{}).Listen, "127.0.0.1:0")
				b := newAgent(t, url)
				b.addToFile(onlyController(c))
				writeFile(t, b.path("printed"), input.printed)
				if input.state != "" {
					writeFile(t, b.path("state/state.json"), input.state)
				}
				b.start()
				acs.Next(t)
				// Garbage that piles up counts too.
				for range 3 {
					if code := codeOf(c.Try(t, input.request)); code != input.want {
						t.Fatalf("the answer has code %d, not %d", code, input.want)
					}
				}
				return b
			})
		}
	})
}

func codeOf(response wire.Body, refusal *wire.Error) wire.Code {
	if refusal != nil {
		return refusal.Code
	}
	if values, ok := response.(*wire.GetResp); ok {
		return values.Results[0].Code
	}
	return 0
}

func (b *box) addToFile(section string) {
	b.t.Helper()
	text, err := os.ReadFile(b.path("agent.yaml"))
	must(b.t, err)
	writeFile(b.t, b.path("agent.yaml"), string(text)+section+"\n")
}
