package e2e

import (
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestPeakMemoryWithCompression(t *testing.T) {
	// Random text makes the reply long even when it is compressed.
	var rows strings.Builder
	for i := range 25_000 {
		fmt.Fprintf(&rows, "Row.%d.Text=%.67s\n", i+1, rand.Text()+rand.Text()+rand.Text())
	}
	const state = `{"version": 1, "model": {"values": {"` + server + `HTTPCompression": "GZIP"}}}`
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		for name, input := range map[string]worstInput{
			"the most rows":   {steps: walkTree(), printed: rows.String(), want: "Row.25000.Text"},
			"the most stored": {steps: fillNotes("a", 1_040_000), want: "9004"},
		} {
			testPeak(t, name, func(t *testing.T) *box {
				acs := &script{steps: input.steps}
				b := newAgent(t, serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.ContentLength > 0 {
						plain, err := gzip.NewReader(r.Body)
						if err != nil {
							t.Error(err)
							return
						}
						r.Body = plain
					}
					acs.ServeHTTP(w, r)
				})))
				writeFile(t, b.path("printed"), input.printed)
				writeFile(t, b.path("state/state.json"), state)
				b.start()
				b.firstSession()
				if !strings.Contains(acs.lastReply(), input.want) {
					t.Errorf("expected %q in: %.1200s", input.want, acs.lastReply())
				}
				return b
			})
		}
	})
}
