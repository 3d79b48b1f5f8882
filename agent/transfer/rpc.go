package transfer

import (
	"crypto/rand"
	"errors"
	"os"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
)

const (
	firmwareImage = "1 Firmware Upgrade Image"

	// maxJobs is all that GetAllQueuedTransfers can list.
	maxJobs  = 16
	idLength = 12

	// statusPending promises a TransferComplete.
	statusPending = 1

	defaultRetries = 3
)

// Methods names the RPCs that can work with this configuration.
func (m *Manager) Methods() []string {
	var methods []string
	if m.firmwareObstacle() == nil {
		methods = append(methods, string(Download), string(ScheduleDownload))
	}
	if len(m.logs)+len(m.configs) > 0 {
		methods = append(methods, string(Upload))
	}
	if len(methods) > 0 {
		methods = append(methods, "CancelTransfer", "GetAllQueuedTransfers")
	}
	return methods
}

func (m *Manager) firmwareObstacle() error {
	switch {
	case len(m.deps.Hooks.InstallFirmware) == 0:
		return errors.New("this box cannot install firmware: hooks.install_firmware is not set")
	case m.config.checksSignature() && m.config.PublicKey == "":
		return errors.New("this box cannot verify firmware: firmware.public_key is not set")
	}
	return nil
}

// Download queues a firmware upgrade (TR-069 A.3.2.8). Its error, like those of
// the other RPCs, is a *soap.Fault. All may be called whatever Methods says, and
// then name the missing setting.
func (m *Manager) Download(request *soap.Download) (*soap.DownloadResponse, error) {
	err := m.enqueueImage(job{
		Method: Download, CommandKey: request.CommandKey, FileType: request.FileType,
		FileSize: request.FileSize, TargetFileName: request.TargetFileName,
		Remote:  remote{request.URL, request.Username, request.Password},
		Windows: after(request.DelaySeconds),
	})
	if err != nil {
		return nil, err
	}
	return &soap.DownloadResponse{Status: statusPending}, nil
}

// ScheduleDownload queues a firmware upgrade within time windows (TR-069 A.4.1.8).
func (m *Manager) ScheduleDownload(request *soap.ScheduleDownload) (*soap.ScheduleDownloadResponse, error) {
	windows, err := windowsOf(request.TimeWindowList)
	if err == nil {
		err = m.enqueueImage(job{
			Method: ScheduleDownload, CommandKey: request.CommandKey, FileType: request.FileType,
			FileSize: request.FileSize, TargetFileName: request.TargetFileName,
			Remote:  remote{request.URL, request.Username, request.Password},
			Windows: windows,
		})
	}
	if err != nil {
		return nil, err
	}
	return &soap.ScheduleDownloadResponse{}, nil
}

// Upload queues the upload of a log or configuration (TR-069 A.4.1.5).
func (m *Manager) Upload(request *soap.Upload) (*soap.UploadResponse, error) {
	if _, _, ok := m.findSource(request.FileType); !ok {
		return nil, soap.Faultf(soap.InvalidArguments,
			"FileType %q names no row of DeviceInfo.VendorConfigFile or DeviceInfo.VendorLogFile", request.FileType)
	}
	err := checkURL(request.URL)
	if err == nil {
		err = m.enqueue(job{
			Method: Upload, CommandKey: request.CommandKey, FileType: request.FileType,
			Remote:  remote{request.URL, request.Username, request.Password},
			Windows: after(request.DelaySeconds),
		})
	}
	if err != nil {
		return nil, err
	}
	return &soap.UploadResponse{Status: statusPending}, nil
}

// CancelTransfer drops every transfer with the key that has not reached its
// installer or its end (TR-069 A.4.1.9).
func (m *Manager) CancelTransfer(request *soap.CancelTransfer) (*soap.CancelTransferResponse, error) {
	var err error
	m.change(func() {
		var cancelled []string
		unsaved := m.queue.Update(func(q *queue) error {
			for id, j := range q.Jobs {
				switch {
				case j.CommandKey != request.CommandKey:
				case j.Stage == Done || j.Stage.upgrading():
					err = soap.Faultf(soap.CancelNotPermitted, "the transfer is already %s", j.Stage)
				default:
					cancelled = append(cancelled, id)
					delete(q.Jobs, id)
				}
			}
			return nil
		})
		if unsaved != nil {
			if len(cancelled) > 0 {
				err = soap.Faultf(soap.ResourcesExceeded, "%v", unsaved) // This RPC has no 9002.
			}
			return
		}
		for _, id := range cancelled {
			m.stopMoving(id)
			delete(m.notes, id)
		}
		m.sweep()
	})
	if err != nil {
		return nil, err
	}
	return &soap.CancelTransferResponse{}, nil
}

// GetAllQueuedTransfers lists the queue (TR-069 A.4.1.7).
func (m *Manager) GetAllQueuedTransfers(*soap.GetAllQueuedTransfers) (*soap.GetAllQueuedTransfersResponse, error) {
	const notStarted, inProgress, cleaningUp = 1, 2, 3
	response := &soap.GetAllQueuedTransfersResponse{}
	for _, j := range m.ordered() {
		entry := soap.QueuedTransfer{
			CommandKey: j.CommandKey, State: inProgress, IsDownload: j.Method != Upload,
			FileType: j.FileType, FileSize: j.FileSize, TargetFileName: j.TargetFileName,
		}
		if _, listedAs, ok := m.findSource(j.FileType); ok {
			entry.FileType = listedAs
		}
		switch j.Stage {
		case Waiting:
			entry.State = notStarted
		case Done:
			entry.State = cleaningUp
		}
		response.TransferList = append(response.TransferList, entry)
	}
	return response, nil
}

func newID() string { return rand.Text()[:idLength] }

func seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }

func after(delaySeconds uint32) []window { return []window{{Start: seconds(delaySeconds), End: never}} }

func windowsOf(list []soap.TimeWindow) ([]window, error) {
	if len(list) < 1 || len(list) > 2 {
		return nil, soap.Faultf(soap.InvalidArguments, "expected one or two time windows, not %d", len(list))
	}
	var windows []window
	for i, asked := range list {
		w := window{Start: seconds(asked.WindowStart), End: seconds(asked.WindowEnd), Retries: asked.MaxRetries}
		switch asked.WindowMode {
		case "1 At Any Time", "2 Immediately":
		case "3 When Idle":
			w.WhenIdle = true
		default:
			return nil, soap.Faultf(soap.InvalidArguments, "WindowMode %q is not supported", asked.WindowMode)
		}
		switch {
		case w.End <= w.Start:
			return nil, soap.Faultf(soap.InvalidArguments, "WindowEnd must be after WindowStart")
		case i > 0 && w.Start < windows[0].End:
			return nil, soap.Faultf(soap.InvalidArguments, "the second window starts before the first has ended")
		case w.Retries < -1:
			return nil, soap.Faultf(soap.InvalidArguments, "MaxRetries must be -1 or more")
		case w.Retries == -1:
			w.Retries = defaultRetries
		}
		windows = append(windows, w)
	}
	return windows, nil
}

func checkURL(text string) error {
	switch _, err := httpclient.ParseURL(text); {
	case errors.Is(err, httpclient.ErrScheme):
		return soap.Faultf(soap.UnsupportedProtocol, "%v", err)
	case err != nil:
		return soap.Faultf(soap.InvalidArguments, "%v", err)
	}
	return nil
}

func (m *Manager) enqueueImage(j job) error {
	if j.FileType != firmwareImage {
		return soap.Faultf(soap.InvalidArguments, "FileType %q is not supported, only %q", j.FileType, firmwareImage)
	}
	if err := checkURL(j.Remote.URL); err != nil {
		return err
	}
	if err := m.firmwareObstacle(); err != nil {
		return soap.Faultf(soap.RequestDenied, "%v", err)
	}
	err := os.MkdirAll(m.deps.Dir, 0o700)
	if err == nil {
		// An image that is on disk now will be gone when this one's turn comes.
		var freed int64
		for _, other := range m.jobs() {
			freed += m.stored(other.ID)
		}
		err = m.checkRoom(int64(j.FileSize), freed)
	}
	if err != nil {
		return soap.Faultf(soap.DownloadFailure, "%v", err)
	}
	return m.enqueue(j)
}

func (m *Manager) enqueue(j job) (fault error) {
	m.change(func() {
		if len(m.ordered()) >= maxJobs {
			fault = soap.Faultf(soap.ResourcesExceeded, "%d transfers are already queued", maxJobs)
			return
		}
		j.ID, j.Stage, j.Age = newID(), Waiting, startStopwatch(m.deps.Box)
		err := m.queue.Update(func(q *queue) error {
			q.add(j)
			return nil
		})
		if err != nil {
			fault = soap.Faultf(soap.InternalError, "%v", err)
			return
		}
		m.notesOn(j.ID).held = m.inSession
	})
	return fault
}
