package cwmpclient

import (
	"bytes"
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func TestOrderOfMessages(t *testing.T) {
	held := func(m soap.Message) step { return sayEnvelope(soap.Envelope{HoldRequests: true, Body: m}) }
	reboot, thanks := say(&soap.Reboot{}), say(&soap.TransferCompleteResponse{})
	again, denied := say(soap.Faultf(soap.ACSRetryRequest, "again")), say(soap.Faultf(soap.ACSRequestDenied, "no"))
	const tc = "TransferComplete"
	for name, c := range map[string]struct {
		transfers int
		steps     []step
		order     string
		kind      Kind
		text      string
		answered  int
	}{
		"Inform alone":           {0, []step{accept, end}, "Inform -", 0, "", 0},
		"blank 200 ends":         {0, []step{accept, raw(httpText(200, " \r\n"))}, "Inform -", 0, "", 0},
		"ours, then theirs":      {2, []step{accept, thanks, thanks, reboot, reboot, end}, "Inform " + tc + " " + tc + " - RebootResponse RebootResponse", 0, "", 2},
		"hold lifted by nothing": {1, []step{held(&soap.InformResponse{}), end, thanks, end}, "Inform - " + tc + " -", 0, "", 1},
		"hold over a request":    {1, []step{held(&soap.InformResponse{}), reboot, end, thanks, end}, "Inform - RebootResponse " + tc + " -", 0, "", 1},
		"held POST is not done":  {0, []step{held(&soap.InformResponse{}), end}, "Inform - -", 0, "", 0},
		"hold after done":        {0, []step{accept, held(&soap.Reboot{}), end}, "Inform - RebootResponse", 0, "", 0},
		"8005 three times":       {0, []step{again, again, again, accept, end}, "Inform Inform Inform Inform -", 0, "", 0},
		"8005 for ever":          {1, []step{accept, again}, "Inform" + strings.Repeat(" "+tc, 4), KindFault, "8005", 0},
		"fault to Inform":        {1, []step{denied}, "Inform", KindFault, "fault 8001: no", 0},
		"fault to a request":     {1, []step{accept, denied, end}, "Inform " + tc + " -", 0, "", 1},
		"fault to nothing":       {0, []step{accept, denied}, "Inform -", KindProtocol, "answers no request", 0},
		"response to nothing":    {0, []step{accept, accept}, "Inform -", 0, "", 0},
		"nothing to Inform":      {0, []step{end}, "Inform", KindProtocol, "empty HTTP 204", 0},
		"request to a request":   {1, []step{accept, reboot}, "Inform " + tc, KindProtocol, "with Reboot", 0},
		"empty 200 to transfer":  {1, []step{accept, status(200), end}, "Inform " + tc + " -", 0, "", 1},
		"204 to transfer":        {1, []step{accept, end}, "Inform " + tc, KindProtocol, "empty HTTP 204", 0},
		"autonomous response":    {1, []step{accept, say(&soap.Unknown{Name: "AutonomousTransferCompleteResponse"}), end}, "Inform " + tc + " -", 0, "", 1},
		"broken XML":             {0, []step{accept, raw(httpText(200, strings.Replace(xml(&soap.Reboot{}), "</Command", "</Comand", 1)))}, "Inform -", KindProtocol, "line 2, column", 0},
		"malformed fault":        {1, []step{accept, raw(httpText(200, strings.Replace(xml(&soap.Fault{Code: 8001}), "8001", "x", 1)))}, "Inform " + tc, KindProtocol, "FaultCode", 0},
		"fault in a 500":         {1, []step{accept, raw(httpText(500, xml(soap.Faultf(8002, "oops"))))}, "Inform " + tc, KindHTTP, "fault 8002: oops", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var box cpe
			for range c.transfers {
				box.pending = append(box.pending, &soap.TransferComplete{})
			}
			o := play(t, Options{}, &box, c.steps...)
			o.want(t, c.order, c.kind, c.text)
			if len(box.replies) != c.answered || box.informs != 1 || o.RPCs != strings.Count(c.order, "Response") {
				t.Errorf("handler saw %+v, result %+v", box, o.Result)
			}
			if lenient := name == "empty 200 to transfer" || name == "autonomous response" || name == "response to nothing"; lenient != (o.Warning != "") {
				t.Errorf("warning %q", o.Warning)
			}
		})
	}
}

func TestRetryRequestRepeatsTheSameBytes(t *testing.T) {
	o := play(t, Options{}, &cpe{}, say(soap.Faultf(soap.ACSRetryRequest, "")), accept, end)
	if !bytes.Equal(o.posts[0].body, o.posts[1].body) {
		t.Errorf("%s\nbecame\n%s", o.posts[0].body, o.posts[1].body)
	}
}

func TestVersionNegotiation(t *testing.T) {
	var sent [][]byte
	for _, c := range []struct{ offered, namespace, use, want soap.Version }{
		{soap.V14, soap.V12, soap.V14, soap.V14},
		{soap.V14, soap.V12, soap.V11, soap.V11},
		{soap.V14, soap.V12, 0, soap.V12},
		{soap.V14, soap.V10, 0, soap.V10},
		{soap.V13, soap.V12, 0, soap.V12},
		{soap.V10, soap.V12, 0, soap.V10},
		{soap.V12, soap.V12, soap.V14, 0},
		{soap.V14, soap.V12, soap.OtherVersion, 0},
	} {
		o := play(t, Options{Version: c.offered}, &cpe{},
			sayEnvelope(soap.Envelope{Version: c.namespace, UseVersion: c.use, Body: &soap.InformResponse{}}), say(&soap.Reboot{}), end)
		inform := o.posts[0]
		if o.Version != c.want || o.Informed != (c.want != 0) || inform.Version != min(c.offered, soap.V12) ||
			(len(inform.SupportedVersions) == 5) != (c.offered == soap.V14) || (inform.SessionTimeout == 30*time.Second) != (c.offered == soap.V13) {
			t.Errorf("%+v: result %+v after %s", c, o.Result, inform.body)
		}
		if c.want == 0 {
			o.want(t, "Inform", KindProtocol, "not offered")
			continue
		}
		if reply := o.posts[2]; reply.Version != min(c.want, soap.V12) || reply.SupportedVersions != nil || reply.SessionTimeout != 0 {
			t.Errorf("%+v: replied %s", c, reply.body)
		}
		sent = append(sent, inform.body, o.posts[2].body)
	}
	t.Run("schema", func(t *testing.T) { reference.ValidateEnvelopes(t, sent...) })
}

func TestNothingNewerThanTheVersionIsUsed(t *testing.T) {
	box := cpe{events: []soap.Event{{Code: "13 WAKEUP"}, {Code: "1 BOOT"}, {Code: "M ScheduleDownload"}}}
	o := play(t, Options{Version: soap.V11}, &box, accept, say(&soap.GetRPCMethods{}), say(&soap.CancelTransfer{}), end)
	o.want(t, "Inform - GetRPCMethodsResponse Fault", 0, "")
	events := o.posts[0].Envelope.Body.(*soap.Inform).Event
	methods := o.posts[2].Envelope.Body.(*soap.GetRPCMethodsResponse).MethodList
	if !reflect.DeepEqual(events, box.events[1:2]) || strings.Join(methods, " ") != "Reboot GetAllQueuedTransfers" {
		t.Errorf("events %v, methods %v", events, methods)
	}
}

func TestBadRequestsGetFaultsAndTheSessionGoesOn(t *testing.T) {
	var box cpe
	o := play(t, Options{}, &box, accept,
		sayEnvelope(soap.Envelope{ID: "a&", Body: &soap.Unknown{Name: "X_Do"}}),
		sayEnvelope(soap.Envelope{ID: "b", Body: &soap.Reboot{CommandKey: strings.Repeat("k", soap.MaxKey+1)}}),
		say(&soap.Reboot{}), end)
	o.want(t, "Inform - Fault Fault RebootResponse", 0, "")
	unknown, invalid := o.posts[2], o.posts[3]
	if unknown.ID != "a&" || unknown.Envelope.Body.(*soap.Fault).Code != soap.MethodNotSupported ||
		invalid.ID != "b" || invalid.Envelope.Body.(*soap.Fault).Code != soap.InvalidArguments || o.posts[4].ID != "" || len(box.served) != 1 {
		t.Errorf("answered\n%s\n%s", unknown.body, invalid.body)
	}
}

func TestWhenToTryVersion10(t *testing.T) {
	bare := `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Fault/></Body></Envelope>`
	for i, c := range []struct {
		offered soap.Version
		steps   []step
		want    bool
	}{
		{0, []step{status(400)}, true},
		{0, []step{raw(httpText(500, bare))}, true},
		{0, []step{raw(httpText(200, bare))}, true},
		{0, []step{say(soap.Faultf(soap.ACSInvalidArguments, ""))}, true},
		{0, []step{say(soap.Faultf(soap.ACSVersionIncompatible, ""))}, false},
		{0, []step{status(500)}, false},
		{0, []step{status(503)}, false},
		{0, []step{thenClose(raw(""))}, false},
		{0, []step{accept, status(400)}, false},
		{soap.V10, []step{status(400)}, false},
	} {
		if o := play(t, Options{Version: c.offered}, &cpe{}, c.steps...); o.err == nil || o.TryVersion10 != c.want {
			t.Errorf("case %d: %+v, %v", i, o.Result, o.err)
		}
	}
}

type addressless struct{ cpe }

func (*addressless) Inform(netip.Addr) (*soap.Inform, error) { return nil, errors.New("no address") }

func TestFailuresBeforeTheInform(t *testing.T) {
	play(t, Options{}, &addressless{}, accept).want(t, "", KindLocal, "no address")
	for url, kind := range map[string]Kind{
		"ftp://acs.test": KindLocal, "http://": KindLocal, "acs.test": KindLocal, "http://u:s3cret@a b/": KindLocal, "http://u:s3cret@absent.test": KindConnect,
	} {
		var box cpe
		o := play(t, Options{URL: url}, &box, accept)
		if o.want(t, "", kind, ""); box.informs != 0 || strings.Contains(o.err.Error(), "s3cret") {
			t.Errorf("%s: %d Informs, error %v", url, box.informs, o.err)
		}
	}
}

func TestDefaultUsername(t *testing.T) {
	for class, want := range map[string]string{"": "012345-a_%C3%A9", "Set-Top.Box": "012345-Set%2DTop%2EBox-a_%C3%A9"} {
		if got := DefaultUsername("012345", class, "a_é"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
