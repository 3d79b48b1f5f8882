package backup

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

func tableModel() *datamodel.Model {
	return datamodel.New(state.InMemory(), func(device *datamodel.Object) {
		device.StoredTable("T", datamodel.TableSpec{MaxRows: 1000}, func(row *datamodel.Object, _ uint32) {
			for column := 'A'; column <= 'F'; column++ {
				row.Setting(string(column), datamodel.Spec{}, "", nil)
			}
		})
	})
}

// Short names with attributes take the most room in a file for their room in the state.
func TestBackupOfAFullModelCanBeRestored(t *testing.T) {
	full := datamodel.Contents{Values: map[string]string{}, Rows: map[string][]uint32{}, Attributes: map[string]datamodel.Attributes{}}
	for row := uint32(1); row <= 1000; row++ {
		full.Rows["Device.T."] = append(full.Rows["Device.T."], row)
		for column := 'A'; column <= 'F'; column++ {
			path := fmt.Sprintf("Device.T.%d.%c", row, column)
			full.Values[path] = "x"
			full.Attributes[path] = datamodel.Attributes{Notification: new(datamodel.Active), OperatorOnly: true}
		}
	}
	product := Product{OUI: "00AB12", ProductClass: "Box", Root: "Device:2"}
	text, err := file{header{Format: formatName, Product: product}, full}.encode()
	if err != nil || len(text) > maxSize {
		t.Fatalf("%d bytes, %v", len(text), err)
	}
	wanted, err := decode(text, product)
	model := tableModel()
	if err == nil {
		_, err = model.Import(t.Context(), wanted, datamodel.ImportScope{Trusted: true})
	}
	restored := model.Export(t.Context())
	restored.LiveValues = nil
	if err != nil || !reflect.DeepEqual(restored, full) {
		t.Errorf("the contents differ: %v", err)
	}
}

func TestBackupWithTooManyEntriesIsRefused(t *testing.T) {
	for _, member := range []string{
		`"values": {` + strings.Repeat(`"a": "", `, maxEntries) + `"a": ""}`,
		`"attributes": {` + strings.Repeat(`"a": {}, `, maxEntries) + `"a": {}}`,
		`"aliases": {"a": [` + strings.Repeat("{}, ", maxEntries) + `{}]}`,
		`"rows": {"a": [` + strings.Repeat("1, ", 2*maxEntries) + `1]}`,
	} {
		_, err := decode([]byte(`{"format": "stbagent backup 1", `+member+`}`), Product{})
		if err == nil || !strings.Contains(err.Error(), "more than 26214") {
			t.Errorf("%.20s: got %v", member, err)
		}
	}
}

func TestBackupThatIsCutAnywhereIsRefused(t *testing.T) {
	product := Product{OUI: "00AB12", ProductClass: "Box", Root: "Device:2"}
	contents := datamodel.Contents{Values: map[string]string{"Device.T.1.A": "}"}, Rows: map[string][]uint32{"Device.T.": {1}}}
	text, _ := file{header{Format: formatName, Product: product}, contents}.encode()
	for length := range len(text) - len("\n") {
		if _, err := decode(text[:length], product); err == nil {
			t.Errorf("took %q", text[:length])
		}
	}
}

func TestBackupSavedAsLatin1IsRefused(t *testing.T) {
	_, err := decode([]byte(`{"format": "stbagent backup 1", "values": {"Device.Name": "K`+"\xfc"+`che"}}`), Product{})
	if err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
}
