package soap

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func wrapped(body string) string {
	return `<s:Envelope xmlns:s="` + envelopeNamespace + `" xmlns:c="urn:dslforum-org:cwmp-1-0"><s:Body>` + body + `</s:Body></s:Envelope>`
}

func setting(value string) string {
	return wrapped(`<c:SetParameterValues><ParameterList><ParameterValueStruct><Name>A</Name>` + value + `</ParameterValueStruct></ParameterList></c:SetParameterValues>`)
}

func TestRecordedGenieACSMessages(t *testing.T) {
	const ms, code, software = "Device.ManagementServer.", "Device.DeviceInfo.ProvisioningCode", "Device.DeviceInfo.SoftwareVersion"
	want := map[string]Message{
		"AddObject":                      &AddObject{ObjectName: "Device.Users.User."},
		"DeleteObject":                   &DeleteObject{ObjectName: "Device.Users.User.2."},
		"Download":                       &Download{CommandKey: "1a2d5caee7e0400", FileType: "1 Firmware Upgrade Image", URL: "http://127.0.0.1:17567/fw.bin", FileSize: 4096},
		"FactoryReset":                   &FactoryReset{},
		"Fault":                          &Fault{Code: ACSMethodNotSupported, String: "Method not supported"},
		"GetParameterAttributes":         &GetParameterAttributes{[]string{software}},
		"GetParameterNames":              &GetParameterNames{},
		"GetParameterNames-EmptyPath":    &GetParameterNames{},
		"GetParameterNames-NextLevel0":   &GetParameterNames{},
		"GetParameterNames-StockPresets": &GetParameterNames{NextLevel: true},
		"GetParameterValues": &GetParameterValues{[]string{
			"Device.DeviceInfo.HardwareVersion", code, ms + "ConnectionRequestPassword", ms + "ConnectionRequestUsername", ms + "ParameterKey",
			ms + "PeriodicInformEnable", ms + "PeriodicInformInterval", ms + "PeriodicInformTime", ms + "STUNEnable",
			ms + "UDPConnectionRequestAddress", "Device.Users.User.1.Username",
		}},
		"GetParameterValues-StockPresets": &GetParameterValues{[]string{
			ms + "ConnectionRequestUsername", ms + "ConnectionRequestPassword", ms + "PeriodicInformEnable", ms + "PeriodicInformInterval", ms + "PeriodicInformTime",
		}},
		"GetRPCMethodsResponse":                 &GetRPCMethodsResponse{[]string{"Inform", "GetRPCMethods", "TransferComplete"}},
		"InformResponse":                        &InformResponse{},
		"InformResponse-cwmp-1-0":               &InformResponse{},
		"Reboot":                                &Reboot{},
		"SetParameterAttributes":                &SetParameterAttributes{[]AttributeChange{{Name: software, NotificationChange: true, Notification: 2}}},
		"SetParameterAttributes-AccessListOnly": &SetParameterAttributes{[]AttributeChange{{Name: code, AccessListChange: true, AccessList: []string{"Subscriber"}}}},
		"SetParameterValues": &SetParameterValues{ParameterList: []ParameterValue{
			{code, `a<b>&"c' é`, "string"}, {ms + "ConnectionRequestPassword", "crpass", "string"}, {ms + "ConnectionRequestUsername", "cruser", "string"},
			{ms + "PeriodicInformEnable", "true", "boolean"}, {ms + "PeriodicInformInterval", "300", "unsignedInt"},
			{ms + "PeriodicInformTime", "2026-01-02T03:04:05.000Z", "dateTime"},
		}},
		"SetParameterValues-StockPresets": &SetParameterValues{ParameterList: []ParameterValue{
			{ms + "ConnectionRequestUsername", "001122-STB-STOCKmye8lcoq", "string"}, {ms + "ConnectionRequestPassword", "1cedghuvnuv", "string"},
			{ms + "PeriodicInformEnable", "true", "boolean"}, {ms + "PeriodicInformInterval", "300", "unsignedInt"},
			{ms + "PeriodicInformTime", "1970-01-01T01:09:17.716Z", "dateTime"},
		}},
		"TransferCompleteResponse": &TransferCompleteResponse{},
	}
	files, _ := filepath.Glob(reference.Capture(t, "*.xml"))
	if len(files) != len(want) {
		t.Errorf("%d recordings for %d expectations", len(files), len(want))
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		name, version := strings.TrimSuffix(filepath.Base(file), ".xml"), V12
		if strings.HasSuffix(name, "cwmp-1-0") {
			version = V10
		}
		if got := mustDecode(t, data); !reflect.DeepEqual(got.Body, want[name]) || got.ID == "" || got.Version != version {
			t.Errorf("%s: got %+v with %+v", name, got, got.Body)
		}
	}
}

type liberty struct {
	document string
	want     Message
}

func liberties() map[string]liberty {
	sets := func(value, kind string) Message {
		return &SetParameterValues{ParameterList: []ParameterValue{{"A", value, kind}}}
	}
	return map[string]liberty{
		"no type and no key": {setting(`<Value> v </Value>`), sets(" v ", "")},
		"type null":          {setting(`<Value x:type="xsd:null">1</Value>`), sets("1", "")},
		"bare ampersands":    {setting(`<Value>?a=1&b=2;&amp;&#x41;&#;&</Value>`), sets("?a=1&b=2;&A&#;&", "")},
		"CDATA and comments": {setting(`<Value>&a<!-- c --><![CDATA[&<b>]]>c&</Value>`), sets("&a&<b>c&", "")},
		"quotes in text":     {setting("<Value>" + strings.Repeat(`a="b"`, 99) + "</Value>"), sets(strings.Repeat(`a="b"`, 99), "")},
		"Latin-1":            {`<?xml version="1.0" encoding="ISO-8859-1"?>` + setting("<Value>\xe9</Value>"), sets("é", "")},
		"ASCII called GBK":   {`<?xml version="1.0" encoding="GBK"?>` + setting("<Value>a</Value>"), sets("a", "")},
		"byte order mark":    {"\uFEFF" + setting("<Value>é</Value>"), sets("é", "")},
		"default namespaces": {"<Envelope a='b' xmlns='" + envelopeNamespace + "'>\t<Header/>\n<Body>\t<Reboot xmlns='urn:dslforum-org:cwmp-1-4'/></Body></Envelope>", &Reboot{}},
		"cwmp-null":          {wrapped(`<n:Reboot xmlns:n="urn:dslforum-org:cwmp-null"/>`), &Reboot{}},
		"foreign namespace":  {wrapped(`<n:Reboot xmlns:n="urn:other"/>`), &Unknown{"Reboot"}},
		"unknown method":     {wrapped(`<c:X_ACME_Do><A/></c:X_ACME_Do>`), &Unknown{"X_ACME_Do"}},
		"extras, any order":  {wrapped(`<c:GetParameterNames><X/><NextLevel> true </NextLevel><c:ParameterPath> D. </c:ParameterPath></c:GetParameterNames>`), &GetParameterNames{"D.", true}},
		"wrong array count":  {wrapped(`<c:GetRPCMethodsResponse><MethodList e:arrayType="xsd:string[4000000000]"><item>A</item></MethodList></c:GetRPCMethodsResponse>`), &GetRPCMethodsResponse{[]string{"A"}}},
	}
}

func TestAcceptsLiberally(t *testing.T) {
	for name, c := range liberties() {
		if got := mustDecode(t, []byte(c.document)); !reflect.DeepEqual(got.Body, c.want) {
			t.Errorf("%s: got %+v", name, got.Body)
		}
	}
}

func TestBadArgumentsAreToldFromBrokenXML(t *testing.T) {
	delay := func(text string) string {
		return wrapped(`<c:ScheduleInform><DelaySeconds>` + text + `</DelaySeconds></c:ScheduleInform>`)
	}
	for _, c := range []struct {
		document, want string
		argument       bool
	}{
		{setting(""), "Value is missing", true},
		{setting("<Value>a<b/></Value>"), "Value holds elements", true},
		{delay("-1"), "DelaySeconds is not", true},
		{delay(""), "DelaySeconds is not", true},
		{delay("4294967296"), "DelaySeconds is not", true},
		{wrapped(`<c:Reboot><CommandKey>` + strings.Repeat("k", MaxKey+1) + `</CommandKey></c:Reboot>`), "longer than 256", true},
		{wrapped(`<c:GetParameterNames><ParameterPath/><NextLevel>yes</NextLevel></c:GetParameterNames>`), "NextLevel is not a boolean", true},
		{wrapped(`<c:GetParameterValues/>`), "ParameterNames is missing", true},
		{wrapped(`<s:Fault><detail><c:Fault/></detail></s:Fault>`), "FaultCode is missing", true},
		{"\n" + setting("\n<Value></Valeu>"), "line 3, column 16: an end tag", false},
		{setting("<Value>\xff</Value>"), "invalid UTF-8", false},
		{setting("<Value/>")[:150], "unexpected EOF", false},
		{`<?xml version="1.0" encoding="GBK"?>` + setting("<Value>\xc2\xa9</Value>"), `"GBK": only UTF-8`, false},
		{strings.Repeat(`<?xml version="1.0" encoding="ISO-8859-1"?>`, 2) + setting("<Value>\xe9</Value>"), "second XML declaration", false},
		{`<!DOCTYPE a [<!ENTITY e "x">]>` + setting("<Value>&e;</Value>"), "document type", false},
		{"", "one root", false},
		{setting("<Value/>") + setting("<Value/>"), "one root", false},
		{"<html/>", "<html> is not", false},
		{`<Envelope a="b"/>`, "not a SOAP 1.1 envelope", false},
		{wrapped(""), "exactly one", false},
		{wrapped("<c:Reboot/><c:Reboot/>"), "exactly one", false},
		{wrapped(`<s:Fault><faultstring>VersionMismatch</faultstring></s:Fault>`), "without a CWMP fault", false},
	} {
		e, err := Decode([]byte(c.document), CPELimits())
		_, argument := errors.AsType[*ArgumentError](err)
		if err == nil || !strings.Contains(err.Error(), c.want) || argument != c.argument || (e.Body != nil) != c.argument {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestErrorsDoNotQuoteAnUnescapedPassword(t *testing.T) {
	for _, password := range []string{"a<s3cret>b", "a</s3cret>", "a</s3cret b", "a<1s3cret>", "a<s3cret=1", "a<s3cret/>"} {
		if _, err := Decode([]byte(setting("<Value>"+password+"</Value>")), CPELimits()); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", password, err)
		}
	}
}

func TestLongListsFit(t *testing.T) {
	for limits, n := range map[Limits]int{CPELimits(): 5000, ACSLimits(): 50000} {
		want := &SetParameterValues{manyValues(n), "key"}
		indented := strings.ReplaceAll(string(Encode(Envelope{Body: want})), "><", ">\n            <")
		if got, err := Decode([]byte(indented), limits); err != nil || !reflect.DeepEqual(got.Body, want) {
			t.Errorf("%d parameters: %v", n, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for want, document := range map[string]string{
		"1572864 bytes":    setting("<Value>" + strings.Repeat("&", 1<<20) + "</Value>"),
		"16000 elements":   setting(strings.Repeat("<a/><!---->", 8000)),
		"16000 attributes": setting(strings.Repeat(`<a b='>"' c = "'"/>`, 8000)),
		"on one element":   setting("<a" + strings.Repeat(" b='>'", 65) + "/>"),
		"32 levels":        setting(strings.Repeat("<a>", 40)),
		"its ID":           string(Encode(Envelope{ID: strings.Repeat("i", 1025), Body: &Reboot{}})),
	} {
		if _, err := Decode([]byte(document), CPELimits()); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// Garbage counts here too, so the result does not depend on when the collector runs.
func TestWorstInputsWithinTheLimitsAllocateLittle(t *testing.T) {
	limits, budget := CPELimits(), uint64(22<<20)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		budget *= 2 // such a build allocates twice to grow a buffer
	}
	elements, attributes := limits.Elements-20, limits.Attributes-20
	pad := strings.Repeat("x", limits.Bytes/elements/2-16)
	for name, document := range map[string]string{
		"elements":       setting(strings.Repeat("<p:a p:b=''>"+pad+"</p:a>"+pad, elements)),
		"wide tags":      setting(strings.Repeat("<a"+strings.Repeat(" p:b=''", 33)+"/>", attributes/33) + strings.Repeat("<a>"+pad+"</a>"+pad, elements-attributes/33)),
		"one text":       setting("<Value>&" + strings.Repeat("x", limits.Bytes-1000) + "</Value>"),
		"Latin-1 text":   `<?xml version="1.0" encoding="ISO-8859-1"?>` + setting("<Value>&"+strings.Repeat("\xe9", limits.Bytes-1000)+"</Value>"),
		"text in pieces": setting("<Value>" + strings.Repeat(pad+"<![CDATA["+pad+"]]>", elements) + "</Value>"),
		"members":        wrapped("<c:SetParameterAttributes><ParameterList>" + strings.Repeat("<a>"+pad+"</a>"+pad, elements) + "</ParameterList></c:SetParameterAttributes>"),
	} {
		for _, ending := range []string{"", "</broken>"} {
			data := []byte(document + ending)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Decode(data, limits)
			runtime.ReadMemStats(&after)
			allocated := after.TotalAlloc - before.TotalAlloc
			if errors.Is(err, ErrLimit) || allocated > budget {
				t.Errorf("%s%s: allocated %d bytes, error %v", name, ending, allocated, err)
			}
		}
	}
}

func TestRedact(t *testing.T) {
	isSecret := func(name string) bool { return name == "D.Key" }
	for _, document := range []string{
		string(Encode(Envelope{Body: &SetParameterValues{ParameterList: []ParameterValue{
			{Name: "D.Password", Value: "s3cret"}, {Name: "D.Key", Value: "s3cret"}, {Name: "D.URL", Value: "http://u:s3cret/@shown/?t=s3cret"},
		}}})),
		string(Encode(Envelope{Body: &Download{URL: "http://u:s3cret?@h/", Password: "s3cret", Username: "shown"}})),
		wrapped("<shown><Value>s3cret<b>s3cret</b></Value><Name> D.Key </Name></shown>"),
		wrapped("<Password>s3cret</Pass>"),
		wrapped("<A>" + strings.Repeat("s3cret", 50_000) + "</A>"),
		wrapped("<Password>a<s3cret</Password>"),
		wrapped("<Password>a<s3cret>b</Password>"),
	} {
		if got := Redact([]byte(document), isSecret); strings.Contains(got, "s3cret") || !strings.Contains(got, "shown") {
			t.Errorf("got %s", got)
		}
	}
}

// Whatever decodes must encode to something that decodes, and is stable from then on.
func FuzzDecode(f *testing.F) {
	for _, message := range samples() {
		f.Add(Encode(Envelope{ID: "1", Body: message}))
	}
	for _, c := range liberties() {
		f.Add([]byte(c.document))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		Redact(data, nil)
		e, err := Decode(data, CPELimits())
		if _, unknown := e.Body.(*Unknown); err != nil || unknown {
			return
		}
		e.Version, e.UseVersion = V12, 0
		first := Encode(e)
		if second := Encode(mustDecode(t, first)); string(first) != string(second) {
			t.Errorf("%s\nbecame\n%s", first, second)
		}
	})
}
