package transfer

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// longestTransfer keeps a very slow server from holding the queue for ever.
	longestTransfer = 24 * time.Hour
	// lastResumeRow caps the wait before a resumption at 32 to 64 s.
	lastResumeRow = 6
)

// retryAfterBreaks repeats an attempt that broke off. A transfer that has
// made no progress is not retried (TR-069 A.3.2.8), unless underWay says that it
// began earlier.
func (s *Service) retryAfterBreaks(ctx context.Context, j job, underWay bool, attempt func(context.Context) (progressed bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, longestTransfer)
	defer cancel()
	// The waits are random, because a file server that restarts drops a whole fleet at once.
	backoff := jitter.Retry{MinimumWait: time.Second, Multiplier: 2000}
	random := jitter.NewSource(j.ID, 0)
	lastProgress := time.Now()
	for row := 1; ; row = min(row+1, lastResumeRow) {
		progressed, err := attempt(ctx)
		if progressed {
			underWay = true
			lastProgress = time.Now()
			row = 1
		}
		if err != nil && ctx.Err() != nil {
			break
		}
		if !asError(err, j.generalCause()).temporary || !underWay || time.Since(lastProgress) >= s.config.ResumeTimeout {
			return err
		}
		s.deps.Log.Info("transfer broke off and will be resumed", "command_key", j.CommandKey, "error", err)
		select {
		case <-time.After(backoff.Window(row).Draw(random)):
		case <-ctx.Done():
		}
	}
	return fail(j.generalCause(), "the transfer did not end within %v", longestTransfer)
}

func (r remote) request() httpclient.Request {
	return httpclient.Request{URL: r.URL, Credentials: digest.Credentials{Username: r.Username, Password: r.Password}}
}

// isHTTPS also holds for the server that answers in the end, since no redirect leads to http.
func (r remote) isHTTPS() bool {
	address, err := httpclient.ParseURL(r.URL)
	return err == nil && address.Scheme == "https"
}

// get asks for a file or its signature.
func (d *downloader) get(ctx context.Context, from remote, header http.Header) (*http.Response, error) {
	request := from.request()
	request.Header = header
	client := d.deps.Client
	if d.rules.signing == SignatureRequired {
		client = cmp.Or(d.deps.SignedClient, client)
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, requestError(err, ServerUnreachable)
	}
	return response, nil
}

// requestError explains a request that got no usable response. A refused target
// and a failed handshake are temporary too: just after a boot, the ACS's address
// and the date may still be unknown.
func requestError(err error, cause Cause) Error {
	switch {
	case errors.Is(err, httpclient.ErrAuth):
		return fail(LoginRefused, "%v", err)
	case errors.Is(err, httpclient.ErrRedirect):
		return fail(cause, "%v", err)
	}
	return fail(cause, "%v", err).asTemporary()
}

// statusError explains an unwanted status.
func statusError(response *http.Response, cause Cause, subject string) Error {
	status := response.StatusCode
	refused := fail(cause, "the server answered HTTP %d for %s", status, subject)
	refused.temporary = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	switch {
	case refused.temporary && cause != UploadFailed:
		refused.Cause = ServerUnreachable
	case status == http.StatusForbidden:
		refused.Cause = LoginRefused
	}
	return refused
}

func brokenOff(cause error) Error {
	return fail(DownloadIncomplete, "the download broke off: %v", cause).asTemporary()
}
