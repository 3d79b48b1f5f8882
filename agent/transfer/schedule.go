package transfer

import (
	"context"
	"slices"
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

const (
	// lateLimit is how long after its delay a transfer may still begin
	// (TR-069 A.3.2.8).
	lateLimit = time.Hour
	// retryPause, and up to as much again, precedes the retry of a scheduled download.
	retryPause = 10 * time.Second
)

// advance does whatever is due and sets the timer for what is not.
func (s *Service) advance() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if s.ctx == nil || s.ctx.Err() != nil {
		return
	}
	if s.queue.Get().Kept != nil && s.stateLacksRoom() {
		s.dropKeptImage()
	}
	// One job's step can free another, so repeat until nothing changes.
	wait := never
	var seen *queue
	for seen != s.queue.Get() {
		seen = s.queue.Get()
		wait = never
		s.heldForViewer = nil
		for _, j := range s.jobs() {
			wait = min(wait, s.step(j))
		}
	}
	s.publishWaits()
	if wait != never {
		s.timer = time.AfterFunc(wait, s.Recheck)
	}
}

// step moves a job on and returns how long it can wait if nothing else happens.
func (s *Service) step(j job) time.Duration {
	if j.Stage == Done {
		return never
	}
	if age := j.Age.Synced(s.deps.Box); age != j.Age {
		j.Age = age
		s.record(j.ID, func(j *job) { j.Age = age })
	}
	switch j.Stage {
	case Waiting, Transferring:
		return s.stepTransfer(j)
	case Applying:
		s.stepApply(j)
	case Installing:
		return s.stepInstaller(j)
	case Rebooting:
		return s.stepReboot(j)
	case Confirming:
		return s.stepConfirm(j)
	}
	return never
}

// mayRun reports whether a job may act now, and when time will change that.
// The wait is negative once its windows are over.
func (s *Service) mayRun(j job) (may bool, wait time.Duration) {
	age := j.Age.Read(s.deps.Box)
	index := j.window(age)
	if index < 0 {
		return false, -1
	}
	w := j.Windows[index]
	if opens := max(w.Start, j.NotBefore); age < opens {
		return false, opens - age
	}
	if w.End == never {
		return true, never
	}
	// Until the clock is set after a reboot, the window may in truth be over.
	return !j.Age.Behind && (!w.WhenIdle || !s.busy), w.End - age
}

func (s *Service) stepTransfer(j job) time.Duration {
	if s.storedBytes(j.ID) > 0 && s.stateLacksRoom() {
		s.stopTransfer(j.ID)
		s.finish(j, noRoom("no space is left on the flash, so the %s was removed to make room for the settings", j.noun()))
		return never
	}
	may, wait := s.mayRun(j)
	if !may {
		s.stopTransfer(j.ID)
	}
	if wait < 0 {
		missed := fail(WindowsMissed, "the time windows ended before the %s could be installed", j.noun())
		if j.Failure.Cause != 0 {
			missed = fail(WindowsMissed, "%s; last error: %s", missed.Reason, j.Failure.Reason)
		}
		s.finish(j, missed)
		return never
	}
	if may && j.Stage == Waiting && j.Kind != ScheduledDownload && j.Windows[0].Start > 0 {
		wait = j.Windows[0].Start + lateLimit - j.Age.Read(s.deps.Box)
		if wait <= 0 {
			s.finish(j, fail(j.generalCause(), "the transfer could not begin within an hour of its time"))
			return never
		}
	}
	switch v := s.volatileOf(j.ID); {
	case !may, v.held, j.isFirmware() && s.upgradeMustWait(j):
	case v.verified:
		return min(wait, s.stepVerified(j))
	case j.isFirmware() && s.imageAwaitsViewer():
		// There may be room for only one image.
	case s.transferTask == nil:
		s.startTransfer(j, v.resumed)
	}
	return wait
}

// stepVerified hands a file to its installer or handler, once nothing stands against that.
func (s *Service) stepVerified(j job) time.Duration {
	if wait := s.awaitViewer(j); wait > 0 {
		return wait
	}
	switch {
	case s.holds > 0, s.bars > 0, !j.hasTimeToInstall(j.Age.Read(s.deps.Box)):
	case slices.ContainsFunc(s.jobs(), s.excludesOthers):
	case j.isFirmware():
		s.install(j)
	default:
		s.apply(j)
	}
	return never
}

// excludesOthers is true of a job that is changing the box or about to reboot it.
func (s *Service) excludesOthers(j job) bool {
	rebootRequested := j.Stage == Rebooting && !j.onlyAwaitsBoot() && !s.rebootAbandoned(j) && s.volatileOf(j.ID).rebootBy != 0
	return rebootRequested || s.mayBeWritingFlash(j)
}

func (s *Service) startTransfer(j job, resumed bool) {
	if j.Stage == Waiting {
		s.deps.Log.Info("transfer begins", "method", j.Kind, "command_key", j.CommandKey)
		s.record(j.ID, func(j *job) {
			j.Stage = Transferring
			j.StartTime = s.now()
		})
	}
	if j.isFirmware() && !j.Activates {
		s.dropKeptImage() // There may be room for only one image.
	}
	var authentic bool
	var checksum Checksum
	transfer := func(ctx context.Context) (err error) {
		switch {
		case j.Kind == Upload:
			return s.upload(ctx, j, resumed)
		case j.Argument != "":
			return s.prepareRun(j)
		case j.Activates:
			return s.checkKeptImage(ctx, j)
		}
		authentic, err = s.download(ctx, j, resumed)
		if err == nil && j.Keep {
			checksum, err = s.checksumOfImage(ctx, j.ID)
		}
		return err
	}
	s.launch(&s.transferTask, j.ID, func(ctx context.Context) error {
		return platform.Yielding(s.deps.Box, func() error { return transfer(ctx) })
	}, func(j job, err error) {
		s.volatileOf(j.ID).authentic = authentic
		s.transferEnded(j, checksum, err)
	})
}

func (s *Service) transferEnded(j job, checksum Checksum, err error) {
	switch failure := asError(err, j.generalCause()); {
	case err == nil && j.Keep:
		s.keep(j, checksum)
	case err != nil && j.Activates:
		s.dropKeptImage()
		s.finish(j, failure)
	case err == nil && j.Kind != Upload:
		s.volatileOf(j.ID).verified = true
	case failure.temporary && j.Kind == ScheduledDownload:
		s.retry(j, failure)
	default:
		s.finish(j, failure)
	}
}

// retry uses one of the window's retries, or else waits for the next window
// (TR-069 A.4.1.8).
func (s *Service) retry(j job, failure Error) {
	age := j.Age.Read(s.deps.Box)
	index := j.window(age)
	next := age + jitter.Window{Min: retryPause, Max: 2 * retryPause}.Draw(jitter.NewSource(j.ID, uint64(age)))
	if index >= 0 {
		if w := j.Windows[index]; w.Retries == 0 || next > w.End {
			next = w.End
		}
	}
	if j.window(next) < 0 {
		s.finish(j, failure)
		return
	}
	s.deps.Log.Warn("transfer failed and will be retried", "command_key", j.CommandKey, "error", failure)
	s.record(j.ID, func(j *job) {
		j.Failure = failure
		j.NotBefore = next
		j.Windows[index].Retries = max(0, j.Windows[index].Retries-1)
	})
}
