package control

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// shutdownGrace is how long a stopping agent waits for its last replies to be read.
const shutdownGrace = time.Second

// peer is one connection. Its requests are served one after another.
type peer struct {
	*server
	conn  net.Conn
	owner bool
	// model is the tree as role sees it.
	role  datamodel.Role
	model *datamodel.Model
	// gone is closed when the last request has been served.
	gone chan struct{}

	// Only the goroutine that serves requests uses these.
	holdsBusy bool
	published bool
	stopWatch func()
	software  *external.Connection
	// tied has the connection's values end with it.
	tied bool

	sending sync.Mutex
	out     *bufio.Writer

	notices noticeQueue
	writes  pendingWrites
}

func newPeer(s *server, conn net.Conn, owner bool) *peer {
	role := datamodel.ControlGroup
	if owner {
		role = datamodel.Owner
	}
	return &peer{
		server: s, conn: conn, owner: owner, role: role, model: s.backend.Model().As(role),
		software: s.backend.External().Connect(), gone: make(chan struct{}), out: bufio.NewWriter(deadlineWriter{conn}),
	}
}

func (p *peer) serve(ctx context.Context) {
	defer p.release(ctx)
	defer context.AfterFunc(ctx, func() {
		_ = p.conn.SetReadDeadline(time.Now()) // It fails only if the connection is closed already.
		select {
		case <-p.gone:
		case <-time.After(shutdownGrace):
			p.conn.Close()
		}
	})()

	lines := bufio.NewScanner(p.conn)
	lines.Buffer(nil, MaxLine)
	lines.Split(wholeLines)
	for lines.Scan() && ctx.Err() == nil {
		if !p.clients.mark(p, inUse) {
			return
		}
		verb, rest, _ := strings.Cut(strings.TrimLeft(lines.Text(), " "), " ")
		switch verb {
		case "":
		case "ok", "error":
			p.writes.answer(verb == "ok", rest)
		default:
			p.reply(p.perform(ctx, verb, rest))
			if verb == "claim" {
				p.replay(ctx)
			}
			p.afterRequest()
		}
		p.clients.mark(p, p.useBetweenRequests())
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		p.reply(refuse(Limit, "a line holds at most %d bytes", MaxLine))
	} else if errors.Is(err, errUnfinished) {
		p.reply(err)
	}
}

func (p *peer) useBetweenRequests() use {
	switch {
	case p.software.HasClaims(), p.tied, p.stopWatch != nil, p.holdsBusy:
		return inUse
	case p.published:
		return idlePublisher
	}
	return idle
}

var errUnfinished error = &Error{Code: Usage, Message: "expected a newline after the request"}

// wholeLines refuses a last line without its newline: a client that died while
// sending must not set half a value.
func wholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if atEOF && len(data) > 0 && bytes.IndexByte(data, '\n') < 0 {
		return 0, nil, errUnfinished
	}
	return bufio.ScanLines(data, false)
}

// release gives up all that the connection held, so a dead player blocks nothing.
func (p *peer) release(ctx context.Context) {
	// An agent that is stopping would take the withdrawn values for changes to report.
	if p.tied && ctx.Err() == nil {
		p.software.Disconnect(p.model)
	} else {
		p.software.Close()
	}
	if p.stopWatch != nil {
		p.stopWatch()
	}
	p.setBusy(false)
	p.conn.Close()
	close(p.gone)
}

func (p *peer) setBusy(busy bool) {
	switch {
	case busy && !p.holdsBusy:
		p.busy.hold(1)
	case !busy && p.holdsBusy:
		p.busy.hold(-1)
	}
	p.holdsBusy = busy
}

func (p *peer) reply(err error) {
	if err != nil {
		p.send(errorLine("error", string(codeOf(err)), err), true)
	} else {
		p.send([]byte("ok\n"), true)
	}
}

// send writes whole lines, and drops a client that does not take them.
func (p *peer) send(lines []byte, flush bool) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_, err := p.out.Write(lines)
	if err == nil && flush {
		err = p.out.Flush()
	}
	if err != nil {
		p.conn.Close()
	}
}

// deadlineWriter gives each write sendTimeout.
type deadlineWriter struct{ net.Conn }

func (c deadlineWriter) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(sendTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}
