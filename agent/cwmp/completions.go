package cwmp

import (
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// optionalReportPause is how long optional reports are left out, once they have broken maxReportFailures sessions.
const optionalReportPause = 24 * time.Hour

// completion is a request with which the box reports that something has ended.
type completion struct {
	request    soap.Message
	commandKey string
	// events announce it in the Inform.
	events []event.Event
	// optional marks a method that the ACS has done nothing to invite, and need not have.
	optional bool
	// forget is called once the report is not to be sent again.
	forget func()
}

// ManageModules gives the box ChangeDUState. It must be called before Start.
func (c *Client) ManageModules(manager deployment.Manager) { c.modules = manager }

func (c *Client) transferCompletion(result transfer.Result) completion {
	return completion{request: rpc.TransferComplete(result), commandKey: result.CommandKey, forget: func() { c.transfers.Acknowledge(result) }}
}

// otherCompletions lists all but the transfers that the ACS has ordered, whose results follow the Inform.
func (c *Client) otherCompletions() (completions []completion) {
	if c.modules != nil {
		for _, report := range c.modules.Reports("") {
			completions = append(completions, completion{
				request: rpc.DUStateChangeComplete(report), commandKey: report.CommandKey,
				events: []event.Event{{Code: event.DUStateChangeComplete}, {Code: event.MChangeDUState, CommandKey: report.CommandKey}},
				forget: func() { c.modules.Acknowledge(report) },
			})
		}
	}
	for _, report := range c.deps.Autonomous.Reports() {
		completions = append(completions, completion{
			request: rpc.AutonomousTransferComplete(report.Transfer), optional: true,
			events: []event.Event{{Code: event.AutonomousTransferComplete}},
			forget: func() { c.deps.Autonomous.Acknowledge(report) },
		})
	}
	return completions
}

// dueCompletions lists those of otherCompletions that the next session can carry.
func (c *Client) dueCompletions() []completion {
	return slices.DeleteFunc(c.otherCompletions(), func(each completion) bool {
		return !c.offeredVersion().HasMethod(each.request.Method()) || each.optional && c.now() < c.optionalReportsFrom
	})
}

// discardCompletions forgets the reports that were meant for another ACS (TR-069 3.7.1.5).
func (c *Client) discardCompletions() {
	c.transfers.DiscardResults()
	for _, each := range c.otherCompletions() {
		each.forget()
	}
}

// queueCompletions lines up the reports that the Inform has announced.
func (e *exchange) queueCompletions(agreed soap.Version) {
	for _, result := range e.hold.Answered(e.ctx, e.announced) {
		e.unsent = append(e.unsent, e.client.transferCompletion(result))
	}
	e.unsent = append(e.unsent, e.others...)
	e.dropUnsupported(func(each completion) bool { return !agreed.HasMethod(each.request.Method()) })
}

// NextRequest asks which methods the ACS has before it sends an optional one, since
// GenieACS answers a method that it lacks with a malformed fault.
func (e *exchange) NextRequest() soap.Message {
	switch {
	case len(e.unsent) == 0:
		return nil
	case e.unsent[0].optional && !e.askedForMethods:
		e.askedForMethods = true
		return &soap.GetRPCMethods{}
	}
	if report, ok := e.unsent[0].request.(*soap.DUStateChangeComplete); ok {
		e.followInstanceMode(report)
	}
	return e.unsent[0].request
}

// followInstanceMode names the units by their aliases if the ACS has asked for that (TR-069 3.6.1).
func (e *exchange) followInstanceMode(report *soap.DUStateChangeComplete) {
	naming := e.client.model.Naming(e.ctx, nil, e.client.server.Addressing().ByAlias)
	for i, result := range report.Results {
		reference := datamodel.Param{Spec: datamodel.Spec{Reference: true}, Value: result.DeploymentUnitRef}
		report.Results[i].DeploymentUnitRef = naming.Value(&reference)
	}
}

func (e *exchange) Answered(request, reply soap.Message) {
	if _, asked := request.(*soap.GetRPCMethods); asked {
		if list, ok := reply.(*soap.GetRPCMethodsResponse); ok {
			e.dropUnsupported(func(each completion) bool {
				return each.optional && !slices.Contains(list.MethodList, each.request.Method())
			})
		}
		return
	}
	sent := e.unsent[0]
	e.unsent = e.unsent[1:]
	switch fault, refused := reply.(*soap.Fault); {
	case !refused:
		e.settle(sent)
	case sent.optional && fault.Code == soap.ACSMethodNotSupported:
		e.giveUp(sent)
	default:
		e.client.log.Warn("the ACS refused "+request.Method(), "command_key", sent.commandKey, "error", fault)
	}
}

func (e *exchange) dropUnsupported(isUnsupported func(completion) bool) {
	e.unsent = slices.DeleteFunc(e.unsent, func(each completion) bool {
		if !isUnsupported(each) {
			return false
		}
		if each.optional {
			e.giveUp(each)
		}
		return true
	})
}

// giveUp drops a report that this ACS can never take, and for which the box would otherwise call for ever.
func (e *exchange) giveUp(report completion) {
	e.client.log.Warn("the ACS lacks " + report.request.Method() + ", so it gets only the event")
	e.settle(report)
}

func (e *exchange) settle(report completion) {
	e.client.logSaveError(e.client.events.ExpectRetry())
	report.forget()
	e.undelivered--
}

// noteReportFailure follows a session that failed.
func (e *exchange) noteReportFailure() {
	if len(e.unsent) == 0 {
		return
	}
	c := e.client
	c.reportFailures++
	if e.unsent[0].optional && c.reportFailures >= maxReportFailures {
		c.optionalReportsFrom = c.now() + optionalReportPause
	}
}
