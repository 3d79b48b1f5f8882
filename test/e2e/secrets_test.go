package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestSecretsStayOutOfWhatTheAgentPrints(t *testing.T) {
	const password, token = "halibut", "marlinspike"
	url := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Wrong password "+password+" for "+r.RequestURI, http.StatusForbidden)
	}))
	t.Setenv("STBAGENT_ACS_PASSWORD", password)
	b := newBox(t, url+"?token="+token, "log: {trace: true}")
	b.start()
	b.awaitLog("session failed", 1)

	checked, _ := b.cli("check") // It objects to a temporary folder that is in memory.
	checkedAsJSON, _ := b.cli("check", "--json")
	for name, c := range map[string]struct{ printed, want string }{
		"the log":       {b.log.String(), "Wrong password"},
		"status":        {b.mustCLI("status"), "Wrong password"},
		"status --json": {b.mustCLI("status", "--json"), "Wrong password"},
		"check":         {checked, url},
		"check --json":  {checkedAsJSON, url},
	} {
		if !strings.Contains(c.printed, c.want) || strings.Contains(c.printed, password) || strings.Contains(c.printed, token) {
			t.Errorf("%s:\n%s", name, c.printed)
		}
	}
}

func TestAHookFindsAnAgentWhoseFoldersAreVariables(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url, "vendor: {parameters: [{name: "+vendorNote+", command: [sh, $DIR/hook]}]}")
	must(t, os.Mkdir(b.path("run"), 0o700))
	t.Setenv("STBAGENT_RUN_DIR", b.path("run"))
	t.Setenv("STBAGENT_ACS_PASSWORD", "halibut")
	writeFile(t, b.path("hook"), "printf %s \"$STBAGENT_ACS_PASSWORD\"; "+
		program(t, "stbagent")+" status --json --config "+b.path("agent.yaml")+" | grep -o "+boxSerial)
	b.start()
	acs.Next(t)
	b.expectCLI(vendorNote+"="+boxSerial+"\n", "get", vendorNote)
}

func TestCheckNamesCleartextBasicForAStoredURL(t *testing.T) {
	acs, url := startACS(t)
	b := newBox(t, url)
	acs.Queue(setValues(server+"URL", url+"?moved"))
	b.start()
	acs.Next(t)
	b.stop()
	b.configure("https://127.0.0.1:1/")
	if checked, _ := b.cli("check"); !strings.Contains(checked, "the stored ACS URL begins with http://") {
		t.Errorf("check printed:\n%s", checked)
	}
}
