package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

var errRefused = errors.New("the box's software refused")

// pendingWrites matches a claimant's answers to writes. At most one write is open.
type pendingWrites struct {
	// turn is held while a write is open.
	turn sync.Mutex

	mu      sync.Mutex
	last    uint64
	outcome chan error
	// sent is closed when the last write has gone out.
	sent chan struct{}
	// replayDue is set by a new claim.
	replayDue bool
}

// open sends a write from another goroutine, so that a client that is not reading
// costs no more than one that does not answer. Writes go out in order, so the
// old value that undoes a failed write cannot arrive before that write.
func (w *pendingWrites) open(send func(id string)) (outcome <-chan error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last++
	w.outcome = make(chan error, 1)
	id := strconv.FormatUint(w.last, 10)
	previous := w.sent
	sent := make(chan struct{})
	w.sent = sent
	go func() {
		defer close(sent)
		if previous != nil {
			<-previous
		}
		send(id)
	}()
	return w.outcome
}

// answer ignores one that comes late or twice.
func (w *pendingWrites) answer(ok bool, rest string) {
	id, reason, _ := strings.Cut(strings.TrimSpace(rest), " ")
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome == nil || id != strconv.FormatUint(w.last, 10) {
		return
	}
	if ok {
		w.outcome <- nil
	} else {
		w.outcome <- fmt.Errorf("%w: %.200s", errRefused, cmp.Or(reason, "no reason given"))
	}
	w.outcome = nil
}

func (p *peer) claim(ctx context.Context, prefix string) error {
	if err := external.CheckClaim(ctx, p.model, prefix); err != nil {
		return err
	}
	if err := p.software.Claim(prefix, p.write); err != nil {
		return refuse(Denied, "%v", err)
	}
	if datamodel.Path(prefix).InNetworkObject() {
		p.log.Warn("a write to this claim is not undone if it cuts the box off; a write hook with network: true would be", "path", prefix)
	}
	p.writes.replayDue = true
	return nil
}

// replay hands a new claimant the writes that a crash interrupted. It runs on
// another goroutine, because this connection has to go on reading the answers.
func (p *peer) replay(ctx context.Context) {
	if !p.writes.replayDue {
		return
	}
	p.writes.replayDue = false
	p.running.Go(func() {
		if err := p.backend.Model().Replay(ctx); err != nil {
			p.log.Warn("a stored write could not be applied", "error", err)
		}
	})
}

// write is the external.Apply of this connection's claims.
func (p *peer) write(ctx context.Context, changes []datamodel.Change) error {
	p.writes.turn.Lock()
	defer p.writes.turn.Unlock()
	err := p.awaitAnswer(ctx, changes)
	if errors.Is(err, errRefused) && p.backend.Model().HasSecret(ctx, datamodel.PathsOf(changes)...) {
		return errRefused // The claimant's words may repeat the secret.
	}
	return err
}

func (p *peer) awaitAnswer(ctx context.Context, changes []datamodel.Change) error {
	words := assignments(changes)
	outcome := p.writes.open(func(id string) {
		p.send(formatLine(append([]string{"write", id}, words...)...), true)
	})
	select {
	case err := <-outcome:
		return err
	case <-p.gone:
		select {
		case err := <-outcome:
			return err
		default:
			return errors.New("the box's software went away without answering")
		}
	case <-time.After(AnswerTimeout):
		return fmt.Errorf("the box's software did not answer within %v", AnswerTimeout)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
