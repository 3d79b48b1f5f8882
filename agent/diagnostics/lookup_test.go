//go:build !omit_diagnostics

package diagnostics

import (
	"net"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/platform/linux"
)

// respond knows a few names under .test.
func respond(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil {
		return nil
	}
	m.Response = true
	add := func(name string, body dnsmessage.ResourceBody) {
		m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName(name), Class: dnsmessage.ClassINET}, Body: body})
	}
	switch question := m.Questions[0]; question.Name.String() {
	case "tv.test.":
		m.Authoritative = true
		add("tv.test.", &dnsmessage.CNAMEResource{CNAME: dnsmessage.MustNewName("c\x00n.test.")})
		add("c\x00n.test.", &dnsmessage.AResource{A: [4]byte{192, 0, 2, 7}})
		add("c\x00n.test.", &dnsmessage.AResource{A: [4]byte{192, 0, 2, 8}})
	case "six.test.":
		if question.Type == dnsmessage.TypeAAAA {
			add("six.test.", &dnsmessage.AAAAResource{AAAA: [16]byte{0: 0xfd, 15: 7}})
		}
	case "stray.test.":
		m.ID++
	case "broken.test.":
		m.RCode = dnsmessage.RCodeServerFailure
	default:
		m.RCode = dnsmessage.RCodeNameError
	}
	packet, _ := m.Pack()
	return packet
}

func TestLookup(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for query := make([]byte, 512); ; {
			n, peer, err := server.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = server.WriteTo(respond(query[:n]), peer)
		}
	}()
	b := newBox(t, objects.Device2)
	b.service.dnsPort = uint16(server.LocalAddr().(*net.UDPAddr).Port)

	b.diagnose(lookupPath, "HostName=tv.test NumberOfRepetitions=2")
	b.expect(lookupPath, "DiagnosticsState=Complete SuccessCount=2 ResultNumberOfEntries=2")
	b.expect(lookupPath+"Result.2.", "Status=Success AnswerType=Authoritative HostNameReturned=c?n.test IPAddresses=192.0.2.7,192.0.2.8 DNSServerIP=127.0.0.1")
	b.diagnose(lookupPath, "HostName=six.test. DNSServer=127.0.0.1 NumberOfRepetitions=1")
	b.expect(lookupPath+"Result.1.", "AnswerType=NonAuthoritative IPAddresses=fd00::7")
	b.diagnose(lookupPath, "HostName=tv")
	b.expect(lookupPath, "SuccessCount=1")
	for inputs, want := range map[string]AnswerStatus{"tv. Timeout=5000": AnswerNotResolved, "broken.test Timeout=5000": AnswerOtherError, "stray.test Timeout=50": AnswerTimeout} {
		b.diagnose(lookupPath, "HostName="+inputs)
		b.expect(lookupPath, "DiagnosticsState=Error_Other SuccessCount=0 Result.1.AnswerType=None Result.1.Status="+string(want))
	}
	b.diagnose(lookupPath, "DNSServer=nowhere.test")
	b.expect(lookupPath, "DiagnosticsState=Error_DNSServerNotResolved ResultNumberOfEntries=0")

	// As on Android, there is no resolv.conf, and the configuration names the server.
	config := linux.DefaultConfig()
	config.Platform.NameServers = []linux.NameServer{{AddrPort: server.LocalAddr().(*net.UDPAddr).AddrPort()}}
	b.service.host.Box = linux.New(config, nil)
	b.service.host.Files = fstest.MapFS{}
	b.service.dnsPort = 0
	b.diagnose(lookupPath, "HostName=tv.test DNSServer= Timeout=5000")
	b.expect(lookupPath, "DiagnosticsState=Complete Result.1.DNSServerIP=127.0.0.1")
}

func FuzzAnswer(f *testing.F) {
	query, _ := newQuery("tv.test", dnsmessage.TypeA)
	f.Add(respond(append([]byte{0, 0}, query[2:]...)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		a, _ := parseAnswer(packet, 0)
		if len(a.Addresses) > maxAddresses || len(a.Name) > 256 || strings.ContainsAny(a.Name, "\x00\n") || (a.Status == AnswerSuccess) != (a.Addresses != nil) {
			t.Errorf("%+v", a)
		}
	})
}
