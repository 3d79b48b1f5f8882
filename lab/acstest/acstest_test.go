package acstest_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/lab/acstest"
)

// box reports one transfer and accepts any request.
type box struct{ transferReply soap.Message }

func (*box) Inform(netip.Addr) (*soap.Inform, error) {
	return &soap.Inform{
		Event:         []soap.Event{{Code: "1 BOOT"}},
		ParameterList: []soap.ParameterValue{{Name: "Device.X", Value: "1"}},
	}, nil
}
func (*box) Informed(soap.Version)            {}
func (b *box) Answered(_, reply soap.Message) { b.transferReply = reply }
func (b *box) NextRequest() soap.Message {
	if b.transferReply != nil {
		return nil
	}
	return &soap.TransferComplete{CommandKey: "k"}
}
func (*box) Serve(_ context.Context, request soap.Message) soap.Message {
	return soap.New(request.Method() + "Response")
}

func TestRecordsASessionOnLoopback(t *testing.T) {
	acs := acstest.ACS{Password: "secret"}
	server := httptest.NewServer(&acs)
	defer server.Close()
	acs.Queue(&soap.Reboot{}, &soap.Unknown{Name: "X_Other"})
	if _, err := cwmpclient.Run(t.Context(), cwmpclient.Options{URL: server.URL, Username: "u", Password: "secret"}, &box{}); err != nil {
		t.Fatal(err)
	}
	s := acs.Next(t)
	value, _ := s.Value("Device.X")
	if s.Err != nil || s.Username != "u" || s.Version != soap.V14 || value != "1" || !slices.Equal(s.Events(), []string{"1 BOOT"}) ||
		len(s.Requests) != 1 || len(s.Envelopes) != 4 || s.Replies[0].Method() != "RebootResponse" || s.Replies[1].Method() != "Fault" {
		t.Errorf("recorded %+v", s)
	}
}

func TestNextWaitsOnVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var acs acstest.ACS
		var network memnet.Network
		options := cwmpclient.Options{URL: acs.Start(t, network.Listen, "acs.test:80"), Dial: network.Dial}
		due := time.Now().Add(48 * time.Hour)
		time.AfterFunc(time.Until(due), func() { _, _ = cwmpclient.Run(t.Context(), options, &box{}) })
		if s := acs.Next(t); !s.Time.Equal(due) || s.Err != nil {
			t.Errorf("recorded %+v", s)
		}
	})
}

func TestFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var acs acstest.ACS
		var network memnet.Network
		options := cwmpclient.Options{URL: acs.Start(t, network.Listen, "acs.test:80"), Dial: network.Dial}
		for _, c := range []struct {
			failure  acstest.Failure
			informed bool
			transfer string
			fails    bool
		}{
			{acstest.Failure{Status: 503, RetryAfter: time.Minute}, false, "", true},
			{acstest.Failure{InformFault: soap.ACSRequestDenied}, false, "", true},
			{acstest.Failure{DropAfterInform: true}, true, "", true},
			{acstest.Failure{DropAtEnd: true}, true, "TransferCompleteResponse", true},
			{acstest.Failure{TransferCompleteFault: soap.ACSInternalError}, true, "Fault", false},
		} {
			acs.Fail(c.failure)
			var b box
			result, err := cwmpclient.Run(t.Context(), options, &b)
			transfer := ""
			if b.transferReply != nil {
				transfer = b.transferReply.Method()
			}
			if (err != nil) != c.fails || result.Informed != c.informed || result.RetryAfter != c.failure.RetryAfter || transfer != c.transfer {
				t.Errorf("%+v: result %+v, error %v, transfer %q", c.failure, result, err, transfer)
			}
			if s := acs.Next(t); errors.Is(s.Err, acstest.ErrScripted) != c.fails {
				t.Errorf("%+v: recorded error %v", c.failure, s.Err)
			}
		}
	})
}
