package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// longestTransfer keeps a server that drips from holding the queue for ever.
	longestTransfer = 24 * time.Hour
	// lastResumeRow caps the wait before a resumption at 32 to 64 s.
	lastResumeRow = 6
)

// persevere repeats an attempt that broke off. A transfer that never got going
// has failed, and is not retried unasked (TR-069 A.3.2.8), unless underWay says
// that it dates from before this start.
func (m *Manager) persevere(ctx context.Context, j job, underWay bool, attempt func(context.Context) (progressed bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, longestTransfer)
	defer cancel()
	// A file server that restarts drops a whole fleet at once.
	backoff, random := jitter.Retry{MinimumWait: time.Second, Multiplier: 2000}, jitter.NewSource(j.ID, 0)
	lastProgress := time.Now()
	for row := 1; ; row = min(row+1, lastResumeRow) {
		progressed, err := attempt(ctx)
		if progressed {
			underWay, lastProgress, row = true, time.Now(), 1
		}
		if err != nil && ctx.Err() != nil {
			break
		}
		if !asFailure(err, j.generalFault()).passing || !underWay || time.Since(lastProgress) >= m.config.ResumeTimeout {
			return err
		}
		m.deps.Log.Info("transfer broke off and will be resumed", "command_key", j.CommandKey, "error", err)
		select {
		case <-time.After(backoff.Window(row).Draw(random)):
		case <-ctx.Done():
		}
	}
	return fail(j.generalFault(), "the transfer did not end within %v", longestTransfer)
}

func (r remote) request() httpclient.Request {
	return httpclient.Request{URL: r.URL, Credentials: digest.Credentials{Username: r.Username, Password: r.Password}}
}

// get asks for an image or its signature.
func (m *Manager) get(ctx context.Context, from remote, header http.Header) (*http.Response, error) {
	request := from.request()
	request.Header = header
	client := m.deps.Client
	if m.config.checksSignature() {
		client = cmp.Or(m.deps.SignedClient, client)
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, unanswered(err, soap.FileServerUnreachable)
	}
	return response, nil
}

// unanswered explains a request that got no usable response. A refused target
// and a failed handshake can pass too: just after a boot, neither the ACS's
// address nor the date need be known.
func unanswered(err error, code soap.FaultCode) failure {
	switch {
	case errors.Is(err, httpclient.ErrAuth):
		return fail(soap.TransferAuthentication, "%v", err)
	case errors.Is(err, httpclient.ErrRedirect):
		return fail(code, "%v", err)
	}
	return fail(code, "%v", err).mayPass()
}

// refusal explains an unwanted status.
func refusal(response *http.Response, code soap.FaultCode, subject string) failure {
	status := response.StatusCode
	refused := fail(code, "the server answered HTTP %d for %s", status, subject)
	refused.passing = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	switch {
	case refused.passing && code != soap.UploadFailure:
		refused.Code = soap.FileServerUnreachable
	case status == http.StatusForbidden:
		refused.Code = soap.TransferAuthentication
	}
	return refused
}

func brokenOff(cause error) failure {
	return fail(soap.DownloadIncomplete, "the download broke off: %v", cause).mayPass()
}

// upload sends a job's source with PUT (TR-069 A.4.1.5).
func (m *Manager) upload(ctx context.Context, j job, inherited bool) error {
	source, _, ok := m.findSource(j.FileType)
	if !ok {
		return errors.New("the file is no longer on the list of uploads")
	}
	content, release, err := source.open()
	if err != nil {
		return err
	}
	defer release()
	request := j.Remote.request()
	request.Method, request.Length = http.MethodPut, content.Size()
	request.Header = http.Header{"Content-Type": {"application/octet-stream"}}
	request.Body = func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(content, 0, content.Size())), nil
	}
	return m.persevere(ctx, j, inherited, func(ctx context.Context) (bool, error) {
		response, err := m.deps.Client.Do(ctx, request)
		if err != nil {
			return false, unanswered(err, soap.UploadFailure)
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return false, refusal(response, soap.UploadFailure, "the upload")
		}
		return false, nil
	})
}
