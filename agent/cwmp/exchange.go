package cwmp

import (
	"context"
	"net/netip"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/internal/notify"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/datetime"
)

// maxReportFailures is how many sessions may fail at a report, such as TransferComplete, before
// one goes without it. The ACS's own requests come after it, so an ACS that
// cannot take the report could otherwise never manage the box again.
const maxReportFailures = 3

// exchange is the box's side of one session: a cwmpclient.Handler.
type exchange struct {
	client    *Client
	ctx       context.Context
	version   soap.Version
	heartbeat bool

	batch      event.Batch
	events     []event.Event
	parameters notify.Report
	connected  bool
	methods    rpc.Server

	hold *transfer.Hold
	// announced lists the transfers in the Inform, others its other reports, and unsent all that are still to be sent.
	announced       []transfer.Completion
	others, unsent  []completion
	askedForMethods bool
	// undelivered counts the reports, announced or not, that the ACS has not confirmed.
	undelivered int
}

func (e *exchange) gatherEvents() {
	completions := e.client.transfers.Completions()
	others := e.client.dueCompletions()
	e.undelivered = len(completions) + len(others)
	if e.heartbeat {
		e.events = []event.Event{{Code: event.Heartbeat}}
		return
	}
	if e.client.reportFailures < maxReportFailures {
		e.announced = slices.DeleteFunc(completions, func(completion transfer.Completion) bool {
			return e.client.version.spokeNewer && e.awaitsNewerVersion(rpc.TransferEvent(completion).Code)
		})
		e.others = others
	}
	reports := transferEvents(e.announced, e.version)
	for _, each := range e.others {
		reports = event.List(append(reports, each.events...))
	}
	const roomForValueChange = 1
	e.batch = e.client.events.Take(len(reports)+roomForValueChange, e.awaitsNewerVersion)
	e.events = event.List(slices.Concat(e.batch.Events, reports))
}

// hasUndelivered reports whether a session that completed left something behind
// that the next one could deliver.
func (e *exchange) hasUndelivered() bool {
	next := e.client.offeredVersion()
	return e.undelivered > 0 || slices.ContainsFunc(e.batch.Withheld, func(withheld event.Event) bool {
		return next.HasEvent(string(withheld.Code))
	})
}

// transferEvents announces completed transfers in the given version of CWMP.
func transferEvents(completions []transfer.Completion, version soap.Version) []event.Event {
	var events []event.Event
	for _, completion := range completions {
		method := rpc.TransferEvent(completion)
		if !version.HasEvent(string(method.Code)) {
			method.Code = event.MDownload // 7 TRANSFER COMPLETE must have an M event with it.
		}
		events = append(events, event.Event{Code: event.TransferComplete}, method)
	}
	return event.List(events)
}

func (e *exchange) Inform(peer netip.Addr) (*soap.Inform, error) {
	c := e.client
	e.connected = true
	c.notePeer(peer)
	if _, err := c.readAddress(); err != nil {
		c.log.Warn("cannot tell the box's address", "error", err)
	}
	c.watcher.MarkChanged(c.requests.AwaitBinding(e.ctx))

	var report notify.Report
	if e.heartbeat {
		report = c.watcher.Forced(e.ctx)
	} else {
		if slices.Contains(e.events, event.Event{Code: event.Bootstrap}) {
			c.watcher.Forget() // A new ACS has no earlier values to compare with.
		}
		report = c.watcher.Report(e.ctx, e.informParameters())
	}
	e.parameters = report
	if report.ValueChange {
		e.events = event.List(append(e.events, event.Event{Code: event.ValueChange}))
	}

	device := &c.config.Device
	inform := &soap.Inform{
		DeviceID: soap.DeviceID{
			Manufacturer: device.Manufacturer, OUI: string(device.OUI), ProductClass: device.ProductClass, SerialNumber: c.deps.Serial,
		},
		CurrentTime: datetime.Now(c.deps.Box),
		RetryCount:  c.agenda.RetryCount(),
	}
	for _, each := range e.events {
		inform.Event = append(inform.Event, soap.Event{Code: string(each.Code), CommandKey: each.CommandKey})
	}
	inform.ParameterList = c.informList(e.ctx, report.Params)
	return inform, nil
}

func (e *exchange) Informed(agreed soap.Version) {
	c := e.client
	c.version.spokeNewer = c.version.spokeNewer || agreed > soap.V10
	if e.heartbeat {
		c.heartbeatDue = false
	} else {
		e.recordDelivery()
	}
	e.queueCompletions(agreed)
}

// recordDelivery forgets the events and changes that the ACS has accepted.
func (e *exchange) recordDelivery() {
	c := e.client
	c.watcher.Delivered(&e.parameters)
	c.missedPeriodic = 0
	c.logSaveError(c.events.Delivered(event.Delivery{
		Reported: c.watcher.Known(append(c.listedWhileSet(), management.SoftwareVersionPath, management.ConnectionRequestURLPath)...),
		LeftOut:  e.parameters.LeftOut(),
		OldACS:   e.version == soap.V10 && !c.version.spokeNewer,
	}))
	c.informAccepted(e.parameters.OptionalSize)
	e.parameters = notify.Report{}
}
