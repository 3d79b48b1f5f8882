package agent_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
)

func TestLongKeysAreEchoedWhole(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		key := strings.Repeat("é", soap.MaxKey)
		write := set(info+"ProvisioningCode", "a")
		write.ParameterKey = key
		r.register(write, &soap.ScheduleInform{DelaySeconds: 60, CommandKey: key}, &soap.Reboot{CommandKey: key})
		r.powerCut()
		for _, code := range []string{"M Reboot", "M ScheduleInform"} {
			inform := r.acs.Next(t).Inform
			if !slices.Contains(inform.Event, soap.Event{Code: code, CommandKey: key}) {
				t.Errorf("no %s with the key in %v", code, inform.Event)
			}
		}
		if got := r.value(server + "ParameterKey"); got != key {
			t.Errorf("ParameterKey is %q", got)
		}
	})
}

func TestValuesAsScriptsSpellThem(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(set(server+"UpgradesManaged", "True", server+"PeriodicInformTime", "2026-05-01T12:00:00+0800"))
		if managed, at := r.value(server+"UpgradesManaged"), r.value(server+"PeriodicInformTime"); managed != "true" || at != "2026-05-01T04:00:00Z" {
			t.Errorf("got %s and %s", managed, at)
		}
	})
}

// tryConnectionRequest returns the status of an authenticated connection request.
func (r *rig) tryConnectionRequest(user digest.Credentials) int {
	r.t.Helper()
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return r.network.Dial(ctx, network, ":7547")
	}}
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.value(server+"ConnectionRequestURL"), nil)
	r.must(err)
	send := func() *http.Response {
		response, err := transport.RoundTrip(request)
		r.must(err)
		response.Body.Close()
		return response
	}
	authorizer, err := digest.Choose(send().Header.Values("WWW-Authenticate"), user) //nolint:bodyclose // send closes it
	r.must(err)
	request.Header.Set("Authorization", authorizer.Header(request.Method, request.URL.RequestURI()))
	return send().StatusCode //nolint:bodyclose // send closes it
}

func TestOneConnectionRequestForEachRPC(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		user := digest.Credentials{Username: "acs", Password: "ring"}
		listener := &r.config.ConnectionRequests.ConnectionRequest
		listener.Username, listener.Password = user.Username, user.Password
		r.register()
		for i := range 2 * listener.MaxPerMinute {
			r.acs.Queue(new(soap.GetRPCMethods))
			if status := r.tryConnectionRequest(user); status != http.StatusOK {
				t.Fatalf("request %d got %d", i, status)
			}
			r.next("6 CONNECTION REQUEST")
		}

		// Requests that lead to no RPC are a flood.
		time.Sleep(time.Minute)
		accepted := 0
		for range 2 * listener.MaxPerMinute {
			if r.tryConnectionRequest(user) == http.StatusOK {
				accepted++
			}
			synctest.Wait()
		}
		if want := listener.MaxPerMinute + 1; accepted != want {
			t.Errorf("%d requests were accepted, want %d", accepted, want)
		}
	})
}
