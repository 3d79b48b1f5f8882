package lightweight

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

type notification struct {
	XMLName                                     xml.Name `xml:"urn:broadband-forum-org:cwmp:lwnotif-1-0 Notification"`
	TS, UN, CN, OUI, ProductClass, SerialNumber string
	Param                                       []struct{ Name, Value string }
}

func testEnvelope() *Envelope {
	return &Envelope{
		Host: "acs.test:7547", Timestamp: 1_800_000_000, Username: "a<b", Password: "the key",
		Device: soap.DeviceID{OUI: "00AB12", ProductClass: "Box", SerialNumber: "S&1"},
	}
}

func read(t *testing.T, datagram []byte) (request *http.Request, body []byte, parsed notification) {
	t.Helper()
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(datagram)))
	if err == nil {
		body, err = io.ReadAll(request.Body)
	}
	if err == nil {
		err = xml.Unmarshal(body, &parsed)
	}
	if err != nil || !bytes.HasSuffix(datagram, body) {
		t.Fatalf("%v in:\n%s", err, datagram)
	}
	return request, body, parsed
}

func TestMessageIsSignedAsOpenSSLSignsIt(t *testing.T) {
	const value = "é</Value>\r\n&"
	datagrams, _ := testEnvelope().Datagrams([]soap.ParameterValue{{Name: "Device.A", Value: value}})
	request, body, parsed := read(t, datagrams[0])
	head := fmt.Sprint(request.Method, " ", request.RequestURI, " ", request.Host, " ", slices.Sorted(maps.Keys(request.Header)), " ", request.Header["Content-Type"])
	if head != "POST / acs.test:7547 [Content-Length Content-Type Signature] [text/xml; charset=utf-8]" {
		t.Errorf("the head is %s", head)
	}
	got := []string{parsed.TS, parsed.UN, parsed.OUI, parsed.ProductClass, parsed.SerialNumber, parsed.Param[0].Name, parsed.Param[0].Value}
	if !slices.Equal(got, []string{"1800000000", "a<b", "00AB12", "Box", "S&1", "Device.A", value}) || parsed.CN == "" {
		t.Errorf("the body is %s", body)
	}

	openssl := exec.Command(reference.Program(t, "openssl"), "dgst", "-r", "-sha1", "-hmac", "the key")
	openssl.Stdin = bytes.NewReader(body)
	output, err := openssl.Output()
	if want, _, _ := strings.Cut(string(output), " "); err != nil || !strings.EqualFold(request.Header.Get("Signature"), want) {
		t.Errorf("the signature is %s, and openssl says %s: %v", request.Header.Get("Signature"), want, err)
	}
}

func TestManyParametersAreSpreadOverDatagrams(t *testing.T) {
	var params []soap.ParameterValue
	for i := range 100 {
		params = append(params, soap.ParameterValue{Name: fmt.Sprint("Device.P", i), Value: strings.Repeat("a", i)})
	}
	params[40].Value = strings.Repeat("a", 60_000)
	params[50].Value = strings.Repeat("&", 14_000)
	datagrams, tooLong := testEnvelope().Datagrams(params)
	count := 0
	for _, datagram := range datagrams {
		_, _, parsed := read(t, datagram)
		count += len(parsed.Param)
		if len(datagram) > unfragmented && (len(parsed.Param) > 1 || parsed.Param[0].Name != "Device.P40") {
			t.Errorf("%d bytes hold %d parameters", len(datagram), len(parsed.Param))
		}
	}
	if count != 99 || len(datagrams) > 30 || !slices.Equal(tooLong, []string{"Device.P50"}) {
		t.Errorf("%d parameters in %d datagrams, and %q left out", count, len(datagrams), tooLong)
	}
}
