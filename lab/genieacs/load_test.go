package genieacs

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// load runs Load against an NBI that answers a query of each collection with
// the given records. It returns what was put, by path.
func load(t *testing.T, config Config, collections map[string]string) (map[string]string, error) {
	stored := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, "["+collections[strings.Trim(r.URL.Path, "/")]+"]")
			return
		}
		body, _ := io.ReadAll(r.Body)
		stored[r.URL.EscapedPath()] = string(body)
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	return stored, Load(t.Context(), address, config, func(string) {})
}

func TestLoadChangesNothingThatCouldHarmABox(t *testing.T) {
	const loaded = `{"configurations": [{"args": ["another key's ID", true]}]}`
	rollout := Rollout{File: "2.img", From: []string{"1"}}
	for _, test := range []struct {
		want, key   string
		config      Config
		collections map[string]string
	}{
		{want: "add this to cwmp.auth", config: Config{OwnLogins: true}},
		{want: "add this to cwmp.auth", config: Config{OwnLogins: true}, collections: map[string]string{"config": `{"value": "AUTH('a', 'b')"}`}},
		{want: "upload it first", config: Config{Rollout: rollout}},
		{want: "upload it first", config: Config{Rollout: rollout}, collections: map[string]string{"files": `{"metadata": {"fileType": "2 Web Content"}}`}},
		{want: "versions to upgrade from", config: Config{Rollout: Rollout{File: "2.img"}}},
		{want: "needs BootMaxMs", config: Config{Windows: []Window{{"BootMinMs", 2}}}},
		{want: "must not exceed", config: Config{Windows: []Window{{"BootMinMs", 2}, {"BootMaxMs", 1}}}},
		{want: "no such file", collections: map[string]string{"presets": loaded}},
		{want: "restore that one", key: "new", collections: map[string]string{"presets": loaded}},
		{want: "is empty", key: "\n"},
	} {
		config := test.config
		config.OUI, config.ExtDir = "00AB12", t.TempDir()
		if test.key != "" {
			if err := os.WriteFile(filepath.Join(config.ExtDir, "stbagent.key"), []byte(test.key), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		before, _ := os.ReadDir(config.ExtDir)
		stored, err := load(t, config, test.collections)
		after, _ := os.ReadDir(config.ExtDir)
		if err == nil || !strings.Contains(err.Error(), test.want) || len(stored) > 0 || len(after) != len(before) {
			t.Errorf("want %q; got %v, %d records and the files %v", test.want, err, len(stored), after)
		}
	}
}

func TestTheKeyIsPrivateAndOutlastsAnEditor(t *testing.T) {
	folder := t.TempDir()
	keyFile := filepath.Join(folder, "stbagent.key")
	id, err := installExtension(folder, "")
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(keyFile); info.Mode().Perm() != 0o600 {
		t.Errorf("the key has mode %v", info.Mode())
	}
	key, _ := os.ReadFile(keyFile)
	if err := os.WriteFile(keyFile, []byte("\ufeff"+strings.TrimSpace(string(key))+" \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := installExtension(folder, id); err != nil {
		t.Error(err)
	}
	if other, _ := installExtension(t.TempDir(), ""); other == id {
		t.Error("two installations have one key")
	}
}

func TestAProductClassStaysText(t *testing.T) {
	stored, err := load(t, Config{OUI: "00AB12", ProductClass: "a/b.c' OR '1", ExtDir: t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got preset
	err = json.Unmarshal([]byte(stored["/presets/stbagent-00AB12-a%2Fb%2Ec%27%20OR%20%271-detect"]), &got)
	if err != nil || !strings.HasSuffix(got.Precondition, `DeviceID.ProductClass = 'a/b.c'' OR ''1'`) {
		t.Errorf("%v: %+v", err, got)
	}
}
