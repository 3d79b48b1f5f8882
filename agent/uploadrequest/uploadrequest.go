// Package uploadrequest lets a server that has no Upload RPC start an upload by
// setting parameters, and read how it ended.
package uploadrequest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
)

// requester is stored with the transfer.
const requester = "parameters"

// The values of State.
const (
	none      = "None"
	requested = "Requested"
	complete  = "Complete"
	failed    = "Error"
)

// Deps is what a Service works with.
type Deps struct {
	Model     *datamodel.Model
	Store     *state.Store
	Transfers *transfer.Service
	Log       *slog.Logger
	OUI       string
	// Ended durably tells the server that an upload has its outcome.
	Ended func() error
}

// Service is safe for concurrent use, and has no goroutine or timer.
type Service struct {
	deps    Deps
	outcome *state.Section[outcome]
	writer  datamodel.Writer
}

// outcome is that of the last upload, and this package's section of the state.
type outcome struct {
	State        string         `json:"state,omitempty"`
	Failure      transfer.Error `json:"fault,omitzero"`
	CompleteTime time.Time      `json:"complete_time,omitzero"`
}

// New returns a Service. It must be called before the transfers start.
func New(deps Deps) *Service {
	s := &Service{deps: deps, outcome: state.SectionOf[outcome](deps.Store, "upload_request")}
	// The queue is what outlasts a restart, so a write to State is not replayed.
	s.writer = datamodel.Writer{Check: s.check, Apply: s.start, Volatile: true}
	deps.Transfers.AddRequester(requester, s.Collect)
	return s
}

func objectName(oui string) string { return objects.VendorName(oui, "Upload") }

// objectPath lies in ManagementServer, which neither the control group nor a restore may change.
func objectPath(oui string) string {
	return datamodel.RootPath + "ManagementServer." + objectName(oui) + "."
}

// OutcomePaths lists the parameters that say how an upload ended.
func OutcomePaths(oui string) []string {
	object := objectPath(oui)
	return []string{object + "State", object + "FaultCode", object + "FaultString", object + "CompleteTime"}
}

// inputs are the settings that describe an upload.
type inputs struct{ fileType, url, username, password datamodel.Setting[string] }

func (s *Service) inputs() inputs {
	object := objectPath(s.deps.OUI)
	return inputs{
		fileType: datamodel.TextSetting(object+"FileType", datamodel.Spec{MaxLength: 64}, "4 Vendor Log File 1"),
		// A URL for uploads often holds a token.
		url:      datamodel.TextSetting(object+"URL", datamodel.Spec{MaxLength: 2048, Secret: true}, ""),
		username: datamodel.TextSetting(object+"Username", datamodel.Spec{MaxLength: 256}, ""),
		password: datamodel.TextSetting(object+"Password", datamodel.Spec{MaxLength: 256, Secret: true}, ""),
	}
}

// Declare is a datamodel.Part.
func (s *Service) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(server *datamodel.Object) {
		server.Object(objectName(s.deps.OUI), func(o *datamodel.Object) {
			in, last := s.inputs(), s.current()
			o.Settings(&s.writer, in.fileType, in.url, in.username, in.password)
			o.Live("State", datamodel.Spec{Enum: []string{none, requested, complete, failed}}, last.State, &s.writer)
			o.Uint("FaultCode", uint32(last.Failure.Cause))
			o.String("FaultString", last.Failure.Reason)
			o.Time("CompleteTime", last.CompleteTime)
		})
	})
}

func (s *Service) current() outcome {
	underWay := slices.ContainsFunc(s.deps.Transfers.List(), func(upload transfer.Status) bool {
		return upload.Requester == requester && upload.Stage != transfer.Done
	})
	if underWay {
		return outcome{State: requested}
	}
	if uncollected := s.deps.Transfers.ResultsFor(requester); len(uncollected) > 0 {
		return outcomeOf(uncollected[0])
	}
	last := *s.outcome.Get()
	last.State = cmp.Or(last.State, none)
	return last
}

func outcomeOf(result transfer.Result) outcome {
	ended := outcome{State: complete, CompleteTime: result.CompleteTime}
	if errors.As(result.Err, &ended.Failure) {
		ended.State = failed
	}
	return ended
}

// requestIn returns the upload that changes ask for, and the value that they give State, if any.
func (s *Service) requestIn(changes []datamodel.Change) (request transfer.Request, newState string) {
	in, values := s.inputs(), datamodel.After(changes, s.deps.Model)
	newState, _ = values.Stored(s.statePath())
	return transfer.Request{
		Requester: requester, CommandKey: objectName(s.deps.OUI),
		FileType: in.fileType.In(values), URL: in.url.In(values), Username: in.username.In(values), Password: in.password.In(values),
	}, newState
}

func (s *Service) statePath() string { return objectPath(s.deps.OUI) + "State" }

func (s *Service) check(changes []datamodel.Change) datamodel.Rejection {
	var err error
	switch request, newState := s.requestIn(changes); {
	case newState == "":
	case newState != requested:
		err = errors.New("expected " + requested)
	case s.current().State == requested:
		err = errors.New("an upload is under way")
	default:
		err = s.deps.Transfers.CheckUpload(request)
	}
	if err != nil {
		return datamodel.Rejection{{Path: s.statePath(), Reason: datamodel.BadValue, Detail: err.Error()}}
	}
	return nil
}

// start fails only if the flash does, which has just taken the transaction.
func (s *Service) start(_ context.Context, changes []datamodel.Change) error {
	request, newState := s.requestIn(changes)
	if newState == "" {
		return nil
	}
	return s.deps.Transfers.Upload(request, 0)
}

// Collect takes over the result of an upload and reports it. Call it after a start,
// since the agent may have stopped before it could.
func (s *Service) Collect() {
	for _, result := range s.deps.Transfers.ResultsFor(requester) {
		unsaved := s.outcome.SaveBestEffort(func(last *outcome) { *last = outcomeOf(result) })
		s.deps.Model.Announce(OutcomePaths(s.deps.OUI))
		if err := errors.Join(unsaved, s.deps.Ended()); err != nil {
			s.deps.Log.Warn("the outcome of an upload cannot be saved", "error", err)
		}
		s.deps.Transfers.Acknowledge(result)
	}
}
