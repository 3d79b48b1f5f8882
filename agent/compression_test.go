package agent_test

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// answerCompressedWith puts a server in front of the ACS that hands compressed requests to handle.
func (r *rig) answerCompressedWith(handle http.HandlerFunc) {
	listener, err := r.network.Listen(r.t.Context(), "tcp", "192.0.2.9:80")
	r.must(err)
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Content-Encoding") == "" {
			r.acs.ServeHTTP(w, request)
		} else {
			handle(w, request)
		}
	})}}
	front.Start()
	r.t.Cleanup(front.Close)
	r.config.ACS.URL = "http://192.0.2.9/"
}

func (r *rig) decompressForACS(w http.ResponseWriter, request *http.Request) {
	var err error
	if request.Header.Get("Content-Encoding") == "gzip" {
		request.Body, err = gzip.NewReader(request.Body)
	} else {
		request.Body, err = zlib.NewReader(request.Body)
	}
	if err != nil {
		r.t.Error(err)
		return
	}
	r.acs.ServeHTTP(w, request)
}

// expectCompression takes a word for each session: "plain" or "compressed", with "!" if it failed.
func (r *rig) expectCompression(want string) {
	r.t.Helper()
	var got []string
	for _, report := range r.sessions() {
		got = append(got, map[bool]string{false: "plain", true: "compressed"}[report.Compressed]+map[bool]string{true: "!"}[report.Err != nil])
	}
	if !slices.Equal(got, strings.Fields(want)) {
		r.t.Errorf("sessions were %q, want %q", got, want)
	}
}

func TestCompressedSessionsWithDigest(t *testing.T) {
	for _, coding := range []string{"GZIP", "Deflate"} {
		virtual(t, func(t *testing.T, r *rig) {
			r.acs.Password, r.config.ACS.Password = "secret", "secret"
			r.answerCompressedWith(r.decompressForACS)
			session := r.register(set(server+"HTTPCompression", "Compress"), set(server+"HTTPCompression", coding))
			if got := outcome(session.Replies[0]); got != "9003 9007" {
				t.Errorf("a coding that is not supported gave %s", got)
			}
			if got := outcome(r.call(set(server+"HTTPCompression", "Disabled"))[0]); got != "ok" {
				t.Error(got)
			}
			r.call()
			r.expectCompression("plain compressed plain")
		})
	}
}

func TestCompressionIsDroppedAfter415(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.answerCompressedWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnsupportedMediaType) })
		r.register(set(server+"HTTPCompression", "GZIP"))
		began := time.Now()
		r.call()
		within(t, "the retry", time.Since(began), 5*time.Second, 10*time.Second)
		r.call(set(server+"HTTPCompression", "GZIP"))
		r.call(set(server+"HTTPCompression", "Deflate"))
		r.call()
		time.Sleep(24 * time.Hour)
		r.call()
		r.expectCompression("plain compressed! plain plain plain compressed! plain compressed! plain")
	})
}

func TestNoAnswerToCompressionLosesTheBox(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/again")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	fault := string(soap.Encode(soap.Envelope{Version: soap.V12, Body: soap.Faultf(soap.ACSInvalidArguments, "not XML")}))
	for name, handle := range map[string]http.HandlerFunc{
		"204": answer(204, ""), "307": answer(307, ""), "400": answer(400, ""), "401": answer(401, ""), "413": answer(413, ""),
		"500": answer(500, fault), "503": answer(503, ""), "fault": answer(200, fault), "HTML": answer(200, "<html>"),
		"hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"stall": func(_ http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			<-request.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.answerCompressedWith(handle)
				r.register(set(server+"HTTPCompression", "GZIP"))
				for range 3 {
					r.call()
				}
				r.expectCompression("plain compressed! plain compressed! plain plain")
				for _, session := range r.acs.Sessions() {
					if session.Version != soap.V14 {
						t.Errorf("the box fell back to CWMP %v", session.Version)
					}
				}
			})
		})
	}
}

func TestCompressionIsDroppedWhenOnlyRepliesFail(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		requests := 0
		r.answerCompressedWith(func(w http.ResponseWriter, request *http.Request) {
			if requests++; requests == 2 {
				w.WriteHeader(http.StatusInternalServerError)
			} else {
				r.decompressForACS(w, request)
			}
		})
		r.register(set(server+"HTTPCompression", "GZIP"))
		r.acs.Queue(&soap.GetRPCMethods{})
		for range 2 {
			r.must(r.Inform())
			time.Sleep(time.Minute)
		}
		r.expectCompression("plain compressed! plain compressed")
	})
}
