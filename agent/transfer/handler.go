package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	defaultApplyTimeout = 10 * time.Minute
	// killTime is how long after its time-out a hook is still awaited. One that is
	// stuck in the kernel cannot be killed.
	killTime = 10 * time.Second
)

// Signing says what a file type asks of a signature.
type Signing uint8

// The choices.
const (
	SignatureRequired Signing = iota
	// SignatureOptional takes an unsigned file, but none whose signature is wrong.
	// It is for small files whose format shows a cut, and they are never resumed.
	SignatureOptional
	SignatureIgnored
)

// Handler takes the downloaded files of one type. One runs at a time, and no
// installer, reboot or reset meanwhile. It has either Command or Apply.
type Handler struct {
	// Command gets the file's path as its last argument. It outlasts a restart of
	// the agent, and is never run twice for one download.
	Command platform.Command
	// Apply is called again if the agent stops before it returns, so it must be
	// idempotent. An Error, such as one from Corrupted, keeps its cause.
	Apply func(context.Context, File) error

	// Requester, unless it is empty, is the only one that may order the type. Its
	// results have the Output of Command.
	Requester string

	Signing Signing
	// MaxSize counts bytes. If it is zero, firmware.max_size applies.
	MaxSize int64
	// Timeout is defaultApplyTimeout if it is zero.
	Timeout time.Duration
	// WhileBusy says that the handler need not wait for the viewer.
	WhileBusy bool
}

// File is a whole download, without its signature. It is removed once it has a result.
type File struct {
	Path string
	// Requester and CommandKey are those of the Request.
	Requester, CommandKey string
	// Authentic says that the file is signed, or came from a verified https server.
	Authentic bool
}

// Corrupted is the Error for a file that is not of its type's format.
func Corrupted(cause error) Error { return fail(FileCorrupted, "%v", cause) }

func (c DownloadConfig) handler() Handler {
	handler := Handler{Command: c.Command, Timeout: c.Timeout, WhileBusy: c.WhileBusy}
	if !c.checksSignature() {
		handler.Signing = SignatureIgnored
	}
	return handler
}

func (h Handler) timeout() time.Duration { return cmp.Or(h.Timeout, defaultApplyTimeout) }

// AddHandler has the box take a file type, unless Config.Downloads has given that to
// a hook. It must be called before Start.
func (s *Service) AddHandler(fileType string, handler Handler) (added bool) {
	if _, taken := s.handlers[fileType]; taken {
		return false
	}
	s.handlers[fileType] = handler
	return true
}

// apply gives a verified file to its handler. As for an installer, the stage is durable first.
func (s *Service) apply(j job) {
	authentic := s.volatileOf(j.ID).authentic
	err := s.commit(j.ID, func(j *job) {
		j.Stage = Applying
		j.Remote = remote{}
		j.Authentic = authentic
	})
	if handler := s.handlers[j.FileType]; err == nil && handler.Apply == nil {
		s.deps.Log.Info("download hook starts", "file_type", j.FileType, "command_key", j.CommandKey)
		err = s.startHook(j, handler)
	}
	if err != nil {
		s.due.installerEnded = true
		s.finish(j, fail(Internal, "the file could not be handed over: %v", err))
	}
}

func (s *Service) startHook(j job, handler Handler) error {
	return s.deps.Supervisor.StartHook(platform.Hook{
		Command:     append(slices.Clone(handler.Command), cmp.Or(j.Argument, s.imagePath(j.ID))),
		Environment: append([]string{"TARGET_FILE_NAME=" + j.TargetFileName}, j.Environment...),
		Timeout:     handler.timeout(),
		KeepOutput:  handler.Requester != "",
	}, s.recordPath(j.ID))
}

// hookOutput returns the end of what a hook that has ended has printed, if that was kept.
func (s *Service) hookOutput(j job) string {
	if j.Stage != Applying || s.handlers[j.FileType].Requester == "" {
		return ""
	}
	return s.deps.Supervisor.Output(s.recordPath(j.ID))
}

// stepApply runs a handler's Apply, or awaits its Command.
func (s *Service) stepApply(j job) {
	if s.applyTask != nil {
		return
	}
	handler := s.handlers[j.FileType]
	s.launch(&s.applyTask, j.ID, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, handler.timeout()+killTime)
		defer cancel()
		if handler.Apply == nil {
			return s.awaitHook(ctx, j, handler.timeout())
		}
		return handler.Apply(ctx, File{Path: s.imagePath(j.ID), Requester: j.Requester, CommandKey: j.CommandKey, Authentic: j.Authentic})
	}, func(j job, err error) {
		s.due.installerEnded = true
		s.finish(j, asError(err, DownloadFailed))
	})
}

func (s *Service) awaitHook(ctx context.Context, j job, timeout time.Duration) error {
	switch err := s.deps.Installer.Wait(ctx, s.recordPath(j.ID)); {
	case err == nil:
		return nil
	case errors.Is(err, platform.ErrInstallerInterrupted):
		return fail(DownloadFailed, "the hook was interrupted, as by a reboot, and may have done part of its work")
	case errors.Is(err, context.DeadlineExceeded):
		return fail(DownloadFailed, "the hook did not end within %v", timeout)
	default:
		failure := fail(DownloadFailed, "the hook failed: %v", err)
		if exit, ok := errors.AsType[platform.ExitError](err); ok {
			failure.ExitStatus = exit.Status
		}
		return failure
	}
}
