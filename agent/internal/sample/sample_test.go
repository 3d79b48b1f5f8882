package sample

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// The first three are the examples of TR-069 N.3.2.1.
func TestAlternativeNames(t *testing.T) {
	const table = "Device.WiFi.AccessPoint."
	for path, want := range map[string]string{
		"*.AssociatedDevice.*.Stats.BytesSent":  "N.3.10",
		"3.AssociatedDevice.10.Stats.":          "N.BytesSent",
		"*.AssociatedDevice.*.Stats.":           "N.3.10.BytesSent",
		"3.AssociatedDevice.10.Stats.BytesSent": "N",
		"*.":                                    "N.3.AssociatedDevice.10.Stats.BytesSent",
	} {
		if got := (Reference{Path: table + path, Name: "N"}).nameOf(table + "3.AssociatedDevice.10.Stats.BytesSent"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestCollectExcludesDeduplicatesAndStopsAtTheLimit(t *testing.T) {
	model := datamodel.New(state.InMemory(), func(o *datamodel.Object) {
		o.Int("A", 1)
		o.Int("B", 2)
		o.Int("C", 3)
		o.Value("D", datamodel.Spec{Secret: true}, "secret")
	})
	references := []Reference{{Path: "Device.C"}, {Path: "Device."}, {Path: "Device.B", Exclude: true}, {Path: "Device.Absent"}}
	all := Collect(t.Context(), model, references, 1000)
	if got := string(AppendFlat(nil, all.Values)); got != `{"Device.C":3,"Device.A":1}` || all.Truncated {
		t.Errorf("got %s, truncated %v", got, all.Truncated)
	}
	if some := Collect(t.Context(), model, references, all.Size-1); len(some.Values) != 1 || !some.Truncated {
		t.Errorf("got %+v", some)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for field, want := range map[string]string{
		"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "+A1": "'+A1", "-2+f()+3": "'-2+f()+3", "\t=1": "'\t=1", "'a": "''a", `=f("a")`: `"'=f(""a"")"`,
		"-52": "-52", "+01:00": "+01:00", "-52,-60": `"-52,-60"`, "a=b": "a=b",
	} {
		if got := string(CSV{",", "\r\n", `"`}.AppendRow(nil, field)); got != want+"\r\n" {
			t.Errorf("%q became %q, want %q", field, got, want)
		}
	}
}

// FuzzEncodings reads what was written with the standard library.
func FuzzEncodings(f *testing.F) {
	f.Add("A A.B A.B.C A-.D B.1.x B.10.x B.2.x . .. a.", "=1,\"2\"\n")
	f.Add("x", "")
	f.Fuzz(func(t *testing.T, list, text string) {
		if !utf8.ValidString(list) || !utf8.ValidString(text) || len(list) > 2000 {
			return
		}
		names := slices.Compact(slices.Sorted(strings.FieldsSeq(list)))
		var values []Value
		for _, name := range names {
			values = append(values, Value{Name: name, Text: text})
		}
		for _, encoded := range [][]byte{AppendFlat(nil, values), AppendNested(nil, values)} {
			var tree map[string]any
			if err := json.Unmarshal(encoded, &tree); err != nil {
				t.Fatalf("%v: %s", err, encoded)
			}
			var found []string
			var walk func(string, map[string]any)
			walk = func(prefix string, object map[string]any) {
				for key, member := range object {
					if child, ok := member.(map[string]any); ok {
						walk(prefix+key+".", child)
					} else if member == text {
						found = append(found, prefix+key)
					}
				}
			}
			walk("", tree)
			if slices.Sort(found); !slices.Equal(found, names) {
				t.Fatalf("%q became %s", names, encoded)
			}
		}

		fields := append([]string{strings.ReplaceAll(text, "\r", "")}, names...) // encoding/csv drops a CR before an LF.
		row := CSV{",", "\r\n", `"`}.AppendRow(nil, fields...)
		rows, err := csv.NewReader(strings.NewReader(string(row))).ReadAll()
		if err != nil || len(rows) != 1 || !slices.EqualFunc(rows[0], fields, func(got, want string) bool {
			return !strings.HasPrefix(got, "=") && strings.TrimPrefix(got, "'") == want
		}) {
			t.Fatalf("%q became %q: %v", fields, rows, err)
		}
	})
}
