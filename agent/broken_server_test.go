package agent_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

// answerWithTwoAddresses answers one DNS query, framed as over TCP.
func answerWithTwoAddresses(conn net.Conn) {
	defer conn.Close()
	var size uint16
	_ = binary.Read(conn, binary.BigEndian, &size) // Unpack fails as well.
	query, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
	var message dnsmessage.Message
	if message.Unpack(query) != nil {
		return
	}
	message.Response, message.Authoritative = true, true
	if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
		message.Answers = []dnsmessage.Resource{
			{Header: header, Body: &dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}}},
			{Header: header, Body: &dnsmessage.AResource{A: [4]byte{192, 0, 2, 2}}},
		}
	}
	answer, _ := message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
}

// This runs on real time, because Go's resolver shares a channel between tests.
func TestABoxLeavesAServerThatConnectsButIsBroken(t *testing.T) {
	const working, broken = "working.test:80", "broken.test:80"
	var network memnet.Network
	new(acstest.ACS).Start(t, network.Listen, working)
	listener, err := network.Listen(t.Context(), "tcp", broken)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()

	// The address that the box picks first is the broken one.
	var first sync.Map
	dial := func(ctx context.Context, protocol, address string) (net.Conn, error) {
		if picked, _ := first.LoadOrStore(protocol, address); picked == address {
			return network.Dial(ctx, protocol, broken)
		}
		return network.Dial(ctx, protocol, working)
	}
	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go answerWithTwoAddresses(far)
		return near, nil
	}}

	config := agent.DefaultConfig()
	config.ACS.URL = "http://acs.test/"
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", "00AB12", "Box"
	config.Jitter.BootMax = 0
	config.Retry.MinimumWait = time.Second
	config.ConnectionRequests.ConnectionRequest.UDP = false
	config.DownloadDir = t.TempDir()
	store, err := state.New(nil, new(rig))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var outcomes []error
	box, err := agent.New(ctx, &config, agent.Deps{
		Box: sim.New("SN1"), Store: store, Dial: dial, Listen: network.Listen, Resolver: resolver,
		Features: []feature.Constructor{diagnostics.New, bulkdata.New},
		OnSession: func(report agent.SessionReport) {
			outcomes = append(outcomes, report.Err)
			if len(outcomes) == 2 {
				stop()
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	box.Run(ctx)
	if outcomes[0] == nil || outcomes[1] != nil {
		t.Errorf("the sessions ended with %v", outcomes)
	}
}
