package control

import (
	"bufio"
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

// ordinaryStart is how long clients are kept waiting for an agent that is starting.
const ordinaryStart = 500 * time.Millisecond

// ServeStarting answers for an agent that is slow to start, until ctx ends. It
// serves one status, refuses all else, and hangs up, so that a player connects
// again as it does when the agent is restarted.
func (s *Socket) ServeStarting(ctx context.Context, status func() Status) {
	select {
	case <-time.After(ordinaryStart):
	case <-ctx.Done():
		return
	}
	slots := make(chan struct{}, MaxClients)
	for conn := s.next(ctx); conn != nil; conn = s.next(ctx) {
		select {
		case slots <- struct{}{}:
			go func() {
				answerStarting(conn, status)
				<-slots
			}()
		default:
			conn.Close()
		}
	}
}

func answerStarting(conn net.Conn, status func() Status) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(sendTimeout)) // It fails only if the connection is closed already.
	request, err := bufio.NewReader(io.LimitReader(conn, MaxLine)).ReadString('\n')
	if err != nil {
		return
	}
	current := status()
	reply := errorLine("error", string(Starting), refuse(Starting, "the agent is starting: %s", current.Reason))
	if strings.TrimSpace(request) == "status" {
		if line, err := statusLine(current); err == nil {
			reply = slices.Concat(line, []byte("ok\n"))
		}
	}
	_, _ = conn.Write(reply) // A client that has gone needs no answer.
}
