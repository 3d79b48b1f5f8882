package dhcp_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/dhcp"
)

const forumNumber = "\x00\x00\x0d\xe9"

func inOption125(data string) string { return forumNumber + string([]byte{byte(len(data))}) + data }

func TestParseGateway(t *testing.T) {
	whole := dhcp.Identity{OUI: "00D09E", SerialNumber: "G1", ProductClass: "Hub"}
	for name, test := range map[string]struct {
		option  int
		payload string
		want    dhcp.Identity
		refusal string
	}{
		"125":                  {125, inOption125("\x04\x0600D09E\x05\x02G1\x06\x03Hub"), whole, ""},
		"17":                   {17, forumNumber + "\x00\x0e\x00\x0600D09E\x00\x0f\x00\x02G1\x00\x10\x00\x03Hub", whole, ""},
		"lower case and NULs":  {125, inOption125("\x04\x0700d09e\x00\x05\x03G1\x00\x06\x03Hub"), whole, ""},
		"after another vendor": {125, "\x00\x00\x00\x09\x03\x05\x01x" + inOption125("\x05\x02G1"), dhcp.Identity{SerialNumber: "G1"}, ""},
		"the box's own echoed": {125, inOption125("\x01\x0600AB12\x02\x01S"), dhcp.Identity{}, ""},
		"discovery in 17":      {17, forumNumber + "\x00\x04\x00\x042000", dhcp.Identity{}, ""},
		"empty":                {17, "", dhcp.Identity{}, ""},
		"a binary OUI":         {125, inOption125("\x05\x02G1\x04\x03\x00\xd0\x9e"), dhcp.Identity{}, "OUI"},
		"an OUI with a letter": {125, inOption125("\x04\x0600G09E"), dhcp.Identity{}, "OUI"},
		"a line break":         {125, inOption125("\x05\x03a\nb"), dhcp.Identity{}, "serial number"},
		"a long class":         {125, inOption125("\x06\x41" + strings.Repeat("a", 65)), dhcp.Identity{}, "product class"},
		"cut short":            {125, inOption125("\x05\x09G1"), dhcp.Identity{}, "cut short"},
		"43":                   {43, "\x05\x02G1", dhcp.Identity{}, "125 or 17"},
	} {
		got, err := dhcp.ParseGateway(test.option, []byte(test.payload))
		if got != test.want || (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	if _, err := dhcp.ParseGateway(17, []byte("\x00\x00\x00\x09")); !errors.Is(err, dhcp.ErrOtherVendor) {
		t.Errorf("another vendor's option 17: %v", err)
	}
}

func TestDevicePayload(t *testing.T) {
	box := dhcp.Identity{OUI: "00AB12", SerialNumber: "S1", ProductClass: "Box"}
	for option, want := range map[int]string{
		125: inOption125("\x01\x0600AB12\x02\x02S1\x03\x03Box"),
		17:  forumNumber + "\x00\x0b\x00\x0600AB12\x00\x0c\x00\x02S1\x00\x0d\x00\x03Box",
	} {
		if got, err := dhcp.DevicePayload(option, box); string(got) != want || err != nil {
			t.Errorf("option %d: %q, %v", option, got, err)
		}
	}
	box.ProductClass = ""
	if got, _ := dhcp.DevicePayload(125, box); string(got) != inOption125("\x01\x0600AB12\x02\x02S1") {
		t.Errorf("without a product class: %q", got)
	}
	box.SerialNumber = strings.Repeat("\U0001F4FA", 64)
	if got, err := dhcp.DevicePayload(125, box); err == nil {
		t.Errorf("an identity that is too long gave %q", got)
	}
}
