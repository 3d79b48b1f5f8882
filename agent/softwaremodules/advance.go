package softwaremodules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/transfer"
)

// stepKey is the command key of the order's first step in the transfer queue. A job leaves
// that queue only after its result is stored here, which changes the key. So a step
// without a job has never run, wherever the agent was stopped.
func (o order) stepKey() string { return fmt.Sprintf("%.8s-%d", o.ID, len(o.Results)+1) }

// queuedSteps lists this package's jobs in the transfer queue.
func (s *service) queuedSteps() []transfer.Status {
	return slices.DeleteFunc(s.host.Transfers.List(), func(job transfer.Status) bool { return job.Requester != requester })
}

// advance moves the orders on until one waits for the transfer queue, or none is left.
func (s *service) advance(ctx context.Context) {
	for moved := true; moved && ctx.Err() == nil; {
		moved = s.advanceOnce(ctx)
	}
}

func (s *service) advanceOnce(ctx context.Context) (moved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, found := s.current()
	if ended := s.host.Transfers.ResultsFor(requester); len(ended) > 0 {
		if len(o.Steps) > 0 && ended[0].CommandKey == o.stepKey() {
			s.conclude(ctx, o, ended[0])
		} else {
			s.host.Transfers.Acknowledge(ended[0])
		}
		return true
	}
	switch {
	case !found, len(s.queuedSteps()) > 0:
		return false
	case len(o.Steps) > 0:
		s.begin(o)
	default:
		steps, refusals := s.plan(ctx, o.Operations[0])
		s.edit(ctx, o, func(o *order, _ *inventory) {
			o.Operations = o.Operations[1:]
			o.Steps = steps
			s.addResults(o, refusals, transfer.Timestamp(s.host.Box))
		})
	}
	return true
}

// begin puts the order's first step in the transfer queue, or ends it with a failure.
func (s *service) begin(o order) {
	failure := s.enqueue(o)
	if failure.Cause == "" {
		return
	}
	s.edit(context.Background(), o, func(o *order, _ *inventory) {
		s.addResults(o, o.Steps[0].failed(failure), transfer.Timestamp(s.host.Box))
		o.Steps = o.Steps[1:]
	})
}

func (s *service) enqueue(o order) deployment.Error {
	next, box := o.Steps[0], s.host.Box
	age := o.Age.Resumed(box.BootID(), box).Read(box)
	request := transfer.Request{Requester: requester, CommandKey: o.stepKey(), ViewerWaitLimit: max(0, viewerWait-age)}
	if next.Action == deployment.Update {
		request.Environment = []string{"UPDATE_UUID=" + next.Targets[0].ID}
	}
	var err error
	switch {
	case age > lastStart:
		return deployment.Errorf(deployment.Denied, "the operation could not be done within a day of its order")
	case !enableSetting().In(s.host.Model):
		return deployment.Errorf(deployment.DisabledEnvironment, "%sEnable is false", environmentPath)
	case next.Action == deployment.Uninstall:
		request.FileType = removal
		err = s.host.Transfers.Run(request, next.Targets[0].ID, fetchTime)
	default:
		request.FileType = FileType
		request.URL, request.Username, request.Password = next.Source.URL, next.Source.Username, next.Source.Password
		err = s.host.Transfers.ScheduleDownload(request, []transfer.Window{{End: fetchTime}})
	}
	if err != nil {
		return failureOf(err)
	}
	return deployment.Error{}
}

// conclude stores the results of the order's first step, and in the same write what it has changed.
func (s *service) conclude(ctx context.Context, o order, ended transfer.Result) {
	list, listError := s.list(ctx)
	s.listValidUntil.Store(0)
	s.edit(ctx, o, func(o *order, known *inventory) {
		if listError != nil {
			list = known.expectedList(o.Steps[0], ended)
		}
		s.addResults(o, known.judge(o.Steps[0], ended, list), ended.StartTime)
		o.Steps = o.Steps[1:]
	})
}

// edit changes an order, unless a factory reset has removed it. It does nothing once
// ctx has ended, since a list that was cut short then says nothing of the box.
func (s *service) edit(ctx context.Context, o order, change func(*order, *inventory)) {
	if ctx.Err() != nil {
		return
	}
	reported := len(o.Results)
	s.save(func(stored *saved) {
		if _, found := stored.Orders[o.ID]; found {
			o = stored.Orders[o.ID]
			change(&o, &stored.Inventory)
			stored.Orders[o.ID] = o
		}
	})
	for _, result := range o.Results[reported:] {
		s.host.Log.Info("software module operation ended", "command_key", o.CommandKey,
			"uuid", result.UUID, "version", result.Version, "state", result.State, "error", result.Failure.Reason)
	}
	if o.hasEnded() {
		s.host.ReportReady()
	}
}

func (s *service) addResults(o *order, results []deployment.Result, start time.Time) {
	for _, result := range results {
		result.StartTime = start
		result.CompleteTime = transfer.Timestamp(s.host.Box)
		o.Results = append(o.Results, result)
	}
}
