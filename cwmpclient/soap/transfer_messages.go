package soap

import "time"

// maxURL is above the schema's limits, which signed URLs exceed.
const maxURL = 4096

// Download fetches and applies a file (TR-069 A.3.2.8).
type Download struct {
	CommandKey     string
	FileType       string
	URL            string
	Username       string
	Password       string
	FileSize       uint32
	TargetFileName string
	DelaySeconds   uint32
	SuccessURL     string
	FailureURL     string
}

// Method implements Message.
func (*Download) Method() string { return "Download" }

func (m *Download) describe(c *codec) {
	c.key("CommandKey", &m.CommandKey)
	c.file(&m.FileType, &m.URL, &m.Username, &m.Password)
	c.target(&m.FileSize, &m.TargetFileName)
	c.unsigned("DelaySeconds", &m.DelaySeconds, optional)
	c.text("SuccessURL", &m.SuccessURL, unlimited, optional)
	c.text("FailureURL", &m.FailureURL, unlimited, optional)
}

// DownloadResponse answers Download.
type DownloadResponse struct {
	Status       int       // 0 if done, 1 if a TransferComplete will follow
	StartTime    time.Time // zero if unknown
	CompleteTime time.Time
}

// Method implements Message.
func (*DownloadResponse) Method() string { return "DownloadResponse" }

func (m *DownloadResponse) describe(c *codec) {
	c.status(&m.Status)
	c.period(&m.StartTime, &m.CompleteTime)
}

// ScheduleDownload is a Download within time windows (TR-069 A.4.1.8).
type ScheduleDownload struct {
	CommandKey     string
	FileType       string
	URL            string
	Username       string
	Password       string
	FileSize       uint32
	TargetFileName string
	TimeWindowList []TimeWindow
}

// Method implements Message.
func (*ScheduleDownload) Method() string { return "ScheduleDownload" }

func (m *ScheduleDownload) describe(c *codec) {
	c.key("CommandKey", &m.CommandKey)
	c.file(&m.FileType, &m.URL, &m.Username, &m.Password)
	c.target(&m.FileSize, &m.TargetFileName)
	array(c, "TimeWindowList", "cwmp:TimeWindowStruct", required, &m.TimeWindowList, (*TimeWindow).describe)
}

// ScheduleDownloadResponse answers ScheduleDownload.
type ScheduleDownloadResponse struct{}

// Method implements Message.
func (*ScheduleDownloadResponse) Method() string { return "ScheduleDownloadResponse" }

func (*ScheduleDownloadResponse) describe(*codec) {}

// Upload sends a file to a server (TR-069 A.4.1.5).
type Upload struct {
	CommandKey   string
	FileType     string
	URL          string
	Username     string
	Password     string
	DelaySeconds uint32
}

// Method implements Message.
func (*Upload) Method() string { return "Upload" }

func (m *Upload) describe(c *codec) {
	c.key("CommandKey", &m.CommandKey)
	c.file(&m.FileType, &m.URL, &m.Username, &m.Password)
	c.unsigned("DelaySeconds", &m.DelaySeconds, optional)
}

// UploadResponse answers Upload.
type UploadResponse struct {
	Status       int       // 0 if done, 1 if a TransferComplete will follow
	StartTime    time.Time // zero if unknown
	CompleteTime time.Time
}

// Method implements Message.
func (*UploadResponse) Method() string { return "UploadResponse" }

func (m *UploadResponse) describe(c *codec) {
	c.status(&m.Status)
	c.period(&m.StartTime, &m.CompleteTime)
}

// CancelTransfer drops the transfers with a key (TR-069 A.4.1.9).
type CancelTransfer struct {
	CommandKey string
}

// Method implements Message.
func (*CancelTransfer) Method() string { return "CancelTransfer" }

func (m *CancelTransfer) describe(c *codec) { c.text("CommandKey", &m.CommandKey, MaxKey, required) }

// CancelTransferResponse answers CancelTransfer.
type CancelTransferResponse struct{}

// Method implements Message.
func (*CancelTransferResponse) Method() string { return "CancelTransferResponse" }

func (*CancelTransferResponse) describe(*codec) {}

// GetAllQueuedTransfers lists unfinished transfers (TR-069 A.4.1.7).
type GetAllQueuedTransfers struct{}

// Method implements Message.
func (*GetAllQueuedTransfers) Method() string { return "GetAllQueuedTransfers" }

func (*GetAllQueuedTransfers) describe(*codec) {}

// GetAllQueuedTransfersResponse answers GetAllQueuedTransfers.
type GetAllQueuedTransfersResponse struct {
	TransferList []QueuedTransfer
}

// Method implements Message.
func (*GetAllQueuedTransfersResponse) Method() string { return "GetAllQueuedTransfersResponse" }

func (m *GetAllQueuedTransfersResponse) describe(c *codec) {
	array(c, "TransferList", "cwmp:AllQueuedTransferStruct", required, &m.TransferList, (*QueuedTransfer).describe)
}

// TransferComplete reports how a transfer ended (TR-069 A.3.3.2).
type TransferComplete struct {
	CommandKey   string
	FaultCode    FaultCode // 0 for success
	FaultString  string
	StartTime    time.Time // zero if unknown
	CompleteTime time.Time

	// IsUpload is not sent. It picks the general fault that stands in for one
	// that the session's version lacks.
	IsUpload bool
}

// Method implements Message.
func (*TransferComplete) Method() string { return "TransferComplete" }

func (m *TransferComplete) describe(c *codec) {
	c.key("CommandKey", &m.CommandKey)
	c.structure("FaultStruct", func() {
		code := &m.FaultCode
		if c.writing {
			code = new(m.faultCodeIn(c.version))
		}
		c.fault(code, &m.FaultString)
	})
	c.period(&m.StartTime, &m.CompleteTime)
}

// TransferCompleteResponse answers TransferComplete.
type TransferCompleteResponse struct{}

// Method implements Message.
func (*TransferCompleteResponse) Method() string { return "TransferCompleteResponse" }

func (*TransferCompleteResponse) describe(*codec) {}

func (m *TransferComplete) faultCodeIn(v Version) FaultCode {
	tooNew := v == V10 && m.FaultCode >= MulticastJoinFailure && m.FaultCode <= TimeWindowsMissed ||
		v == V11 && m.FaultCode == TimeWindowsMissed
	switch {
	case !tooNew:
		return m.FaultCode
	case m.IsUpload:
		return UploadFailure
	}
	return DownloadFailure
}

// AutonomousTransferComplete reports a transfer that the ACS did not order (TR-069 A.3.3.3).
type AutonomousTransferComplete struct {
	AnnounceURL    string
	TransferURL    string
	IsDownload     bool
	FileType       string
	FileSize       uint32
	TargetFileName string
	FaultCode      FaultCode // 0 for success
	FaultString    string
	StartTime      time.Time // zero if unknown
	CompleteTime   time.Time
}

// Method implements Message.
func (*AutonomousTransferComplete) Method() string { return "AutonomousTransferComplete" }

func (m *AutonomousTransferComplete) describe(c *codec) {
	c.text("AnnounceURL", &m.AnnounceURL, maxURL, optional)
	c.text("TransferURL", &m.TransferURL, maxURL, optional)
	c.boolean("IsDownload", &m.IsDownload)
	c.text("FileType", &m.FileType, maxType, required)
	c.target(&m.FileSize, &m.TargetFileName)
	c.structure("FaultStruct", func() { c.fault(&m.FaultCode, &m.FaultString) })
	c.period(&m.StartTime, &m.CompleteTime)
}

// AutonomousTransferCompleteResponse answers AutonomousTransferComplete.
type AutonomousTransferCompleteResponse struct{}

// Method implements Message.
func (*AutonomousTransferCompleteResponse) Method() string {
	return "AutonomousTransferCompleteResponse"
}

func (*AutonomousTransferCompleteResponse) describe(*codec) {}

// TimeWindow is when a ScheduleDownload may run, in seconds from its receipt.
type TimeWindow struct {
	WindowStart uint32
	WindowEnd   uint32
	WindowMode  string
	UserMessage string
	MaxRetries  int // -1 leaves it to the CPE
}

func (w *TimeWindow) describe(c *codec) {
	c.unsigned("WindowStart", &w.WindowStart, required)
	c.unsigned("WindowEnd", &w.WindowEnd, required)
	c.text("WindowMode", &w.WindowMode, maxType, required)
	c.text("UserMessage", &w.UserMessage, maxName, optional)
	c.integer("MaxRetries", &w.MaxRetries, -1, 1<<31-1, optional)
}

// QueuedTransfer is one AllQueuedTransferStruct.
type QueuedTransfer struct {
	CommandKey     string
	State          int // 1 waiting, 2 running, 3 cleaning up
	IsDownload     bool
	FileType       string
	FileSize       uint32
	TargetFileName string
}

func (t *QueuedTransfer) describe(c *codec) {
	c.key("CommandKey", &t.CommandKey)
	c.integer("State", &t.State, 1, 3, required)
	c.boolean("IsDownload", &t.IsDownload)
	c.text("FileType", &t.FileType, maxType, required)
	c.target(&t.FileSize, &t.TargetFileName)
}

func (c *codec) file(fileType, url, username, password *string) {
	c.text("FileType", fileType, maxType, required)
	c.text("URL", url, maxURL, required)
	c.text("Username", username, maxName, optional)
	c.text("Password", password, maxName, optional)
}

func (c *codec) target(size *uint32, name *string) {
	c.unsigned("FileSize", size, optional)
	c.text("TargetFileName", name, maxName, optional)
}

func (c *codec) period(start, complete *time.Time) {
	c.utcTime("StartTime", start)
	c.utcTime("CompleteTime", complete)
}
