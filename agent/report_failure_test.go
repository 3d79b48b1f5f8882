package agent_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestACSThatCannotTakeAReportStillManagesTheBox(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		listener, err := r.network.Listen(t.Context(), "tcp", "192.0.2.4:80")
		r.must(err)
		refusing := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			request.Body = io.NopCloser(bytes.NewReader(body))
			if request.Method == http.MethodPut || bytes.Contains(body, []byte("cwmp:TransferComplete")) {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			r.acs.ServeHTTP(w, request)
		})}
		go func() { _ = refusing.Serve(listener) }()
		defer refusing.Close()
		r.config.ACS.URL = "http://192.0.2.4/"
		r.config.Transfers.Upload = transfer.UploadConfig{LogFiles: []string{"/dev/null"}}

		r.register(&soap.Upload{FileType: "2 Vendor Log File", URL: "http://192.0.2.4/log"})
		r.acs.Queue(set(info+"ProvisioningCode", "managed"))
		time.Sleep(5 * time.Minute)
		if code := r.value(info + "ProvisioningCode"); code != "managed" || len(r.Status().Transfers) != 1 {
			t.Errorf("code %q, and the transfers are %v", code, r.Status().Transfers)
		}
	})
}
