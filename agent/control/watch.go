package control

import (
	"context"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// noticeQueue stands between a session, which must not wait, and a watcher.
type noticeQueue struct {
	mu      sync.Mutex
	changes []datamodel.Change
	bytes   int
}

// add reports false if the watcher is too far behind. One transaction always
// fits, however large.
func (q *noticeQueue) add(changes []datamodel.Change) bool {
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

func (q *noticeQueue) take() []datamodel.Change {
	q.mu.Lock()
	defer q.mu.Unlock()
	changes := q.changes
	q.changes, q.bytes = nil, 0
	return changes
}

func (p *peer) watch(ctx context.Context) {
	if p.stopWatch != nil {
		return
	}
	waiting := make(chan struct{}, 1)
	p.stopWatch = p.backend.Watch(func(changes []datamodel.Change) {
		if !p.notices.add(changes) {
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
				p.tell(ctx, p.notices.take())
			case <-p.gone:
				return
			}
		}
	})
}

// tell sends a value only where the model says that it is no secret.
func (p *peer) tell(ctx context.Context, changes []datamodel.Change) {
	var paths []string
	for _, change := range changes {
		if !strings.HasSuffix(change.Path, ".") {
			paths = append(paths, change.Path)
		}
	}
	public := make(map[string]bool, len(paths))
	// A parameter that has gone since is told without its value.
	_ = p.backend.Model().Describe(ctx, paths, func(param *datamodel.Param) {
		public[param.Path] = !param.Secret && !p.hides(param.Path)
	})
	for i, change := range changes {
		word := change.Path
		if public[word] {
			word += "=" + change.Value
		}
		p.send(formatLine("changed", word), i == len(changes)-1)
	}
}
