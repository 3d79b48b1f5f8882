// Package autonomous keeps the reports of transfers that the box's own software has
// made, such as an upgrade over the air, until a server has taken them.
package autonomous

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/platform"
)

const maxReports = 16

// ErrFull refuses one more report.
var ErrFull = fmt.Errorf("%d reports are waiting for the ACS already", maxReports)

// Transfer has the arguments of TR-069 Table 44.
type Transfer struct {
	FileType       string         `json:"file_type"`
	IsUpload       bool           `json:"upload,omitempty"`
	URL            string         `json:"url,omitempty"`
	AnnounceURL    string         `json:"announce_url,omitempty"`
	FileSize       uint32         `json:"file_size,omitempty"`
	TargetFileName string         `json:"target_file_name,omitempty"`
	Failure        transfer.Error `json:"fault,omitzero"`
	StartTime      time.Time      `json:"start_time,omitzero"`
	// CompleteTime is set by the Service.
	CompleteTime time.Time `json:"complete_time,omitzero"`
	// AfterReboot says that the next boot applies the file, so the report waits for that.
	AfterReboot bool `json:"after_reboot,omitempty"`
}

// Report is a Transfer in the state.
type Report struct {
	Transfer
	ID       string `json:"id"`
	Sequence uint64 `json:"sequence"`
	// Boot and Version are those in which the agent was told.
	Boot    string `json:"boot"`
	Version string `json:"version"`
}

// saved is this package's section of the state.
type saved struct {
	Reports map[string]Report `json:"reports,omitempty"`
}

// Deps is what a Service works with.
type Deps struct {
	Store  *state.Store
	Model  *datamodel.Model
	Root   objects.Root
	Box    platform.Box
	BootID string
	Log    *slog.Logger
	// ReportReady says that Reports has a new entry. Start never calls it.
	ReportReady func()
}

// Service is safe for concurrent use, and has no goroutine or timer.
type Service struct {
	deps  Deps
	saved *state.Section[saved]
}

// New returns a Service.
func New(deps Deps) *Service {
	return &Service{deps: deps, saved: state.SectionOf[saved](deps.Store, "autonomous_transfers")}
}

func (s *Service) version() string { return s.deps.Box.Describe().SoftwareVersion.Value }

// Add returns once the transfer's report is on flash. One that the policy excludes is dropped.
func (s *Service) Add(t Transfer) error {
	t.AfterReboot = t.AfterReboot && t.Failure.Cause == 0
	if s.isExcluded(t) {
		s.deps.Log.Info("AutonomousTransferCompletePolicy excludes the report of a transfer", "file_type", t.FileType)
		return nil
	}
	t.CompleteTime = transfer.Timestamp(s.deps.Box)
	report := Report{Transfer: t, ID: rand.Text(), Boot: s.deps.BootID, Version: s.version()}
	for _, other := range s.saved.Get().Reports {
		if s.isExcluded(other.Transfer) { // The policy has changed since, and the report only takes up room.
			s.Acknowledge(other)
		}
	}
	err := s.saved.Commit(func(stored *saved) error {
		if len(stored.Reports) >= maxReports {
			return ErrFull
		}
		for _, other := range stored.Reports {
			report.Sequence = max(report.Sequence, other.Sequence+1)
		}
		if stored.Reports == nil {
			stored.Reports = map[string]Report{}
		}
		stored.Reports[report.ID] = report
		return nil
	})
	if err != nil {
		return err
	}
	s.deps.Log.Info("the box has made a transfer of its own", "file_type", t.FileType, "code", int(t.Failure.Cause), "after_reboot", t.AfterReboot)
	if !t.AfterReboot {
		s.deps.ReportReady()
	}
	return nil
}

// Start gives their outcome to the transfers that have waited for this boot.
func (s *Service) Start() {
	for id, report := range s.saved.Get().Reports {
		if !report.AfterReboot || report.Boot == s.deps.BootID {
			continue
		}
		report.AfterReboot = false
		report.CompleteTime = transfer.Timestamp(s.deps.Box)
		if report.FileType == transfer.FirmwareImage && report.Version == s.version() {
			reason := transfer.Reasonf("after the reboot the box still runs version %s", report.Version)
			report.Failure = transfer.Error{Cause: transfer.DownloadFailed, Reason: reason}
		}
		s.save(func(stored *saved) { stored.Reports[id] = report })
	}
}

// Reports lists those that a server is to have, oldest first.
func (s *Service) Reports() []Report {
	reports := slices.SortedFunc(maps.Values(s.saved.Get().Reports), func(a, b Report) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return slices.DeleteFunc(reports, func(r Report) bool { return r.AfterReboot || s.isExcluded(r.Transfer) })
}

// Acknowledge forgets a report.
func (s *Service) Acknowledge(report Report) {
	s.save(func(stored *saved) { delete(stored.Reports, report.ID) })
}

func (s *Service) save(change func(*saved)) {
	if err := s.saved.SaveBestEffort(change); err != nil {
		s.deps.Log.Warn("the reports of the box's own transfers cannot be saved", "error", err)
	}
}
