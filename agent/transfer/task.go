package transfer

import "context"

// task is the one goroutine that works on a job.
type task struct {
	jobID  string
	cancel context.CancelFunc
	done   chan struct{}
}

func (t *task) wait(ctx context.Context) {
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}

// launch runs work in a task, which stays in slot until it ends. Unless the task
// was stopped, conclude is then called under the lock.
func (s *Service) launch(slot **task, id string, work func(context.Context) error, conclude func(job, error)) {
	ctx, cancel := context.WithCancel(s.ctx)
	t := &task{jobID: id, cancel: cancel, done: make(chan struct{})}
	*slot = t
	go func() {
		defer close(t.done)
		defer cancel()
		err := work(ctx)
		s.change(func() {
			*slot = nil
			if s.ctx == nil {
				return
			}
			if j, ok := s.queue.Get().Jobs[id]; ok && ctx.Err() == nil {
				conclude(j, err)
			} else {
				s.removeUnusedFiles()
				s.retrySave() // A removed image frees its space only once it is closed.
			}
		})
	}()
}

func (s *Service) stopTransfer(id string) {
	if s.transferTask != nil && s.transferTask.jobID == id {
		s.transferTask.cancel()
	}
}
