package main

import (
	"strings"
	"testing"
)

func TestOwnLicence(t *testing.T) {
	for text, want := range map[string]string{
		"SPDX-License-Identifier: MIT\n\nText\n":                    "MIT",
		"\ufeffSPDX-License-Identifier: MIT OR Apache-2.0 \r\nText": "MIT OR Apache-2.0",
		"MIT License\n":              "",
		"SPDX-License-Identifier:\n": "",
	} {
		if got, err := ownLicence([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestUnknownLicenceStopsTheRelease(t *testing.T) {
	m := module{"example.com/m", "v1.0.0", []licenceFile{{"LICENSE", []byte("Ask before use. Not https://opensource.org/licenses/MIT")}}}
	if got, err := m.licences(); err == nil || !strings.Contains(err.Error(), "example.com/m@v1.0.0") {
		t.Errorf("got %q, %v", got, err)
	}
}
