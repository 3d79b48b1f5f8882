package xmpp_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/xmpp"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

// noRequests stands for CWMP where no request is sent.
type noRequests struct{ feature.ConnectionRequests }

func (noRequests) AddMethod(feature.RequestMethod) {}
func (noRequests) Enabled() bool                   { return true }
func (noRequests) AddressChanged()                 {}

// The boxes have the same seed, as identical ones without entropy do.
func TestAThousandBoxesConnectAndReturnSpread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const boxes = 1000
		var network memnet.Network
		server := &xmpptest.Server{Certificate: xmpptest.NewCertificate(t, domain), Password: xmppPassword}
		_, stop := server.Start(t, network.Listen, serverAddress)
		var provisioning []datamodel.Request
		for _, each := range set("Enable=true", "Username=box", "Password="+xmppPassword, "Domain="+domain, "ServerConnectAlgorithm=DNS", reference+"="+row).ParameterList {
			provisioning = append(provisioning, datamodel.Request{Change: datamodel.Change{Path: each.Name, Value: each.Value}})
		}
		for i := range boxes {
			box := featuretest.New(t, fmt.Sprint("SN", i), network.Dial)
			box.ConnectionRequests, box.WorkEnded, box.HTTP.TLS = noRequests{}, func() {}, server.Certificate.Trust
			box.Policy.BootMax = 30 * time.Second
			box.Start(xmpp.New)
			if _, err := box.Model.AddRow(t.Context(), table); err != nil {
				t.Fatal(err)
			}
			if _, err := box.Model.Set(t.Context(), provisioning); err != nil {
				t.Fatal(err)
			}
			box.Start(xmpp.New) // The settings apply at this boot.
		}
		expectSpread := func(window time.Duration) {
			began := time.Now()
			var tenths [10]int
			for range boxes {
				tenths[min((<-server.Logins).At.Sub(began)*10/window, 9)]++
			}
			for _, count := range tenths {
				if count < boxes/10*2/3 || count > boxes/10*4/3 || time.Since(began) > window {
					t.Fatalf("logins in each tenth of %v: %v, the last after %v", window, tenths, time.Since(began))
				}
			}
		}
		expectSpread(30 * time.Second)
		time.Sleep(3 * time.Minute)
		stop()
		server.Start(t, network.Listen, serverAddress)
		expectSpread(time.Minute)
	})
}
