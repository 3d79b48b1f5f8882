package soap

import (
	"slices"
	"testing"
)

func TestRedactAsksOnlyAboutNamesWithValues(t *testing.T) {
	var asked []string
	for _, body := range []Message{
		&GetParameterNamesResponse{ParameterList: []ParameterInfo{{Name: "Device.Listed"}}},
		&GetParameterValuesResponse{ParameterList: []ParameterValue{{Name: "Device.Read", Value: "1"}}},
	} {
		Redact(Encode(Envelope{Body: body}), func(name string) bool { asked = append(asked, name); return false })
	}
	if !slices.Equal(asked, []string{"Device.Read"}) {
		t.Errorf("asked about %q", asked)
	}
}
