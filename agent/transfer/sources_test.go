package transfer_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/test/conformance"
)

func declared(t *testing.T, root objects.Root, files transfer.UploadConfig, logs ...transfer.Source) (*datamodel.Model, map[string]string) {
	t.Helper()
	store := state.InMemory()
	service := transfer.New(transfer.Config{Upload: files}, transfer.Deps{Store: store, Logs: logs, Log: slog.Default()})
	tree, values := datamodel.New(store, service.Declare(root)), map[string]string{}
	err := tree.Get(t.Context(), []string{"Device.DeviceInfo.VendorLogFile.", "Device.DeviceInfo."}, func(p *datamodel.Param) {
		values[strings.TrimPrefix(p.Path, "Device.DeviceInfo.")] = p.Value
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree, values
}

func TestFileTables(t *testing.T) {
	if _, values := declared(t, objects.Device2, transfer.UploadConfig{}); len(values) != 2 || values["VendorLogFileNumberOfEntries"] != "0" {
		t.Errorf("without sources: %v", values)
	}

	name := strings.Repeat("n", 70)
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, time.Time{}, time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)); err != nil {
		t.Fatal(err)
	}
	files := transfer.UploadConfig{ConfigFiles: []string{path}, LogFiles: []string{"/no/such/log"}}
	if _, values := declared(t, objects.Device1, files); values["VendorConfigFile.1.UseForBackupRestore"] != "" {
		t.Error("Device:1 has no UseForBackupRestore")
	}
	tree, values := declared(t, objects.Device2, files, transfer.Source{Name: "agent", MaximumSize: 4096})
	for parameter, want := range map[string]string{
		"VendorLogFileNumberOfEntries": "2",
		"VendorLogFile.1.Name":         "agent",
		"VendorLogFile.1.MaximumSize":  "4096",
		"VendorLogFile.1.Persistent":   "false",
		"VendorLogFile.2.Name":         "/no/such/log",
		"VendorConfigFile.1.Name":      name[:64],
		"VendorConfigFile.1.Date":      "2026-03-04T05:06:07Z",
	} {
		if values[parameter] != want {
			t.Errorf("%s is %q, want %q", parameter, values[parameter], want)
		}
	}
	conformance.Load(t, conformance.Device2).ExpectMatch(t, tree)
}
