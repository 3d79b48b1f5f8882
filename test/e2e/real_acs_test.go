package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func TestReleaseEchoesALongKeyAfterARollback(t *testing.T) {
	t.Parallel()
	released := releasedProgram(t, "stbagent")
	files := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer files.Close()
	acs, url := startACS(t)
	b := newBox(t, url, "hooks: {reboot: [touch, $DIR/rebooted]}")
	key := strings.Repeat("k", soap.MaxKey)
	write := setValues(server+"Username", "kept")
	write.ParameterKey = key
	acs.Queue(write, &soap.ScheduleInform{DelaySeconds: 2, CommandKey: key},
		&soap.Upload{CommandKey: key, FileType: "2 Vendor Log File", URL: files.URL, DelaySeconds: 2}, &soap.Reboot{CommandKey: key})
	b.start()
	acs.Next(t)
	b.awaitLog("msg=session", 1)

	b.command = []string{released}
	b.reboot()
	for missing := []string{"M Reboot", "M ScheduleInform", "M Upload"}; len(missing) > 0; {
		events := acs.Next(t).Inform.Event
		missing = slices.DeleteFunc(missing, func(code string) bool { return slices.Contains(events, soap.Event{Code: code, CommandKey: key}) })
	}
	values := b.mustCLI("get", server+"ParameterKey", server+"Username")
	if !strings.Contains(values, key) || !strings.Contains(values, "kept") || strings.Contains(b.log.String(), "damaged") {
		t.Errorf("the release has %s", values)
	}
}

// makeCertificates puts NAME.pem, which is self-signed for 127.0.0.1, and NAME.key into the box's folder.
func (b *box) makeCertificates(names ...string) {
	b.t.Helper()
	for _, name := range names {
		must(b.t, exec.Command(reference.Program(b.t, "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
			"-subj", "/CN="+name, "-addext", "subjectAltName=IP:127.0.0.1", "-out", b.path(name+".pem"), "-keyout", b.path(name+".key")).Run())
	}
}

// OpenSSL plays an ACS that asks for the client certificate once it has seen the request, as IIS does.
func TestRenegotiationNeedsLegacyTLS(t *testing.T) {
	t.Parallel()
	openssl := reference.Program(t, "openssl")
	for _, legacy := range []bool{false, true} {
		b := newBox(t, "")
		b.makeCertificates("acs", "box")
		acs := exec.CommandContext(t.Context(), openssl, "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-state",
			"-cert", b.path("acs.pem"), "-key", b.path("acs.key"), "-CAfile", b.path("box.pem"))
		typed, err := acs.StdinPipe()
		must(t, err)
		var printed output
		acs.Stdout, acs.Stderr = &printed, &printed
		must(t, acs.Start())
		t.Cleanup(func() { _ = acs.Wait() }) // The test's context has ended it.
		await := func(text string, count int) {
			eventually(t, text+" from OpenSSL", func() bool { return strings.Count(printed.String(), text) >= count })
		}
		send := func(text string) {
			_, err := io.WriteString(typed, text)
			must(t, err)
		}

		await("ACCEPT 127", 1)
		_, address, _ := strings.Cut(printed.String(), "ACCEPT ")
		b.configure("", fmt.Sprintf("acs: {url: 'https://%s/', ca_file: $DIR/acs.pem, cert_file: $DIR/box.pem, key_file: $DIR/box.key, legacy_tls: %t}",
			strings.Fields(address)[0], legacy))
		b.start()
		await("Envelope>", 1)
		send("R\n")
		if !legacy {
			b.awaitLog("the server asks to renegotiate, which needs acs.legacy_tls", 1)
			continue
		}
		await("read certificate verify", 1)
		await("write finished", 2)
		reply := soap.Encode(soap.Envelope{Body: new(soap.InformResponse)})
		send(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(reply), reply))
		await("POST /", 2)
		send("HTTP/1.1 204 No Content\r\n\r\n")
		b.awaitLog("msg=session ", 1)
	}
}
