package control

import (
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// noticeQueue stands between a session, which must not wait, and a watcher.
type noticeQueue struct {
	mu      sync.Mutex
	changes []datamodel.Changed
	bytes   int
}

// add reports false if the watcher is too far behind. One transaction always
// fits, however large.
func (q *noticeQueue) add(changes []datamodel.Changed) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes > maxBacklog {
		return false
	}
	for _, change := range changes {
		q.bytes += len(change.Path) + len(change.Value)
	}
	q.changes = append(q.changes, changes...)
	return true
}

func (q *noticeQueue) take() []datamodel.Changed {
	q.mu.Lock()
	defer q.mu.Unlock()
	changes := q.changes
	q.changes = nil
	q.bytes = 0
	return changes
}

// watch tells the client of the values and rows that the ACS changes, and of the agent's progress.
func (p *peer) watch() {
	if p.stopWatch != nil {
		return
	}
	waiting := make(chan struct{}, 1)
	p.stopWatch = p.model.Subscribe(func(update datamodel.Update) {
		isOperatorsChange := update.By == datamodel.ACS && update.Kind != datamodel.AttributesSet
		if !isOperatorsChange && update.Kind != datamodel.ProgressMade {
			return
		}
		if !p.notices.add(update.Changes) {
			p.conn.Close()
		}
		select {
		case waiting <- struct{}{}:
		default:
		}
	})
	p.running.Go(func() {
		for {
			select {
			case <-waiting:
				p.tell(p.notices.take())
			case <-p.gone:
				return
			}
		}
	})
}

func (p *peer) tell(changes []datamodel.Changed) {
	for i, change := range changes {
		word := change.Path
		if change.HasValue {
			word += "=" + change.Value
		}
		p.send(formatLine("changed", word), i == len(changes)-1)
	}
}
