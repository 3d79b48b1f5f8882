package transfer_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

func ignoring(header string) func(http.ResponseWriter, *http.Request) bool {
	return func(_ http.ResponseWriter, request *http.Request) bool { request.Header.Del(header); return false }
}

func stallAfter(n int) func(*rig) {
	return func(r *rig) { r.files.stall, r.files.cuts = true, []int{n} }
}

func TestResume(t *testing.T) {
	cutThrice := func(extra int) func(*rig) {
		return func(r *rig) {
			r.files.cut(50_000, 50_000, 50_000)
			r.download("k", 0)
			r.pass(5 * time.Minute)
			r.expectInstalled()
			expect(r, "bytes fetched twice", r.files.snapshot().sent-200_000, extra)
		}
	}
	noETag := func(r *rig) { r.files.etag = "" }
	dated := func(r *rig) { r.files.modified = time.Now().Add(-time.Hour) }
	run(t, "by ETag", cutThrice(3), trustInstaller)
	run(t, "by date", cutThrice(3), trustInstaller, noETag, dated)
	run(t, "by signature alone", cutThrice(3), noETag)
	run(t, "by an ETag without quotes", cutThrice(3), trustInstaller, dated, func(r *rig) { r.files.etag = "0cc175b9c0f1b6a8" })
	run(t, "after silence", cutThrice(3), func(r *rig) { r.files.stall = true })
	run(t, "not when nothing would show a change", cutThrice(150_000), trustInstaller, noETag)
	run(t, "not when the server has no ranges", cutThrice(150_000), func(r *rig) { r.files.onImage(ignoring("Range")) })

	run(t, "after a reboot, before the network is up", func(r *rig) {
		r.download("k", 0)
		expect(r, "progress", r.service.List()[0], transfer.Status{
			Kind: transfer.Download, CommandKey: "k", FileType: firmwareType, Stage: transfer.Transferring, Received: 120_000, Size: 200_000,
		})
		r.offline.Store(true)
		r.reboot(oldVersion, time.Minute)
		r.pass(3 * time.Minute)
		r.offline.Store(false)
		r.pass(2 * time.Minute)
		r.expectInstalled()
		expect(r, "bytes sent", r.files.snapshot().sent, 200_001)
	}, stallAfter(120_000))

	run(t, "after a power cut that spoiled unsynced bytes", func(r *rig) {
		r.publish(randomBytes(6 << 20))
		r.download("k", 0)
		atTheCut := r.flash.read()
		r.service.Close()
		_ = r.flash.Replace(atTheCut)
		file, _ := os.OpenFile(r.leftovers()[0], os.O_WRONLY, 0)
		_, _ = file.WriteAt(make([]byte, 1<<19), 9<<19)
		_ = file.Close()
		r.reboot(oldVersion, time.Minute)
		r.expectInstalled()
		expect(r, "synced bytes were kept", r.files.snapshot().sent <= 7<<20+1, true)
	}, trustInstaller, stallAfter(5<<20))

	run(t, "after a reboot that wiped the folder", func(r *rig) {
		r.download("k", 0)
		_ = os.RemoveAll(r.deps.Dir)
		r.reboot(oldVersion, time.Minute)
		r.expectInstalled()
	}, stallAfter(120_000))

	run(t, "gives up without progress", func(r *rig) {
		r.files.cut(50_000)
		r.download("k", 0)
		r.offline.Store(true)
		r.pass(14 * time.Minute)
		r.expectStages(transfer.Transferring)
		r.pass(3 * time.Minute)
		r.expectRefusal(soap.FileServerUnreachable, "network is down")
	})
	run(t, "a cut image is never handed on", func(r *rig) {
		r.files.cut(append([]int{50_000}, make([]int, 100)...)...)
		r.download("k", 0)
		r.pass(time.Hour)
		r.expectRefusal(soap.DownloadIncomplete, "broke off")
	}, trustInstaller)
}

func TestChangedImageIsFetchedAfresh(t *testing.T) {
	replaceWith := func(size int, keepETag bool) func(*rig) {
		return func(r *rig) {
			r.files.cut(100_000)
			r.download("k", 0)
			etag := r.files.snapshot().etag
			r.publish(randomBytes(size))
			if keepETag {
				r.files.set(func(f *fileServer) { f.etag = etag })
			}
			r.pass(time.Minute)
			r.expectInstalled()
		}
	}
	deaf := func(r *rig) { r.files.onImage(ignoring("If-Range")) }
	run(t, "If-Range", replaceWith(200_000, false), trustInstaller)
	run(t, "another ETag in a partial answer", replaceWith(200_000, false), trustInstaller, deaf)
	run(t, "another size", replaceWith(300_000, true), trustInstaller)
	run(t, "shorter than what is here", replaceWith(1000, true), trustInstaller)
	run(t, "another signature", replaceWith(200_000, true))
}

func TestDownloadFailures(t *testing.T) {
	fails := func(code soap.FaultCode, text string) func(*rig) {
		return func(r *rig) {
			r.download("k", 0)
			r.expectRefusal(code, text)
			expect(r, "ResultReady calls", r.readies.Load(), 1)
		}
	}
	image := func(intercept func(http.ResponseWriter, *http.Request) bool) func(*rig) {
		return func(r *rig) { r.files.onImage(intercept) }
	}
	signature := func(produce func(*rig) []byte) func(*rig) { return func(r *rig) { r.files.signature = produce(r) } }
	commented := func(comment string) func(*rig) {
		return signature(func(r *rig) []byte { return sign(r.key, r.files.image, comment) })
	}
	const unauthentic = soap.FileAuthenticationFailure

	run(t, "offline", fails(soap.FileServerUnreachable, "network is down"), func(r *rig) { r.offline.Store(true) })
	run(t, "401", fails(soap.TransferAuthentication, "no credentials"), image(answer(401)))
	run(t, "403", fails(soap.TransferAuthentication, "403"), image(answer(403)))
	run(t, "404", fails(soap.FileNotAccessible, "404"), image(answer(404)))
	run(t, "503", fails(soap.FileServerUnreachable, "503"), image(answer(503)))
	run(t, "a part that was not asked for", fails(soap.FileNotAccessible, "206"), image(answer(206)), trustInstaller)
	run(t, "empty", fails(soap.FileCorrupted, "empty"), image(answer(200)), trustInstaller)
	run(t, "too large", fails(soap.DownloadFailure, "max_size"), func(r *rig) { r.config.Firmware.MaxSize = 199_999 })
	run(t, "endless", fails(soap.DownloadFailure, "max_size"), func(r *rig) { r.config.Firmware.MaxSize = 500_000 },
		image(func(w http.ResponseWriter, _ *http.Request) bool {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 10_000))
			}
			return true
		}))
	run(t, "no room", fails(soap.DownloadFailure, "has room for"), func(r *rig) { r.config.Firmware.MaxSize = 1 << 62 },
		image(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Length", fmt.Sprint(int64(1)<<61))
			return true
		}))
	run(t, "tampered image", fails(unauthentic, "does not match"), func(r *rig) { r.files.image[7] ^= 1 })
	run(t, "no signature", fails(unauthentic, "404 for the signature"), signature(func(*rig) []byte { return nil }))
	unsigned := signature(func(*rig) []byte { return nil })
	run(t, "a wrong URL", fails(soap.FileNotAccessible, "404 for the image"), unsigned, image(answer(404)))
	run(t, "no signature, and a locked image", fails(soap.TransferAuthentication, "no credentials"), unsigned, image(answer(401)))
	run(t, "no signature, and a busy server", fails(soap.FileServerUnreachable, "503 for the image"), unsigned, image(answer(503)))
	run(t, "garbage signature", fails(unauthentic, "invalid signature"), signature(func(*rig) []byte { return []byte("<html>") }))
	run(t, "another key", fails(unauthentic, "another key"), signature(func(r *rig) []byte {
		_, other, _ := minisign.GenerateKey(nil)
		return sign(other, r.files.image, "product_class=Box")
	}))
	run(t, "legacy signature", fails(unauthentic, "legacy"), signature(func(r *rig) []byte {
		return minisign.SignWithComments(r.key, r.files.image, "product_class=Box", "")
	}))
	run(t, "edited comment", fails(unauthentic, "does not match"), signature(func(r *rig) []byte {
		return bytes.Replace(sign(r.key, r.files.image, "product_class=Stick"), []byte("=Stick"), []byte("=Box"), 1)
	}))
	for _, comment := range []string{"product_class=Box Pro", "old_product_class=Box", "timestamp:1\tfile:Box\thashed"} {
		run(t, "comment "+comment, func(r *rig) {
			fails(unauthentic, "product_class=Box")(r)
			expect(r, "requests for the image", r.files.snapshot().imageRequests, 0)
		}, commented(comment))
	}
}

func TestImageWithoutLength(t *testing.T) {
	serve := func(encoding string) func(*rig) {
		return func(r *rig) {
			image := r.files.image
			r.files.onImage(func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header().Set("Transfer-Encoding", encoding)
				_, _ = w.Write(image)
				return true
			})
		}
	}
	installs := func(fileSize uint32) func(*rig) {
		return func(r *rig) {
			r.must(&soap.Download{FileType: firmwareType, URL: imageURL, FileSize: fileSize})
			r.expectInstalled()
		}
	}
	run(t, "chunks show the end, and a wrong FileSize is harmless", installs(5), serve("chunked"), trustInstaller)
	run(t, "the signature shows the end", installs(0), serve("identity"))
	run(t, "FileSize shows the end", installs(200_000), serve("identity"), trustInstaller)
	run(t, "nothing shows the end", func(r *rig) {
		r.download("k", 0)
		r.expectRefusal(soap.DownloadIncomplete, "may be cut")
	}, serve("identity"), trustInstaller)
}

func TestCredentials(t *testing.T) {
	run(t, "are used and then dropped", func(r *rig) {
		r.files.onImage(func(w http.ResponseWriter, request *http.Request) bool {
			if user, password, _ := request.BasicAuth(); user == "box" && password == "hunter2" && request.URL.RawQuery == "token=t0ken" {
				return false
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="files"`)
			return answer(http.StatusUnauthorized)(w, request)
		})
		r.must(&soap.Download{FileType: firmwareType, URL: imageURL + "?token=t0ken", Username: "box", Password: "hunter2"})
		r.expectInstalled()
		saved := string(r.flash.read())
		expect(r, "secrets on flash", strings.Contains(saved, "hunter2") || strings.Contains(saved, "t0ken"), false)
	})
}

func TestRealMinisign(t *testing.T) {
	program, folder, image := reference.Program(t, "minisign"), t.TempDir(), randomBytes(100_000)
	if err := os.WriteFile(filepath.Join(folder, "box.img"), image, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"-G", "-W", "-p", "key.pub", "-s", "key"},
		{"-S", "-s", "key", "-m", "box.img", "-t", "version=2.0, product_class=Stick, product_class=Box"},
	} {
		command := exec.Command(program, args...)
		command.Dir = folder
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	signature, _ := os.ReadFile(filepath.Join(folder, "box.img.minisig"))
	keyFile, _ := os.ReadFile(filepath.Join(folder, "key.pub"))
	for name, key := range map[string]string{
		"path": filepath.Join(folder, "key.pub"), "whole file": string(keyFile), "one line": strings.Split(string(keyFile), "\n")[1],
	} {
		run(t, name, func(r *rig) {
			expect(r, "Validate", r.config.Firmware.Validate(), nil)
			r.download("k", 0)
			r.expectInstalled()
		}, func(r *rig) { r.files.image, r.files.signature, r.config.Firmware.PublicKey = image, signature, key })
	}
	run(t, "appended", func(r *rig) {
		r.download("k", 0)
		r.expectInstallerGot(image)
	}, func(r *rig) {
		r.files.image = slices.Concat(image, signature)
		r.files.signature = nil
		r.config.Firmware.PublicKey = string(keyFile)
	})
}
