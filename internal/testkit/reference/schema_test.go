package reference

import (
	"fmt"
	"testing"
)

func TestValidationTellsGoodEnvelopesFromBad(t *testing.T) {
	const (
		reboot   = `<c:Reboot><CommandKey>k</CommandKey></c:Reboot>`
		versions = `<c:SupportedCWMPVersions s:mustUnderstand="0">1.0,1.4</c:SupportedCWMPVersions>`
	)
	for _, c := range []struct {
		version, header, body string
		valid                 bool
	}{
		{"1-0", "", reboot, true},
		{"1-1", "", reboot, true},
		{"1-2", versions, reboot, true},
		{"1-0", versions, reboot, false},
		{"1-9", "", reboot, false},
		{"1-2", "", `<c:Reboot/>`, false},
		{"1-2", "", `<c:Restart/>`, false},
		{"1-2", "", reboot + reboot, false},
		{"1-2", `<c:ID>1</c:ID>`, reboot, false},
	} {
		envelope := fmt.Appendf(nil, `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:c="urn:dslforum-org:cwmp-%s">`+
			`<s:Header>%s</s:Header><s:Body>%s</s:Body></s:Envelope>`, c.version, c.header, c.body)
		if err := validate(t, envelope); (err == nil) != c.valid {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
