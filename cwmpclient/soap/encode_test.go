package soap

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const awkward = "a<b>&\"c' é\r\n\t]]> 📺"

// samples has every message, with every argument set.
func samples() []Message {
	start := time.Date(2040, 1, 2, 3, 4, 5, 0, time.UTC)
	end := start.Add(time.Minute)
	values := []ParameterValue{
		{"D.A", awkward, "string"}, {"D.B", "", "string"}, {"D.C", "7", "unsignedInt"}, {"D.D", "-7", "int"},
		{"D.E", "true", "boolean"}, {"D.F", "2040-01-02T03:04:05Z", "dateTime"}, {"D.G", "AAE=", "base64"},
		{"D.H", "0A", "hexBinary"}, {"D.I", "18446744073709551615", "unsignedLong"},
	}
	const image, url = "1 Firmware Upgrade Image", "http://files.test/a?b=1&c=2"
	subscriber := []string{"Subscriber"}
	return []Message{
		&Inform{DeviceID{"Acme", "00AB12", "Box", "S1"}, []Event{{"1 BOOT", ""}, {"M Reboot", "k"}}, start, 3, values},
		&InformResponse{},
		&GetRPCMethods{}, &GetRPCMethodsResponse{[]string{"Inform", "Reboot"}},
		&GetParameterValues{[]string{"D.", ""}}, &GetParameterValuesResponse{values}, &GetParameterValuesResponse{},
		&SetParameterValues{values, "key"}, &SetParameterValuesResponse{1},
		&GetParameterNames{"D.", true}, &GetParameterNamesResponse{[]ParameterInfo{{"D.", false}, {"D.A", true}}},
		&GetParameterAttributes{[]string{"D."}},
		&GetParameterAttributesResponse{[]ParameterAttribute{{"D.A", 2, subscriber}, {"D.B", 0, nil}, {"D.C", 1, subscriber}}},
		&SetParameterAttributes{[]AttributeChange{{"D.A", true, 2, false, nil}, {"D.B", false, 0, true, subscriber}}},
		&SetParameterAttributesResponse{},
		&AddObject{"D.T.", "key"}, &AddObjectResponse{1<<32 - 1, 1},
		&DeleteObject{"D.T.1.", "key"}, &DeleteObjectResponse{1},
		&Reboot{strings.Repeat("é", 32)}, &RebootResponse{},
		&FactoryReset{}, &FactoryResetResponse{},
		&ScheduleInform{60, "k"}, &ScheduleInformResponse{},
		&Download{"k", image, url, "u", "p", 1<<32 - 1, "f", 5, "http://s", "http://f"}, &DownloadResponse{0, start, end}, &DownloadResponse{Status: 1},
		&ScheduleDownload{"k", image, url, "u", "p", 9, "f", []TimeWindow{{1, 2, "1 At Any Time", "m", -1}, {3, 4, "3 When Idle", "", 2}}},
		&ScheduleDownloadResponse{},
		&Upload{"k", "2 Vendor Log File", url, "u", "p", 5}, &UploadResponse{0, start, end},
		&CancelTransfer{"k"}, &CancelTransferResponse{},
		&GetAllQueuedTransfers{}, &GetAllQueuedTransfersResponse{[]QueuedTransfer{{"k", 2, true, image, 9, "f"}}},
		&TransferComplete{"k", DownloadFailure, "why", start, end, false}, &TransferCompleteResponse{},
		&Fault{InvalidArguments, "bad", []ParameterFault{{"D.A", NonWritableParameter, "read-only"}, {"D.B", InvalidParameterValue, ""}}},
		Faultf(ACSRetryRequest, "again"),
	}
}

func mustDecode(t testing.TB, data []byte) Envelope {
	t.Helper()
	e, err := Decode(data, CPELimits())
	if err != nil {
		t.Fatalf("%v in %.2000s", err, data)
	}
	return e
}

func TestEveryMessageSurvivesARoundTrip(t *testing.T) {
	for _, message := range samples() {
		sent := Envelope{V12, " <id> ", true, V13, []Version{V10, V14}, time.Minute, message}
		data := Encode(sent)
		if got := mustDecode(t, data); !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v with %+v, want %+v", got, got.Body, message)
		}
		if !isASCII(data) || bytes.Contains(data, []byte("CDATA")) {
			t.Errorf("not plain ASCII text: %s", data)
		}
	}
}

func TestEveryMessageIsValidInEachNamespace(t *testing.T) {
	var envelopes [][]byte
	for _, version := range []Version{V10, V11, V12} {
		messages := samples()
		for code := DownloadFailure; code <= TimeWindowsMissed; code++ {
			if code != UnsupportedProtocol {
				messages = append(messages, &TransferComplete{FaultCode: code, FaultString: strings.Repeat("é", 300)})
			}
		}
		for _, message := range messages {
			if version.HasMethod(strings.TrimSuffix(message.Method(), "Response")) {
				envelopes = append(envelopes, Encode(Envelope{Version: version, ID: "1", Body: message}))
			}
		}
	}
	envelopes = append(envelopes,
		Encode(Envelope{Version: V14, SupportedVersions: []Version{V10, V14}, SessionTimeout: time.Minute, Body: samples()[0]}),
		Encode(Envelope{Version: V14, UseVersion: V14, HoldRequests: true, Body: &InformResponse{}}))
	reference.ValidateEnvelopes(t, envelopes...)
}

func TestSpelling(t *testing.T) {
	local := time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600))
	for _, c := range []struct {
		version Version
		message Message
		want    string
	}{
		{V14, &Reboot{}, `xmlns:cwmp="urn:dslforum-org:cwmp-1-2"`},
		{V12, &Inform{CurrentTime: local}, "<CurrentTime>2030-01-02T03:04:05+01:00<"},
		{V12, &Inform{CurrentTime: time.Time{}.Add(time.Hour)}, "<CurrentTime>0001-01-01T01:00:00<"},
		{V12, &DownloadResponse{StartTime: local}, "<StartTime>2030-01-02T02:04:05Z</StartTime><CompleteTime>0001-01-01T00:00:00Z<"},
		{V12, &GetParameterNamesResponse{[]ParameterInfo{{"A", true}}}, `arrayType="cwmp:ParameterInfoStruct[1]"><ParameterInfoStruct><Name>A</Name><Writable>1<`},
		{V12, &GetParameterValuesResponse{[]ParameterValue{{Value: "\x00\xff"}}}, `<Value xsi:type="xsd:string">&#65533;&#65533;<`},
		{V12, Faultf(InvalidParameterName, ""), "<faultcode>Client</faultcode><faultstring>CWMP fault<"},
		{V12, Faultf(ResourcesExceeded, ""), "<faultcode>Server<"},
		{V10, &TransferComplete{FaultCode: FileCorrupted}, "<FaultCode>9010<"},
		{V10, &TransferComplete{FaultCode: FileServerUnreachable, IsUpload: true}, "<FaultCode>9011<"},
		{V11, &TransferComplete{FaultCode: FileCorrupted}, "<FaultCode>9018<"},
	} {
		if got := Encode(Envelope{Version: c.version, Body: c.message}); !bytes.Contains(got, []byte(c.want)) {
			t.Errorf("no %s in %s", c.want, got)
		}
	}
}

func TestFaultListsEveryParameterUpToASizeLimit(t *testing.T) {
	fault := func(name string) []byte {
		f := Faultf(InvalidArguments, "bad")
		for range 5000 {
			f.Parameters = append(f.Parameters, ParameterFault{name, InvalidParameterName, "no such parameter: " + name})
		}
		return Encode(Envelope{Body: f})
	}
	if n := bytes.Count(fault(strings.Repeat("a", 150)), []byte("<ParameterName>")); n != 5000 {
		t.Errorf("%d of 5000 ordinary faults were sent", n)
	}
	if size := len(fault(strings.Repeat(">", 256))); size > 3<<20 {
		t.Errorf("the fault takes %d bytes", size)
	}
}

func TestVersionText(t *testing.T) {
	var v Version
	if err := v.UnmarshalText([]byte("1.3")); err != nil || v != V13 || v.String() != "1.3" {
		t.Errorf("got %v, %v", v, err)
	}
	if err := v.UnmarshalText([]byte("1.5")); err == nil {
		t.Error("1.5 was accepted")
	}
}

func manyValues(n int) []ParameterValue {
	values := make([]ParameterValue, n)
	for i := range values {
		values[i] = ParameterValue{fmt.Sprintf("Device.Services.STBService.1.Components.FrontEnd.%d.Name", i), fmt.Sprint(i * 977), []string{"string", "unsignedInt", "boolean", "int"}[i%4]}
	}
	return values
}

func BenchmarkEncodeValues(b *testing.B) {
	for _, n := range []int{10, 500, 5000, 50000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			e := Envelope{ID: "1", Body: &GetParameterValuesResponse{manyValues(n)}}
			b.ReportAllocs()
			for b.Loop() {
				Encode(e)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/parameter")
		})
	}
}

func BenchmarkDecodeValues(b *testing.B) {
	for _, n := range []int{10, 500, 5000, 50000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			data := Encode(Envelope{ID: "1", Body: &SetParameterValues{ParameterList: manyValues(n)}})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Decode(data, ACSLimits()); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/parameter")
		})
	}
}

// lazyMembers relies on etree calling the WriteTo of a token that is not its own.
func TestListsAreWrittenMemberByMember(t *testing.T) {
	const pieceSize, longestMember = 4 << 10, 256
	want := &GetParameterValuesResponse{ParameterList: manyValues(1000)}
	var whole []byte
	for piece := range Pieces(Envelope{Version: V12, Body: want}, pieceSize) {
		if len(piece) > pieceSize+longestMember {
			t.Fatalf("a piece has %d bytes", len(piece))
		}
		whole = append(whole, piece...)
	}
	if got, err := Decode(whole, ACSLimits()); err != nil || !reflect.DeepEqual(got.Body, want) {
		t.Errorf("the pieces do not add up to the list: %v", err)
	}
}
