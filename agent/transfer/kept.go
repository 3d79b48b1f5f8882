package transfer

import (
	"context"
	"os"
)

// keptImage is a verified image that waits for Activate. It is not installed until
// then, because an installer makes its image the one that boots next.
type keptImage struct {
	// ID names the file, and is that of the jobs which fetch and activate it.
	ID string `json:"id"`
	// Checksum takes the place of the signature, which has been cut off.
	Checksum Checksum `json:"checksum"`
	// VerifiedBy is the software version whose key and security version the image has passed.
	VerifiedBy string `json:"verified_by"`
}

// HasKeptImage reports whether Activate has an image to install.
func (s *Service) HasKeptImage() bool {
	kept := s.queue.Get().Kept
	return kept != nil && s.storedBytes(kept.ID) > 0
}

// Activate queues the upgrade to the image of a download with Keep. It runs within the
// windows, as a ScheduleDownload does, or without any as a Download does. Of request, it
// takes only the requester and its names for the job.
func (s *Service) Activate(request Request, windows []Window) error {
	kept := s.queue.Get().Kept
	if kept == nil || s.storedBytes(kept.ID) == 0 {
		return fail(NoImage, "no image has been downloaded for activation")
	}
	activation := Request{
		Requester: request.Requester, CommandKey: request.CommandKey, Reference: request.Reference,
		FileType: FirmwareImage, Checksum: kept.Checksum, keptID: kept.ID,
	}
	if len(windows) == 0 {
		return s.enqueue(Download, activation, after(0))
	}
	if err := checkWindows(windows); err != nil {
		return err
	}
	return s.enqueue(ScheduledDownload, activation, windows)
}

// checksumOfImage reads a job's file. It is for a task.
func (s *Service) checksumOfImage(ctx context.Context, id string) (Checksum, error) {
	file, err := os.Open(s.imagePath(id))
	if err != nil {
		return Checksum{}, err
	}
	defer file.Close()
	return Checksum{Algorithm: "SHA-256"}.of(cancellable{ctx, file})
}

// checkKeptImage takes the place of the download in a job that Activate has queued.
func (s *Service) checkKeptImage(ctx context.Context, j job) error {
	found, err := s.checksumOfImage(ctx, j.ID)
	if err != nil || found != j.Checksum {
		return fail(FileCorrupted, "the image has been changed or removed since its download")
	}
	return nil
}

// keep ends a download with Keep.
func (s *Service) keep(j job, checksum Checksum) {
	s.recordQueue(func(q *queue) { q.Kept = &keptImage{ID: j.ID, Checksum: checksum, VerifiedBy: s.version()} })
	s.finish(j, Error{})
}

// dropKeptImage leaves the file to an activation that is queued, and otherwise removes it.
func (s *Service) dropKeptImage() {
	if s.queue.Get().Kept == nil {
		return
	}
	s.recordQueue(func(q *queue) { q.Kept = nil })
	s.removeUnusedFiles()
	s.retrySave()
}

// resumeKeptImage drops an image that other firmware has verified.
func (s *Service) resumeKeptImage() {
	if kept := s.queue.Get().Kept; kept != nil && kept.VerifiedBy != s.version() {
		s.dropKeptImage()
	}
}
