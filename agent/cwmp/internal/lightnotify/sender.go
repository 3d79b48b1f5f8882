package lightnotify

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/lightweight"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// sendTimeout includes looking up the host.
const sendTimeout = 30 * time.Second

// Sender sends in the background, so that a slow DNS server delays no session.
// Between notifications it has no goroutine and no socket.
type Sender struct {
	// Dial must refuse the targets that the ACS may not choose.
	Dial platform.DialFunc
	Log  *slog.Logger
	// Finished is called when IsBusy has turned false.
	Finished func()

	busy    atomic.Bool
	running sync.WaitGroup
	cancel  context.CancelFunc

	lastTimestamp int64
	// failing keeps a target that is out of reach from filling the log.
	failing bool
}

// IsBusy is true while Send must not be called.
func (s *Sender) IsBusy() bool { return s.busy.Load() }

// Send tries once. Nothing says whether a datagram has arrived.
func (s *Sender) Send(envelope lightweight.Envelope, params []soap.ParameterValue) {
	// The ACS drops a message whose time is before that of the last (TR-069 M.2.2).
	envelope.Timestamp = max(envelope.Timestamp, s.lastTimestamp)
	s.lastTimestamp = envelope.Timestamp
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	s.cancel = cancel
	s.busy.Store(true)
	s.running.Go(func() {
		defer cancel()
		err := s.send(ctx, &envelope, params)
		if err != nil && !s.failing {
			s.Log.Warn("a lightweight notification was not sent", "error", err)
		}
		s.failing = err != nil
		s.busy.Store(false)
		s.Finished()
	})
}

func (s *Sender) send(ctx context.Context, envelope *lightweight.Envelope, params []soap.ParameterValue) error {
	conn, err := s.Dial(ctx, "udp", envelope.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	defer stopWatching()
	datagrams, tooLong := envelope.Datagrams(params)
	for _, datagram := range datagrams {
		if _, err := conn.Write(datagram); err != nil {
			return err
		}
	}
	if len(tooLong) > 0 {
		return fmt.Errorf("the value of %s is too long for a datagram", tooLong[0])
	}
	return nil
}

// Close gives up what is being sent.
func (s *Sender) Close() {
	if s.cancel != nil {
		s.cancel()
	}
	s.running.Wait()
}
