package linux

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func TestADNSErrorNamesTheServerThatWasAsked(t *testing.T) {
	const noSuchName = 0x8183
	server, _ := nameServerWithFlags(t, noSuchName, false)
	box := boxOver(t)
	box.config.Platform.NameServers = []NameServer{server}
	_, lookupErr := box.LookupNetIP(t.Context(), "ip", "acs.example.")
	_, dialErr := box.Dial(t.Context(), "tcp", "acs.example.:80")
	for _, err := range []error{lookupErr, dialErr} {
		if err == nil || !strings.Contains(err.Error(), "acs.example. on "+server.String()+": no such host") {
			t.Errorf("got %v", err)
		}
	}
}

func TestALookUpThatIsGivenUpNamesTheSilentServer(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		_, _, _ = silent.ReadFrom(make([]byte, 512))
		giveUp()
	}()
	box := boxOver(t)
	box.config.Platform.NameServers = []NameServer{{netip.MustParseAddrPort(silent.LocalAddr().String())}}
	if _, err := box.LookupNetIP(ctx, "ip", "acs.example."); err == nil || !strings.Contains(err.Error(), " on "+silent.LocalAddr().String()) {
		t.Errorf("got %v", err)
	}
}
