package trust

import "testing"

func TestKnownChainIsStillJudgedByItsDatesAndItsHost(t *testing.T) {
	short := years{2020, 2035}
	for name, valid := range map[string][3]years{
		"root": {short, always, always}, "intermediate": {always, short, always}, "leaf": {always, always, short},
	} {
		t.Run(name, func(t *testing.T) {
			root := newAuthority(t, nil, valid[0])
			server := newAuthority(t, root, valid[1]).server(t, valid[2])
			now := &clock{year: 1970}
			trust := mustTrust(t, Options{CA: root.pem(), Clock: now})
			for _, step := range []struct {
				year          int
				host, refusal string
			}{
				{1970, "127.0.0.1", ""}, {2036, "127.0.0.1", "expired"}, {2030, "127.0.0.1", ""},
				{2019, "127.0.0.1", "not yet valid"}, {2030, "acs.test", "acs.test"},
			} {
				now.year = step.year
				_, err := handshake(t, trust.Config(step.host), server)
				wantRefusal(t, err, step.refusal)
			}
			_, err := handshake(t, trust.Config("127.0.0.1"), newAuthority(t, nil, always).server(t, always))
			wantRefusal(t, err, "unknown authority")
		})
	}
}
