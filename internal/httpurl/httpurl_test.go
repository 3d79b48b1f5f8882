package httpurl

import (
	"errors"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]error{
		"HTTPS://[2001:db8::1]:7547/a b": nil,
		"http://acs.test:port/":          ErrMalformed,
		"acs.test/cwmp":                  ErrNoScheme,
		"ftp://acs.test/":                ErrScheme,
		"http://:80/":                    ErrNoHost,
		"http://box@acs.test/":           ErrUser,
	} {
		if _, err := Parse(text); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func TestResolve(t *testing.T) {
	base, err := Resolve(nil, "http://box@acs.test/a/b")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Resolve(base, "c?name=box 2"); err != nil || got.String() != "http://box@acs.test/a/c?name=box%202" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Resolve(base, ""); !errors.Is(err, ErrMalformed) {
		t.Errorf("an empty reference: %v", err)
	}
}
