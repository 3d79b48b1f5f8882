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
)

// pendingWrites matches a claimant's answers to writes. The model runs one
// transaction at a time, so at most one write is open.
type pendingWrites struct {
	mu      sync.Mutex
	last    uint64
	outcome chan error
	// replayDue is set by a new claim.
	replayDue bool
}

func (w *pendingWrites) open() (id string, outcome <-chan error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last++
	w.outcome = make(chan error, 1)
	return strconv.FormatUint(w.last, 10), w.outcome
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
		w.outcome <- fmt.Errorf("the box's software refused: %.200s", cmp.Or(reason, "no reason given"))
	}
	w.outcome = nil
}

func (p *peer) claim(ctx context.Context, prefix string) error {
	feed := p.backend.Feed()
	if err := feed.CheckClaim(ctx, p.backend.Model(), prefix); err != nil {
		return err
	}
	release, err := feed.Claim(prefix, p.write)
	if err != nil {
		return refuse(Denied, "%v", err)
	}
	p.claims = append(p.claims, release)
	p.writes.replayDue = true
	return nil
}

// replay hands a new claimant the writes that a crash interrupted. It runs
// aside, because this connection has to go on reading the answers.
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

// write is the feed.Apply of this connection's claims.
func (p *peer) write(ctx context.Context, changes []datamodel.Change) error {
	id, outcome := p.writes.open()
	line := formatLine(append([]string{"write", id}, assignments(changes)...)...)
	// A client that is not reading must cost no more than one that does not answer.
	go p.send(line, true)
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
