package usp

import (
	"strings"
	"testing"
)

func TestDefaultEndpointID(t *testing.T) {
	for serial, want := range map[string]string{
		"SN-1_a":                "os::00AB12-SN-1_a",
		"1.2 3/é%":              "os::00AB12-1%2E2%203%2F%C3%A9%25",
		strings.Repeat("7", 43): "os::00AB12-" + strings.Repeat("7", 43),
	} {
		if got := defaultEndpointID("00AB12", serial); got != want {
			t.Errorf("%q gives %s, want %s", serial, got, want)
		}
	}
}

func TestLongSerialsGiveValidAndDistinctIDs(t *testing.T) {
	serials := map[string]string{}
	for plain := range 64 {
		for _, end := range []string{"1", "2"} {
			serial := strings.Repeat("7", plain) + strings.Repeat(".", 63-plain) + end
			id := defaultEndpointID("00AB12", serial)
			if err := checkOwnID(id); err != nil || strings.Contains(id, ".") || serials[id] != "" {
				t.Errorf("%q gives %s, as does %q: %v", serial, id, serials[id], err)
			}
			serials[id] = serial
		}
	}
}
