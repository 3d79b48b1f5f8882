package transfer

import (
	"context"
	"slices"
	"sync"
	"time"
)

// confirmWait is how long a session waits for confirm_firmware: half of the 30 s
// that an ACS must allow (TR-069 3.7.2.4).
const confirmWait = 15 * time.Second

// Hold is a protocol's open session with its server. While any Hold exists, no
// installer or Handler starts, no reboot is requested, and newly requested transfers wait.
type Hold struct {
	service *Service
	// The service's lock guards these.
	answered, released bool
}

// Hold lasts until its Release. There may be several at once.
func (s *Service) Hold() *Hold {
	s.change(func() { s.holds++ })
	return &Hold{service: s}
}

// Release ends the hold. Further calls do nothing.
func (h *Hold) Release() {
	s := h.service
	s.change(func() {
		if h.released {
			return
		}
		h.released = true
		if h.answered {
			s.versionUnreported = false
		}
		s.holds--
		if s.holds == 0 {
			for _, v := range s.volatile {
				v.held = false
			}
		}
	})
}

// Answered says that the server has answered, and returns the results of the
// completions that were announced to it. An answer is what lets confirm_firmware
// run on a new image, so this waits a while for that hook. If the hook takes
// longer, its result is left out and Deps.ResultReady follows.
func (h *Hold) Answered(ctx context.Context, announced []Completion) []Result {
	s := h.service
	var confirming *task
	var awaited []*volatile
	s.change(func() {
		h.answered = true
		first := !s.serverAnswered
		s.serverAnswered = true
		s.advance()
		for _, completion := range announced {
			if s.isConfirming(completion.id) {
				v := s.volatileOf(completion.id)
				v.awaited++
				awaited = append(awaited, v)
			}
		}
		// The first session waits in any case, since it may go on to request a reboot.
		if t := s.upgradeTask; t != nil && s.isConfirming(t.jobID) && (first || len(awaited) > 0) {
			confirming = t
		}
	})
	if confirming != nil {
		ctx, cancel := context.WithTimeout(ctx, confirmWait)
		defer cancel()
		confirming.wait(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range awaited {
		v.awaited--
	}
	return s.resultsOf(announced)
}

// BarInstallers keeps installers and Handlers from starting until release is called, as a
// reboot or factory reset needs. It is refused while one is running, and while a new image
// is being confirmed, since a reboot would roll that back.
func (s *Service) BarInstallers() (release func(), ok bool) {
	s.change(func() {
		ok = !s.confirmRuns && !slices.ContainsFunc(s.jobs(), s.mayBeWritingFlash)
		if ok {
			s.bars++
		}
	})
	if !ok {
		return nil, false
	}
	return sync.OnceFunc(func() { s.change(func() { s.bars-- }) }), true
}

// mayBeWritingFlash is true of a Handler at work, of an installer within firmware.install_timeout, and
// of one that was just interrupted, which may have left a child process behind.
func (s *Service) mayBeWritingFlash(j job) bool {
	running := j.Stage == Installing && s.deps.Box.Uptime() < j.Upgrade.Deadline
	interrupted := j.Stage == Rebooting && !j.Upgrade.Installed && !j.Unreported
	return running || interrupted || j.Stage == Applying
}
