package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	xmppFlood = flag.Duration("xmpp-flood", time.Second, "how long an XMPP server floods, and stalls")
	xmppBoxes = flag.Int("xmpp-boxes", 1000, "the agents that BenchmarkXMPPReturn runs, at about 4 MB each")
)

// BenchmarkXMPPReturn restarts Prosody under many agents, and prints how they come back.
func BenchmarkXMPPReturn(b *testing.B) {
	site := newXMPPSite(b)
	prosody := site.newProsody()
	process := prosody.Start(site.Operator.Start)
	first := site.newBox()
	site.provision(first.start)
	first.stop()
	provisioned, err := json.Marshal(map[string]any{"version": 1, "model": first.stored("model")})
	must(b, err)

	logins := func() int { return strings.Count(prosody.Log(), "Authenticated as") }
	for i := range *xmppBoxes {
		each := site.newBox()
		each.configure(site.url, fmt.Sprintf("acs: {url: %q, ca_file: $DIR/ca.pem}", site.url)) // No port, since they share one address.
		writeFile(b, each.path("root/proc/device-tree/serial-number"), fmt.Sprintf("SN%010d", 1000+i))
		writeFile(b, each.path("state/state.json"), string(provisioned))
		each.start()
		b.Cleanup(func() { each.log = output{} }) // A failure would print a thousand logs.
		eventually(b, "the boxes to keep up", func() bool { return logins() > i-30 })
	}
	time.Sleep(2*time.Minute + 10*time.Second) // A younger connection would count as a failed attempt.
	if logins() <= *xmppBoxes {
		b.Fatalf("only %d boxes have logged in", logins()-1)
	}
	sessions := len(site.acs.Sessions())

	stopProsody(b, process)
	lost := time.Now()
	prosody.Start(site.Operator.Start)
	var perSecond []int
	for back := 0; back < *xmppBoxes && time.Since(lost) < 3*time.Minute; {
		time.Sleep(time.Until(lost.Add(time.Duration(len(perSecond)+1) * time.Second)))
		now := logins()
		perSecond = append(perSecond, now-back)
		back = now
	}
	var perTen []int
	for seconds := range slices.Chunk(perSecond, 10) {
		sum := 0
		for _, count := range seconds {
			sum += count
		}
		perTen = append(perTen, sum)
	}
	fmt.Printf("%d of %d boxes were back after %d s, at most %d in a second, with %d CWMP sessions; in each 10 s: %v\n",
		logins(), *xmppBoxes, len(perSecond), slices.Max(perSecond), len(site.acs.Sessions())-sessions, perTen)
}
