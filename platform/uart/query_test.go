package uart

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

// newLine returns a query on a pseudo-terminal, and the device's end of it.
func newLine(t *testing.T, request, reply string) (Query, *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	device := os.NewFile(uintptr(fd), "ptmx")
	t.Cleanup(func() { _ = device.Close() })
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	query := Query{Port: "/dev/pts/" + strconv.Itoa(int(number))}
	query.SetDefaults()
	err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0),
		query.Request.UnmarshalText([]byte(request)), query.Reply.UnmarshalText([]byte(reply)))
	if err != nil {
		t.Fatal(err)
	}
	return query, device
}

// onRequest acts once the device has received exactly the request.
func onRequest(t *testing.T, device *os.File, request string, act func()) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		got := make([]byte, len(request))
		if _, err := io.ReadFull(device, got); string(got) != request {
			t.Errorf("the device received %q, %v", got, err)
		}
		act()
	}()
}

func TestAsk(t *testing.T) {
	for name, test := range map[string]struct {
		request, wire, pattern, encoding, reply, want, wantError string
		timeout                                                  time.Duration
	}{
		"text among key presses": {request: `SN?\r\n`, wire: "SN?\r\n", pattern: `SN=(\w+)\r`, reply: "KEY 7\r\n\xFFSN=AB0012\r\n", want: "AB0012"},
		"binary frame":           {request: `\x02\xA5\x00\x03`, wire: "\x02\xA5\x00\x03", pattern: `(?s)\x02\xA5(.{4})\x03`, encoding: "hex", reply: "\x02\xA5\xC3\xA9\n\x00\x03", want: "C3A90A00"},
		"silence":                {request: "?", wire: "?", pattern: "x", wantError: "nothing received in 20ms", timeout: 20 * time.Millisecond},
		"endless talk":           {request: "?", wire: "?", pattern: "x", reply: strings.Repeat("a", maxReply), wantError: "no reply in the first"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			query, device := newLine(t, test.request, test.pattern)
			query.Encoding, query.Timeout = test.encoding, time.Minute
			if test.timeout > 0 {
				query.Timeout = test.timeout
			}
			if test.reply != "" {
				onRequest(t, device, test.wire, func() {
					for i := range len(test.reply) { // Byte by byte, as on a real line.
						_, _ = device.WriteString(test.reply[i : i+1])
					}
				})
			}
			got, err := query.Ask(t.Context())
			if got != test.want || (err != nil) != (test.wantError != "") || err != nil && !strings.Contains(err.Error(), test.wantError) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

// slowPort has received its pieces, and takes a while to hand over each.
type slowPort struct {
	serial.Port
	pieces         []string
	delay, timeout time.Duration
}

func (p *slowPort) SetReadTimeout(timeout time.Duration) error { p.timeout = timeout; return nil }

func (p *slowPort) Read(buffer []byte) (int, error) {
	if len(p.pieces) == 0 {
		time.Sleep(p.timeout)
		return 0, nil
	}
	time.Sleep(p.delay)
	n := copy(buffer, p.pieces[0])
	p.pieces = p.pieces[1:]
	return n, nil
}

func TestRepliesThatEndWithTheTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		port            slowPort
		want, wantError string
	}{
		"no terminator":      {port: slowPort{pieces: []string{"SN=AB", "0012"}}, want: "AB0012"},
		"starved of the CPU": {port: slowPort{pieces: []string{"SN=AB", "0012"}, delay: time.Minute}, want: "AB0012"},
		"wrong reply":        {port: slowPort{pieces: []string{"ERR\xFE"}}, wantError: `begin "ERR\xfe"`},
	} {
		synctest.Test(t, func(t *testing.T) {
			query := Query{Timeout: time.Second}
			if err := query.Reply.UnmarshalText([]byte(`SN=(\w+)`)); err != nil {
				t.Fatal(err)
			}
			got, err := query.await(&test.port)
			if string(got) != test.want || (err != nil) != (test.wantError != "") || err != nil && !strings.Contains(err.Error(), test.wantError) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		})
	}
}

func TestAskEndsWithItsContext(t *testing.T) {
	query, device := newLine(t, "?", "x")
	query.Timeout = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	onRequest(t, device, "?", cancel)
	if _, err := query.Ask(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAbsentPortIsErrNotExist(t *testing.T) {
	if _, err := (Query{Port: t.TempDir() + "/ttyS9"}).Ask(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, text := range []string{`\xZZ`, `\`, "€"} {
		if new(Bytes).UnmarshalText([]byte(text)) == nil {
			t.Errorf("accepted the request %q", text)
		}
	}
	for _, text := range []string{"(", "(a)(b)"} {
		if new(Pattern).UnmarshalText([]byte(text)) == nil {
			t.Errorf("accepted the pattern %q", text)
		}
	}
}

func FuzzBytes(f *testing.F) {
	f.Add([]byte("a\"'\\\x00\xA5\\x41"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var back Bytes
		_ = back.UnmarshalText(data)
		if err := back.UnmarshalText([]byte(Bytes(data).String())); err != nil || !bytes.Equal(back, data) {
			t.Errorf("%q came back as %q, %v", data, []byte(back), err)
		}
	})
}
