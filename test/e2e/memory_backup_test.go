package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// worstBackup is the members of a backup that is built to cost the agent memory.
type worstBackup struct {
	name, members string
	// want is in the fault. It is empty for a backup that is restored.
	want string
}

func worstBackups() []worstBackup {
	const room, entries = 2*datamodel.MaxStored - 1000, 26_000
	fill := strings.Repeat
	member := func(name string, count int, entry string) string {
		return `"` + name + `": {` + strings.Join(numbered(count, entry), ",") + "}"
	}
	const code = "Device.DeviceInfo.ProvisioningCode"
	rows := "[" + strings.Join(numbered(1000, "#"), ",") + "]"
	notes := `"rows": {"` + noteTable + `": ` + rows + "}, "
	return []worstBackup{
		{"one value of the most bytes", member("values", 1, `"`+code+`": "`+fill("a", room)+`"`), "length"},
		{"one value that is not UTF-8", member("values", 1, `"`+code+`": "`+fill("\xff", room)+`"`), "UTF-8"},
		{"one name of the most bytes", member("values", 1, `"`+fill("a.", room/2)+`": ""`), "nothing was restored"},
		{"the most unknown names", member("values", entries, `"Device.#`+fill(".a", 30)+`": ""`), "no such"},
		{"the most wildcards", member("live_values", entries, `"Device.Services.STBService.*.#`+fill(".*", 20)+`": ""`), ""},
		{"the most attributes", member("attributes", entries, `"Device.#`+fill(".a", 20)+`": {"notification": 1}`), ""},
		{"the most unknown tables", member("rows", entries/2, `"Device.#`+fill(".a", 60)+`.": [1]`), "nothing was restored"},
		{"the most rows", strings.Replace(member("rows", 50, `"`+noteTable+`#.Line.": `+rows), "{", `{"`+noteTable+`": `+rows+",", 1), "at most"},
		{"the most aliases", member("aliases", 1, `"Device.DeviceInfo.VendorConfigFile.": [`+fill("{},", entries)+"{}]"), "nothing was restored"},
		{"the largest state", notes + member("values", 1000, `"`+noteTable+`#.Text": "`+fill("a", 500)+`"`), ""},
		{"twice the largest state", notes + member("values", 1000, `"`+noteTable+`#.Text": "`+fill(">", 2000)+`"`), "at most"},
		{"too many entries", member("values", room/14, `"#": ""`), "more than"},
		{"too deep", `"values": ` + fill("[", room), "depth"},
	}
}

func TestPeakMemoryUnderWorstBackups(t *testing.T) {
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		for _, backup := range worstBackups() {
			testPeak(t, backup.name, func(t *testing.T) *box {
				const header = `{"format": "stbagent backup 1", "oui": "00AB12", "product_class": "Box", "root": "Device:2", `
				files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					_, _ = io.WriteString(w, header+backup.members+"}")
				}))
				defer files.Close()
				acs, url := startACS(t)
				acs.Queue(&soap.Download{FileType: transfer.VendorConfigFile, URL: files.URL})
				b := newAgent(t, url)
				// An unsigned backup changes no value that has a hook.
				b.configure(url, strings.Replace(roomyVendor, `, apply: ["true"]`, "", 1), "platform: {kind: sim}")
				writeFile(t, b.path("printed"), "")
				b.start()
				acs.Next(t)
				fault := acs.Next(t).Requests[0].(*soap.TransferComplete).FaultString
				if !strings.Contains(fault, backup.want) || backup.want == "" && fault != "" {
					t.Errorf("expected %q in: %s", backup.want, fault)
				}
				return b
			})
		}
	})
}
