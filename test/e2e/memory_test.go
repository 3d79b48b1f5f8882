package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/control"
)

const (
	// maxPeakBytes bounds the resident memory that any one input needs.
	maxPeakBytes = 32e6
	// maxCombinedPeakBytes is for all limits at once. A third of it is the binary's own pages.
	maxCombinedPeakBytes = 34e6
)

// forEachWordSize runs a test on this machine's build, and on a 32-bit one if
// the machine can run that.
func forEachWordSize(t *testing.T, test func(t *testing.T, newAgent func(t *testing.T, acsURL string) *box)) {
	needFeatures(t, "simulator")
	builds := []string{runtime.GOARCH}
	if runtime.GOARCH == "amd64" {
		builds = append(builds, "386")
	}
	for _, name := range builds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(t *testing.T, acsURL string) *box {
				b := newBox(t, acsURL, roomyVendor, "platform: {kind: sim}", "log: {trace: true, level: debug}",
					"connection_request: {listen: '127.0.0.1:0', username: acs, password: secret}")
				b.command = []string{distributed(t, "linux-"+name)}
				return b
			})
		})
	}
}

// testPeak gives an input to a fresh agent, which it returns, and bounds the most
// memory that the agent has had resident. A collection can lag by one time slice,
// in which a fast machine allocates megabytes. So a run past the bound is
// repeated: an input that needs that much memory is past it every time.
func testPeak(t *testing.T, name string, input func(t *testing.T) *box) {
	testPeakUnder(t, maxPeakBytes, name, input)
}

func testPeakUnder(t *testing.T, bound float64, name string, input func(t *testing.T) *box) {
	const maxRuns = 20
	t.Run(name, func(t *testing.T) {
		for range maxRuns {
			b := input(t)
			peak := float64(b.procTotal("status", "VmHWM:")) * 1024
			b.stop()
			b.log.text.Reset() // A failure here is no reason to print megabytes of trace.
			t.Logf("peak RSS %.1f MB", peak/1e6)
			if peak < bound {
				return
			}
		}
		t.Errorf("that is not under %.0f MB", bound/1e6)
	})
}

// firstSession waits for the log's line on the first session, and returns it.
func (b *box) firstSession() string {
	b.t.Helper()
	const mark = " retry_count=0 rpcs="
	b.awaitLog(mark, 1)
	_, rest, _ := strings.Cut(b.log.String(), mark)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

func TestPeakMemoryUnderWorstInputs(t *testing.T) {
	inputs := slices.Concat(worstEnvelopes(), worstTrees())
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		for _, input := range inputs {
			testPeak(t, input.name, func(t *testing.T) *box {
				acs := startScript(t, input.steps...)
				b := newAgent(t, acs.url)
				writeFile(t, b.path("printed"), input.printed)
				if input.state != "" {
					writeFile(t, b.path("state/state.json"), input.state)
				}
				b.start()
				outcome := b.firstSession() + "\n" + acs.lastReply()
				if !strings.Contains(outcome, input.want) {
					t.Errorf("expected %q in: %.1200s", input.want, outcome)
				}
				return b
			})
		}
	})
}

// flood opens many connections at once, writes text to each, and reads what comes back.
func flood(network, address, text string, connections int) {
	var clients sync.WaitGroup
	for range connections {
		clients.Go(func() {
			// The agent may refuse or drop any of them.
			if conn, err := net.Dial(network, address); err == nil {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(waitLimit))
				go func() {
					_, _ = io.WriteString(conn, text)
					_ = conn.(interface{ CloseWrite() error }).CloseWrite()
				}()
				_, _ = io.Copy(io.Discard, conn)
			}
		})
	}
	clients.Wait()
}

// publishTooMuch leaves the agent with all the published values that it takes.
func (b *box) publishTooMuch() {
	var lines strings.Builder
	for rows := range slices.Chunk(numbered(12_000, playerTable+"#.Text="+strings.Repeat("a", 65)), 250) {
		fmt.Fprintln(&lines, "publish", strings.Join(rows, " "))
	}
	flood("unix", control.SocketPath(b.path("state")), lines.String(), 1)
	b.mustCLI("get", playerTable+"10000.Text")
}

func TestPeakMemoryUnderFloods(t *testing.T) {
	fill := strings.Repeat
	socket := func(texts ...string) func(*box, string, string) {
		return func(b *box, _, _ string) {
			for _, text := range texts {
				flood("unix", control.SocketPath(b.path("state")), text, 2*control.MaxClients)
			}
		}
	}
	floods := map[string]func(b *box, port, path string){
		"connection requests": func(_ *box, port, path string) {
			request := "GET /" + path + " HTTP/1.1\r\nHost: box\r\n"
			flood("tcp", port, fill(request+fill("A: b\r\n", 1300)+"\r\n", 8), 400)
			flood("tcp", port, request+fill("A", 100_000), 400)
		},
		"datagrams": func(b *box, _, _ string) {
			_, port, _ := strings.Cut(b.mustCLI("get", server+"UDPConnectionRequestAddress"), "=")
			conn, err := net.Dial("udp", strings.TrimSpace(port))
			must(b.t, err)
			defer conn.Close()
			for i := range 20_000 {
				_, err := fmt.Fprintf(conn, "GET http://box?%sts=%d&id=%[2]d&un=acs&cn=n&sig=00 HTTP/1.1\r\n\r\n", fill("a=b&", i%2000), i)
				must(b.t, err)
			}
		},
		"long control lines": socket(fill("a", 1<<20), fill("publish"+fill(" a="+fill("a", 28), 2000)+"\n", 4)),
		"many control words": socket(fill("get"+fill(" a", 32_000)+"\n", 2), fill("publish"+fill(" a=", 21_000)+"\n", 2)),
		"deep control paths": socket("get " + strings.Join(numbered(900, "Device.#"+fill(".a", 29)), " ") + "\n"),
		"publishing and reading": func(b *box, _, _ string) {
			b.publishTooMuch()
			socket("get Device.\n")(b, "", "")
		},
	}
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		for name, run := range floods {
			testPeak(t, name, func(t *testing.T) *box {
				acs, url := startACS(t)
				b := newAgent(t, url)
				writeFile(t, b.path("printed"), "")
				b.start()
				address, _ := acs.Next(t).Value(server + "ConnectionRequestURL")
				port, path, _ := strings.Cut(strings.TrimPrefix(address, "http://"), "/")
				run(b, port, path)
				eventually(t, "the control socket", func() bool { _, err := b.cli("inform"); return err == nil })
				expectEvents(t, acs.Next(t), "X 00AB12 Inform")
				return b
			})
		}
	})
}

func TestPeakMemoryWithTheBoxsSoftwareAtItsLimits(t *testing.T) {
	forEachWordSize(t, func(t *testing.T, newAgent func(*testing.T, string) *box) {
		testPeak(t, "a command with the most rows", func(t *testing.T) *box {
			acs := startScript(t, walkTree()...)
			b := newAgent(t, acs.url)
			writeFile(t, b.path("printed"), printedRows(25_000, strings.Repeat("a", 67)))
			b.start()
			b.firstSession()
			if !strings.Contains(acs.lastReply(), "Row.25000.Text") {
				t.Error("the last row was not read")
			}
			return b
		})
		testPeakUnder(t, maxCombinedPeakBytes, "every limit at once", func(t *testing.T) *box {
			published := make(chan struct{})
			defer close(published)
			steps := append([]http.HandlerFunc{func(w http.ResponseWriter, r *http.Request) {
				<-published
				send(getValues(playerTable))(w, r)
			}}, fillNotes("a", 1_040_000)...)
			for _, input := range worstEnvelopes() {
				if !strings.Contains(input.want, "limit") {
					steps = append(steps, input.steps[0])
				}
			}
			b := newAgent(t, startScript(t, steps...).url)
			writeFile(t, b.path("printed"), "")
			b.start()
			b.awaitLog("InformResponse", 1)
			b.publishTooMuch()
			published <- struct{}{}
			b.awaitLog("msg=session ", 1)
			return b
		})
	})
}
