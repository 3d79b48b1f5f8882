package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

// serveWithOwnRoot serves TLS under a new self-signed certificate, which it writes to rootFile.
func serveWithOwnRoot(t *testing.T, handler http.Handler, rootFile string) (url string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	writeFile(t, rootFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyASignedDownloadTrustsTheSystemsRootsBesideTheCAFile(t *testing.T) {
	t.Parallel()
	folder, acs := t.TempDir(), new(acstest.ACS)
	key := publishImage(t, filepath.Join(folder, "box.img"), 1000)
	operatorRoot, systemRoot := filepath.Join(folder, "operator.pem"), filepath.Join(folder, "system.pem")
	acsURL := serveWithOwnRoot(t, acs, operatorRoot)
	cdn := serveWithOwnRoot(t, http.FileServer(http.Dir(folder)), systemRoot)
	download := &soap.Download{FileType: "1 Firmware Upgrade Image", URL: cdn + "/box.img"}
	signed := fmt.Sprintf("firmware: {public_key: %q}", key)

	for _, c := range []struct {
		firmware string
		request  soap.Message
		want     string
	}{
		{signed, download, "the installer failed"},
		{"firmware: {verify: installer}", download, "unknown authority"},
		{signed, &soap.Upload{FileType: "2 Vendor Log File", URL: cdn + "/log"}, "unknown authority"},
	} {
		b := newBox(t, acsURL, fmt.Sprintf("acs: {url: %q, ca_file: %q}", acsURL, operatorRoot), c.firmware, "hooks: {install_firmware: ['false']}")
		b.command = []string{"env", "SSL_CERT_FILE=" + systemRoot, b.command[0]}
		acs.Queue(c.request)
		b.start()
		acs.Next(t)
		if report := acs.Next(t).Requests[0].(*soap.TransferComplete); !strings.Contains(report.FaultString, c.want) {
			t.Errorf("%s with %s: %q, want %q", c.request.Method(), c.firmware, report.FaultString, c.want)
		}
		b.stop()
	}
}
