// Package systemd tells systemd that the agent is ready, and that it is still
// alive, as sd_notify(3) describes. Without systemd it does nothing.
package systemd

import (
	"net"
	"os"
	"strconv"
	"time"
)

// sendTimeout bounds the wait for a systemd whose queue is full.
const sendTimeout = 10 * time.Second

// Service is this process as systemd has started it. The zero value has no systemd.
type Service struct {
	socket string
	// watchdog is the unit's WatchdogSec, or 0.
	watchdog time.Duration
}

// TakeFromEnvironment reads systemd's variables, and removes them so that no hook inherits them.
func TakeFromEnvironment() Service {
	s := Service{socket: take("NOTIFY_SOCKET")}
	microseconds, err := strconv.ParseInt(take("WATCHDOG_USEC"), 10, 64)
	pid := take("WATCHDOG_PID")
	if s.socket != "" && err == nil && (pid == "" || pid == strconv.Itoa(os.Getpid())) {
		s.watchdog = time.Duration(microseconds) * time.Microsecond
	}
	return s
}

func take(name string) string {
	value := os.Getenv(name)
	_ = os.Unsetenv(name) // It cannot fail on Unix.
	return value
}

// Ready lets the units start that come after this one.
func (s Service) Ready() error { return s.notify("READY=1") }

func (s Service) ping() error { return s.notify("WATCHDOG=1") }

// notify connects each time, since systemd makes its socket anew when it is re-executed.
func (s Service) notify(message string) error {
	if s.socket == "" {
		return nil
	}
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: s.socket})
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(sendTimeout)) // It fails only if the write will too.
	_, err = conn.Write([]byte(message))
	return err
}
