package digest

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var mufasa = Credentials{"Mufasa", "Circle of Life"}

func mufasaOnly(name string) (string, bool) { return mufasa.Password, name == mufasa.Username }

func choose(t *testing.T, user Credentials, headers ...string) *Authorizer {
	t.Helper()
	a, err := Choose(headers, user)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestExamplesOfRFC7616(t *testing.T) {
	for algorithm, want := range map[string]string{
		"MD5":     "8ca523f5e9506fed4657c9700eebdbec",
		"SHA-256": "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1",
	} {
		a := choose(t, mufasa, `Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=`+algorithm+
			`, nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", opaque="FQhe/qaU925kfnzjCev0ciny7QMkPqMAFRtzCUYo5tdS"`)
		a.exchange.cnonce = "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
		got := parseFields(a.Header("GET", "/dir/index.html"))[0].params
		if got["response"] != want || got["nc"] != "00000001" || !strings.HasPrefix(got["opaque"], "FQhe/") {
			t.Errorf("%s: %v", algorithm, got)
		}
		a.NewConnection()
		if next := parseFields(a.Header("GET", "/"))[0].params; next["nc"] != "00000002" || next["cnonce"] == got["cnonce"] {
			t.Errorf("%s, on a second connection: %v", algorithm, next)
		}
	}
}

func TestChoice(t *testing.T) {
	for _, c := range []struct{ offered, want, unwanted string }{
		{`basic realm="x"`, "Basic TXVmYXNhOkNpcmNsZSBvZiBMaWZl", "Digest"},
		{`Basic realm="a, Digest b", Digest realm="r",qop="auth-int,auth",nonce="n"`, "qop=auth,", "algorithm"},
		{"Digest nonce=a, algorithm=MD5\nDigest nonce=b, algorithm=sha-256", `nonce="b"`, "cnonce"},
		{"Negotiate YII=\nDigest nonce=a, algorithm=SHA-512-256\nDigest nonce = b,algorithm=MD5-sess", "cnonce=", "qop"},
		{`Digest realm="a \"b\"", nonce="n", opaque=""`, `realm="a \"b\""`, "nc="},
	} {
		got := choose(t, mufasa, strings.Split(c.offered, "\n")...).Header("POST", "/")
		if !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("%s\nwas answered with %s", c.offered, got)
		}
	}
}

func TestUnusableChallengesAreNamed(t *testing.T) {
	if _, err := Choose(nil, mufasa); !errors.Is(err, ErrNoChallenge) {
		t.Errorf("no challenge: %v", err)
	}
	for offered, want := range map[string]string{
		"NTLM":                            "NTLM",
		`Digest nonce=n, qop="auth-int"`:  "qop=auth-int",
		"Digest nonce=n, algorithm=SHA-1": "algorithm=SHA-1",
		"Digest realm=r":                  "nonce",
	} {
		if _, err := Choose([]string{offered}, mufasa); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", offered, err)
		}
	}
}

func TestServer(t *testing.T) {
	for _, algorithm := range []Algorithm{MD5, MD5Sess, SHA256, SHA256Sess} {
		var now time.Duration
		config := ServerConfig{Realm: "box", Algorithm: algorithm, Uptime: func() time.Duration { return now }}
		s := NewServer(config)
		expect := func(what, header string, want error) {
			t.Helper()
			if _, err := s.Verify(header, "GET", "/a?b", mufasaOnly); !errors.Is(err, want) {
				t.Errorf("%s, %s: got %v, want %v", algorithm, what, err, want)
			}
		}
		a := choose(t, mufasa, s.Challenge(nil))
		first := a.Header("GET", "/a?b")
		expect("first use", first, nil)
		expect("replay", first, ErrStale)
		expect("next count", a.Header("GET", "/a?b"), nil)
		expect("other target", a.Header("GET", "/a"), ErrDenied)
		expect("other method", a.Header("PUT", "/a?b"), ErrDenied)
		expect("nothing", "", ErrNoCredentials)
		expect("Basic", Basic(mufasa).Header("GET", "/a?b"), ErrNoCredentials)
		expect("wrong password", choose(t, Credentials{"Mufasa", "x"}, s.Challenge(nil)).Header("GET", "/a?b"), ErrDenied)
		expect("unknown user", choose(t, Credentials{"Scar", mufasa.Password}, s.Challenge(nil)).Header("GET", "/a?b"), ErrDenied)
		expect("foreign nonce", choose(t, mufasa, NewServer(config).Challenge(nil)).Header("GET", "/a?b"), ErrStale)
		now += 6 * time.Minute
		expect("expired", a.Header("GET", "/a?b"), ErrStale)
		if a.Stale() || !choose(t, mufasa, s.Challenge(ErrStale)).Stale() {
			t.Error("only a stale nonce must be flagged")
		}
	}
}

func TestReplayFailsAfterTheNonceIsForgotten(t *testing.T) {
	s := NewServer(ServerConfig{Capacity: 4, Uptime: func() time.Duration { return 0 }})
	var used []string
	for range 50 {
		used = append(used, choose(t, mufasa, s.Challenge(nil)).Header("GET", "/"))
		if _, err := s.Verify(used[len(used)-1], "GET", "/", mufasaOnly); err != nil {
			t.Fatal(err)
		}
	}
	if held := len(s.recent) + len(s.older); held > 8 {
		t.Errorf("%d nonces are held", held)
	}
	for i, header := range used {
		if _, err := s.Verify(header, "GET", "/", mufasaOnly); !errors.Is(err, ErrStale) {
			t.Errorf("replay of request %d: %v", i, err)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	f.Add(`Digest realm="GenieACS",qop="auth,auth-int",nonce="1b1a", Basic realm=x`)
	f.Add(`Digest username="Mufasa", nonce="00\"", nc=00000001, cnonce="c", response="0"`)
	s := NewServer(ServerConfig{Uptime: func() time.Duration { return 0 }})
	f.Fuzz(func(t *testing.T, header string) {
		if _, err := s.Verify(header, "GET", "/", mufasaOnly); err == nil {
			t.Error("accepted without a nonce")
		}
		if a, err := Choose([]string{header}, Credentials{Username: header}); err == nil {
			if answer := a.Header("GET", "/"); strings.ContainsAny(answer, "\r\n\x00") || !a.IsBasic() && len(parseFields(answer)) != 1 {
				t.Errorf("text escaped from its quotes: %q", answer)
			}
		}
	})
}
