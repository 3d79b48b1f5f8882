package transfer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// publishAppended serves an image that carries its signature, and none beside it.
func (r *rig) publishAppended(image []byte, comment string) {
	r.files.set(func(f *fileServer) {
		f.image = slices.Concat(image, sign(r.key, image, comment))
		f.signature = nil
	})
}

func TestAppendedSignature(t *testing.T) {
	image := randomBytes(200_000)
	appended := func(r *rig) { r.publishAppended(image, "product_class=Box") }
	noValidator := func(r *rig) { r.files.etag = "" }
	installs := func(r *rig) {
		r.download("k", 0)
		r.pass(5 * time.Minute)
		r.expectInstallerGot(image)
	}
	refused := func(text string) func(*rig) {
		return func(r *rig) {
			r.download("k", 0)
			r.expectRefusal(soap.FileAuthenticationFailure, text)
		}
	}

	for _, status := range []int{401, 403, 404, 500} {
		beside := func(r *rig) { r.files.beside = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) } }
		run(t, fmt.Sprint("suffix gives ", status), installs, appended, beside)
		run(t, fmt.Sprint("unsigned, and suffix gives ", status), refused("no signature is appended"), beside)
	}
	run(t, "suffix gives a page", installs, appended, func(r *rig) { r.files.signature = []byte("<html>\n<body>\nLog in\n</body>\n") })
	run(t, "suffix gives the image", installs, appended, func(r *rig) { r.files.signature = r.files.image })
	run(t, "suffix gives the same signature", installs, appended, func(r *rig) { r.files.signature = r.files.image[len(image):] })
	run(t, "suffix drops the connection", installs, appended, func(r *rig) {
		r.files.beside = func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	})

	run(t, "resumes, also within the signature", func(r *rig) {
		r.files.cut(100_000, 100_050)
		installs(r)
		expect(r, "bytes fetched twice", r.files.snapshot().sent-len(r.files.snapshot().image), 2)
	}, appended, noValidator)
	run(t, "an image that changed unseen is fetched afresh", func(r *rig) {
		r.publishAppended(randomBytes(len(image)), "product_class=Box")
		r.files.cut(100_000)
		r.download("k", 0)
		appended(r)
		r.pass(time.Minute)
		r.expectInstallerGot(image)
	}, noValidator)
	for name, length := range map[string]int{"before": 1 << 30, "halfway through": len(image) + 100, "after": len(image)} {
		run(t, "a power cut "+name+" cutting the signature off", func(r *rig) {
			r.service.BarInstallers()
			r.download("k", 0)
			served := r.files.snapshot().image
			expect(r, "files", len(r.leftovers()), 1)
			expect(r, "WriteFile", os.WriteFile(r.leftovers()[0], served[:min(length, len(served))], 0o600), nil)
			r.reboot(oldVersion, time.Minute)
			r.expectInstallerGot(image)
			expect(r, "at most the signature came twice", r.files.snapshot().sent <= 2*len(served)-len(image)+1, true)
		}, appended)
	}

	run(t, "text that looks like a signature's start", func(r *rig) {
		tricky := []byte("untrusted comment: a\nuntrusted comment: b")
		reader := minisign.NewReader(bytes.NewReader(tricky))
		_, _ = reader.Read(make([]byte, len(tricky)))
		r.files.image = slices.Concat(tricky, reader.SignWithComments(r.key, "product_class=Box, untrusted comment: c", "untrusted comment: d"))
		r.download("k", 0)
		r.expectInstallerGot(tricky)
	}, appended)
	run(t, "tampered", refused("does not match"), appended, func(r *rig) { r.files.image[7] ^= 1 })
	run(t, "another product", refused("product_class=Box"), func(r *rig) { r.publishAppended(image, "product_class=Stick") })
	run(t, "a signature alone", func(r *rig) {
		r.publishAppended(nil, "product_class=Box")
		r.download("k", 0)
		r.expectRefusal(soap.FileCorrupted, "empty")
	})
	run(t, "a signature beside that is late", func(r *rig) {
		r.files.beside = func(w http.ResponseWriter, _ *http.Request) {
			r.files.set(func(f *fileServer) { f.beside = nil })
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		r.download("k", 0)
		r.expectInstalled()
	})
}

func gzipped(content []byte) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return buffer.Bytes()
}

func TestContentEncoding(t *testing.T) {
	labelled := func(content []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(content)
		}
	}
	serve := func(r *rig, content []byte) {
		r.files.onImage(func(w http.ResponseWriter, request *http.Request) bool { labelled(content)(w, request); return true })
	}
	installsAfter := func(requests int) func(*rig) {
		return func(r *rig) {
			r.download("k", 0)
			r.expectInstalled()
			expect(r, "requests", r.files.snapshot().imageRequests, requests)
		}
	}
	run(t, "a server that compresses unless told not to", installsAfter(1), func(r *rig) {
		r.files.onImage(func(w http.ResponseWriter, request *http.Request) bool {
			if request.Header.Get("Accept-Encoding") == "identity" {
				return false
			}
			labelled(gzipped(r.files.snapshot().image))(w, request)
			return true
		})
	})
	run(t, "a server that compresses regardless", installsAfter(2), func(r *rig) {
		serve(r, gzipped(r.files.image))
		r.files.beside = labelled(gzipped(r.files.signature))
	})
	run(t, "the same with an appended signature", installsAfter(2), func(r *rig) {
		serve(r, gzipped(slices.Concat(r.files.image, r.files.signature)))
		r.files.signature = nil
	})
	run(t, "a .gz file that is merely labelled", installsAfter(1), func(r *rig) {
		r.publish(gzipped(r.files.image))
		serve(r, r.files.image)
		r.files.beside = labelled(r.files.signature)
	})
	run(t, "a wrong image with a false label", func(r *rig) {
		serve(r, randomBytes(1000))
		r.download("k", 0)
		r.expectRefusal(soap.FileAuthenticationFailure, "does not match")
	})
	run(t, "what is decompressed is bounded", func(r *rig) {
		serve(r, gzipped(make([]byte, 2_000_000)))
		r.download("k", 0)
		r.expectRefusal(soap.DownloadFailure, "max_size")
	}, func(r *rig) { r.config.Firmware.MaxSize = 1_000_000 })
}

func TestSecurityVersion(t *testing.T) {
	for _, c := range []struct {
		running         uint32
		fields, refusal string
	}{
		{0, "", ""},
		{3, ", security_version=3", ""},
		{3, ",security_version=10", ""},
		{3, ", security_version=2", "security_version is 2"},
		{1, "", "security_version is 0"},
		{1, ", old_security_version=5", "security_version is 0"},
		{0, ", security_version=-1", "whole number"},
		{0, ", security_version=3b", "whole number"},
		{0, ", security_version", "whole number"},
		{0, ", security_version=4294967296", "whole number"},
		{3, ", security_version=1, security_version=5", "once"},
	} {
		image, comment := randomBytes(1000), "product_class=Box"+c.fields
		test := func(r *rig) {
			r.download("k", 0)
			if c.refusal == "" {
				r.expectInstallerGot(image)
			} else {
				r.expectRefusal(soap.FileAuthenticationFailure, c.refusal)
			}
		}
		running := func(r *rig) { r.config.Firmware.SecurityVersion = c.running }
		run(t, "appended "+comment, test, running, func(r *rig) { r.publishAppended(image, comment) })
		run(t, "beside "+comment, test, running, func(r *rig) { r.files.image, r.files.signature = image, sign(r.key, image, comment) })
	}
	run(t, "cannot be left to the installer", func(r *rig) {
		r.config.Firmware.SecurityVersion = 1
		expect(r, "refused", strings.Contains(fmt.Sprint(r.config.Firmware.Validate()), "security_version"), true)
	}, trustInstaller)
}

func TestOnlyCheckedDownloadsUseTheSignedClient(t *testing.T) {
	connections := func(want int32, order func(*rig), prepare ...func(*rig)) {
		var dialled atomic.Int32
		run(t, "connections", func(r *rig) {
			order(r)
			expect(r, "connections of SignedClient", dialled.Load(), want)
		}, append(prepare, func(r *rig) {
			r.deps.SignedClient = &httpclient.Client{Guard: r.deps.Client.Guard}
			r.deps.SignedClient.Guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				dialled.Add(1)
				return r.deps.Client.Guard.Dial(ctx, network, address)
			}
		})...)
	}
	download := func(r *rig) { r.download("k", 0); r.expectInstalled() }
	connections(2, download)
	connections(0, download, trustInstaller)
	connections(0, func(r *rig) { r.upload("k", logType, 0); r.expectReport(0, "") })
}

func TestSpaceInQuery(t *testing.T) {
	run(t, "of the order and of a redirect", func(r *rig) {
		r.files.onImage(func(w http.ResponseWriter, request *http.Request) bool {
			if request.URL.Query().Get("name") == "box 2" {
				return false
			}
			w.Header().Set("Location", "/box.img?name=box 2")
			return answer(http.StatusFound)(w, request)
		})
		r.must(&soap.Download{FileType: firmwareType, URL: imageURL + "?name=box 1"})
		r.expectInstalled()
	})
}

func TestNoSecretIsQuoted(t *testing.T) {
	const echo = "t0ken hunter2"
	for name, response := range map[string]string{
		"status line": "GET /box.img?sig=t0ken hunter2\r\n\r\n",
		"header":      "HTTP/1.1 200 OK\r\n" + echo + "\r\n\r\n",
		"length":      "HTTP/1.1 200 OK\r\nContent-Length: " + echo + "\r\n\r\n",
		"trailer":     "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + echo + "\r\n\r\n",
		"error page":  "HTTP/1.1 500 " + echo + "\r\n\r\n" + echo,
		"redirect":    "HTTP/1.1 302 Found\r\nLocation: ftp://files.test/?" + echo + "\r\n\r\n",
	} {
		var log bytes.Buffer
		run(t, name, func(r *rig) {
			r.files.onImage(func(w http.ResponseWriter, _ *http.Request) bool {
				conn, _, _ := http.NewResponseController(w).Hijack()
				_, _ = conn.Write([]byte(response))
				return conn.Close() == nil
			})
			r.must(&soap.Download{FileType: firmwareType, URL: imageURL + "?sig=t0ken", Username: "box", Password: "hunter2"})
			told := fmt.Sprint(r.service.Results()[0], r.service.List(), log.String())
			expect(r, "a secret in "+told, strings.Contains(told, "t0ken") || strings.Contains(told, "hunter2"), false)
		}, func(r *rig) { r.deps.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	}
}
