package cwmp

import (
	"context"
	"net/netip"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/notify"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/datetime"
)

// maxReportFailures is how many sessions may fail at a TransferComplete before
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
	// reports are the transfers that the Inform announced and that are not yet sent.
	reports []transfer.Report
	// undelivered counts the reports that were waiting and that the ACS has not confirmed.
	undelivered int
	connected   bool
	methods     rpc.Server
}

func (e *exchange) gatherEvents() {
	reports := e.client.transfers.Reports()
	e.undelivered = len(reports)
	if e.heartbeat {
		e.events = []event.Event{{Code: event.Heartbeat}}
		return
	}
	if e.client.reportFailures >= maxReportFailures {
		reports = nil
	}
	for _, report := range reports {
		if e.awaitsNewerVersion(event.Code(report.Event.Code)) && e.client.version.spokeNewer {
			continue
		}
		if !e.version.HasEvent(report.Event.Code) {
			report.Event.Code = string(event.MDownload) // 7 TRANSFER COMPLETE never goes alone.
		}
		e.reports = append(e.reports, report)
	}
	transfers := event.List(transferEvents(e.reports))
	const valueChange = 1
	e.batch = e.client.events.Take(len(transfers)+valueChange, e.awaitsNewerVersion)
	e.events = event.List(slices.Concat(e.batch.Events, transfers))
}

// hasLeftover reports whether a session that completed left something behind
// that the next one could deliver.
func (e *exchange) hasLeftover() bool {
	next := e.client.offeredVersion()
	return e.undelivered > 0 || slices.ContainsFunc(e.batch.Withheld, func(withheld event.Event) bool {
		return next.HasEvent(string(withheld.Code))
	})
}

func transferEvents(reports []transfer.Report) (events []event.Event) {
	for _, r := range reports {
		events = append(events, event.Event{Code: event.TransferComplete}, event.Event{Code: event.Code(r.Event.Code), CommandKey: r.Event.CommandKey})
	}
	return events
}

func (e *exchange) Inform(peer netip.Addr) (*soap.Inform, error) {
	c := e.client
	e.connected = true
	c.updateSnapshot(func(s *snapshot) { s.peer = peer })
	if _, err := c.readAddress(); err != nil {
		c.log.Warn("cannot tell the box's address", "error", err)
	}
	c.watcher.Owe(c.requests.AwaitBinding(e.ctx))

	var report notify.Report
	if e.heartbeat {
		report = c.watcher.Forced(e.ctx)
	} else {
		if slices.Contains(e.events, event.Event{Code: event.Bootstrap}) {
			c.watcher.Forget() // To an ACS that is new, nothing has changed.
		}
		report = c.watcher.Report(e.ctx, c.deps.InformParameters)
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
	for i := range report.Params {
		inform.ParameterList = append(inform.ParameterList, rpc.Value(&report.Params[i]))
	}
	return inform, nil
}

func (e *exchange) Informed(agreed soap.Version) {
	c := e.client
	c.version.spokeNewer = c.version.spokeNewer || agreed > soap.V10
	if e.heartbeat {
		c.heartbeatDue = false
		return
	}
	c.watcher.Delivered(&e.parameters)
	c.missedPeriodic = 0
	c.logSaveError(c.events.Delivered(event.Delivery{
		Reported: c.watcher.Known(management.SoftwareVersionPath, management.ConnectionRequestURLPath),
		LeftOut:  e.parameters.LeftOut(),
		OldACS:   e.version == soap.V10 && !c.version.spokeNewer,
	}))
	c.informAccepted(e.parameters.OptionalSize)
	e.parameters = notify.Report{}

	// The verdict on a new image may come only now.
	c.transfers.ReachedACS(e.ctx)
	announced := e.reports
	e.reports = slices.DeleteFunc(c.transfers.Reports(), func(r transfer.Report) bool {
		return !slices.ContainsFunc(announced, func(other transfer.Report) bool { return other.ID == r.ID })
	})
}

func (e *exchange) NextRequest() soap.Message {
	if len(e.reports) == 0 {
		return nil
	}
	return e.reports[0].Message
}

func (e *exchange) Answered(_, reply soap.Message) {
	report := e.reports[0]
	e.reports = e.reports[1:]
	if fault, refused := reply.(*soap.Fault); refused {
		e.client.log.Warn("the ACS refused TransferComplete", "command_key", report.Event.CommandKey, "error", fault)
		return
	}
	e.client.logSaveError(e.client.events.ExpectRetry())
	e.client.transfers.Delivered(report.ID)
	e.undelivered--
}
