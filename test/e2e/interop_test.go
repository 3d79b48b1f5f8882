//go:build interop

package e2e

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// acsSetting reads a variable that describes a running ACS. A test whose ACS is not named is skipped.
func acsSetting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("STBAGENT_TEST_" + name)
	if value == "" {
		reference.Missing(t, "set STBAGENT_TEST_%s; docs/development.md says how", name)
	}
	return value
}

// TestInteropNamesAnACS keeps `make interop` from passing with every test skipped.
func TestInteropNamesAnACS(t *testing.T) {
	for _, name := range []string{"GENIEACS_CWMP", "OKTOPUS_CWMP", "TEAMSACS_CWMP", "OKTOPUS_MQTT", "OKTOPUS_WEBSOCKET", "OBUSPA"} {
		if os.Getenv("STBAGENT_TEST_"+name) != "" {
			return
		}
	}
	t.Fatal("no ACS or USP peer is named; docs/development.md lists the variables")
}

// interopSerial differs in each run, since an ACS remembers its boxes.
func interopSerial() string { return "INTEROP" + rand.Text()[:8] }

// sendToACS makes a request to an ACS's interface for operators. jar may be nil.
func sendToACS(t *testing.T, jar http.CookieJar, request *http.Request) (status int, reply []byte) {
	t.Helper()
	response, err := (&http.Client{Timeout: 2 * waitLimit, Jar: jar}).Do(request)
	must(t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, reply
}

// valueOnBox reads one parameter with `stbagent get`.
func valueOnBox(b *box, path string) string {
	b.t.Helper()
	_, value, _ := strings.Cut(strings.TrimSpace(b.mustCLI("get", path)), "=")
	return value
}

func expectNoFailedSession(b *box) {
	b.t.Helper()
	if strings.Contains(b.log.String(), "session failed") {
		b.t.Error("a session failed")
	}
}

// countValuesForCWMP counts what `stbagent get` prints, without the two values that
// a box with no controller has for USP alone.
func (b *box) countValuesForCWMP() int {
	printed := b.mustCLI("get", "Device.")
	forUSP := regexp.MustCompile(`(?m)^Device\.IP\.Diagnostics\.(Download|Upload)Transports=`)
	return strings.Count(printed, "\n") - len(forUSP.FindAllString(printed, -1))
}
