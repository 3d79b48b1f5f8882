//go:build qemu

package main

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// waitTimeout bounds every wait. It is long because the host may be busy.
const waitTimeout = 5 * time.Minute

// console is the box's first UART, which carries a root shell and the system's log.
type console struct {
	t        *testing.T
	keyboard io.Writer
	// off is closed when QEMU has ended.
	off      chan struct{}
	commands int

	mu     sync.Mutex
	screen strings.Builder
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.screen.WriteString(strings.ReplaceAll(string(p), "\r", ""))
	return len(p), nil
}

func (c *console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.screen.String()
}

// await returns the groups of the pattern's nth match, counted from 1.
func (c *console) await(pattern string, n int) []string {
	c.t.Helper()
	sought := regexp.MustCompile(pattern)
	for deadline := time.After(waitTimeout); ; {
		if matches := sought.FindAllStringSubmatch(c.text(), n); len(matches) == n {
			return matches[n-1][1:]
		}
		select {
		case <-c.off:
			c.t.Fatalf("QEMU ended before the console showed %q", pattern)
		case <-deadline:
			c.t.Fatalf("the console did not show %q", pattern)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// shell runs a command line that must succeed, and returns the words that it printed.
func (c *console) shell(line string) string {
	c.t.Helper()
	c.await(`built-in shell`, strings.Count(c.text(), "loader: booting")-strings.Count(c.text(), "image is broken"))
	c.commands++
	// The answer is written at once, so no log line can split it.
	fmt.Fprintf(c.keyboard, "set -f; out=$( (%s) 2>&1); echo \"<$((%d)) $?\" $out '>>'\n", line, c.commands)
	answer := c.await(fmt.Sprintf(`<%d (\d+) (.*?) ?>>`, c.commands), 1)
	if answer[0] != "0" {
		c.t.Fatalf("%s: status %s: %s", line, answer[0], answer[1])
	}
	return answer[1]
}

func (c *console) expect(line, want string) {
	c.t.Helper()
	if got := c.shell(line); got != want {
		c.t.Errorf("%s printed %q, want %q", line, got, want)
	}
}
