package transfer

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// upload sends a job's source with PUT (TR-069 A.4.1.5).
func (s *Service) upload(ctx context.Context, j job, resumed bool) error {
	source, ok := s.findSource(j.FileType)
	if !ok {
		return errors.New("the file is no longer on the list of uploads")
	}
	content, release, err := source.open()
	if err != nil {
		return err
	}
	defer release()
	request := j.Remote.request()
	request.Method = http.MethodPut
	request.Length = content.Size()
	request.Header = http.Header{"Content-Type": {"application/octet-stream"}}
	request.Body = func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(content, 0, content.Size())), nil
	}
	return s.retryAfterBreaks(ctx, j, resumed, func(ctx context.Context) (bool, error) {
		response, err := s.deps.Client.Do(ctx, request)
		if err != nil {
			return false, requestError(err, UploadFailed)
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return false, statusError(response, UploadFailed, "the upload")
		}
		return false, nil
	})
}
