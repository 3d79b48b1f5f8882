package agent_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

func TestNewLoadsTheCAFileUnlessItIsGivenTLS(t *testing.T) {
	server := httptest.NewTLSServer(new(acstest.ACS))
	defer server.Close()
	config := agent.DefaultConfig()
	config.ACS.URL = server.URL
	config.ACS.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	config.Device.Manufacturer = "Acme"
	config.Device.OUI = "00AB12"
	config.Device.ProductClass = "Box"
	config.Jitter.BootMax = 0
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var report agent.SessionReport
	newAgent := func(given func(string) *tls.Config) (*agent.Agent, error) {
		return agent.New(ctx, &config, agent.Deps{
			Box: sim.New("SN1"), Store: state.InMemory(), TLS: given,
			OnSession: func(ended agent.SessionReport) {
				report = ended
				stop()
			},
		})
	}

	if _, err := newAgent(nil); err == nil || !strings.HasPrefix(err.Error(), "acs.ca_file: ") {
		t.Errorf("with a missing file: %v", err)
	}
	if _, err := newAgent(func(string) *tls.Config { return nil }); err != nil {
		t.Errorf("with a missing file that is not needed: %v", err)
	}

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(config.ACS.CAFile, ca, 0o600); err != nil {
		t.Fatal(err)
	}
	box, err := newAgent(nil)
	if err != nil {
		t.Fatal(err)
	}
	box.Run(ctx)
	if !report.Informed {
		t.Errorf("the session failed: %v", report.Err)
	}
}
