package acs

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/lab/control"
)

type outcome struct {
	Answer
	notes string
	err   error
}

// order returns once the ACS waits for the box.
func (b *bench) order(ctx context.Context, order Order) <-chan outcome {
	done := make(chan outcome, 1)
	conn, _ := b.network.Dial(ctx, "tcp", "control:1")
	go func() {
		var o outcome
		o.Answer, o.err = control.Ask[Answer](ctx, conn, Request{Order: &order}, func(note string) { o.notes += note })
		done <- o
	}()
	synctest.Wait()
	return done
}

func withBox(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil)
		b.open("A", "box", "1 BOOT").finish(nil)
		test(t, b)
	})
}

func TestSetWaitsForTheNextSessionAndUsesTheBoxsTypes(t *testing.T) {
	withBox(t, func(t *testing.T, b *bench) {
		done := b.order(t.Context(), Order{Box: "A", Request: Message{&soap.SetParameterValues{
			ParameterList: []soap.ParameterValue{{Name: "Device.N", Value: "5"}},
		}}})
		time.Sleep(time.Hour)
		c := b.open("A", "box", "2 PERIODIC")
		bodyOf[*soap.GetParameterValues](t, c.post(nil))
		set := bodyOf[*soap.SetParameterValues](t, c.post(&soap.GetParameterValuesResponse{
			ParameterList: []soap.ParameterValue{{Name: "Device.N", Value: "1", Type: "unsignedInt"}},
		}))
		if want := []soap.ParameterValue{{Name: "Device.N", Value: "5", Type: "unsignedInt"}}; !reflect.DeepEqual(set.ParameterList, want) {
			t.Errorf("sent %v", set.ParameterList)
		}
		c.finish(&soap.SetParameterValuesResponse{})
		if o := <-done; o.err != nil || !strings.Contains(o.notes, "password is not known") {
			t.Errorf("got %+v", o)
		}
	})
}

func TestOrdersReportWhatWentWrong(t *testing.T) {
	for want, answer := range map[string]func(*caller){
		"fault 9005":      func(c *caller) { c.finish(soap.Faultf(soap.InvalidParameterName, "no such name")) },
		"does not answer": func(c *caller) { c.post(&soap.RebootResponse{}) },
		"empty POST":      func(c *caller) { c.finish(nil) },
		"broke off":       func(*caller) {},
	} {
		withBox(t, func(t *testing.T, b *bench) {
			done := b.order(t.Context(), Order{Box: "00AB12-Box-A", Request: Message{&soap.GetParameterValues{ParameterNames: []string{"Device."}}}})
			c := b.open("A", "box")
			c.post(nil)
			answer(c)
			if o := <-done; o.err == nil || !strings.Contains(o.err.Error(), want) {
				t.Errorf("want %q in %v", want, o.err)
			}
		})
	}
}

func TestAnInterruptedOrderIsWithdrawn(t *testing.T) {
	withBox(t, func(t *testing.T, b *bench) {
		ctx, cancel := context.WithCancel(t.Context())
		b.order(ctx, Order{Box: "A", Request: Message{&soap.Reboot{}}})
		cancel()
		synctest.Wait()
		b.open("A", "box").finish(nil)
	})
}

func TestProvisionedCredentialsOutlastARestartAndServeAConnectionRequest(t *testing.T) {
	file := filepath.Join(t.TempDir(), "acs.db")
	configure := func(c *Config) { c.Provision, c.Database = true, file }
	synctest.Test(t, func(t *testing.T) {
		b := start(t, configure)
		c := b.open("A", "box", "0 BOOTSTRAP")
		given := bodyOf[*soap.SetParameterValues](t, c.post(nil)).ParameterList
		c.finish(&soap.SetParameterValuesResponse{})
		b.stop()

		b = start(t, configure)
		woken, verifier := 0, digest.NewServer(digest.ServerConfig{Realm: "box", Uptime: func() time.Duration { return 0 }})
		box := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, err := verifier.Verify(r.Header.Get("Authorization"), r.Method, "/wake", func(name string) (string, bool) {
				return given[1].Value, name == given[0].Value
			})
			if err == nil {
				woken++
				return
			}
			w.Header().Set("WWW-Authenticate", verifier.Challenge(err))
			w.WriteHeader(http.StatusUnauthorized)
		})}
		listener, _ := b.network.Listen(t.Context(), "tcp", "box:7547")
		go box.Serve(listener) //nolint:errcheck // it ends with Close
		defer box.Close()

		done := b.order(t.Context(), Order{Box: "A", Request: Message{&soap.SetParameterAttributes{
			ParameterList: []soap.AttributeChange{{Name: "Device.N", NotificationChange: true, Notification: 2}},
		}}})
		c = b.open("A", "box", "6 CONNECTION REQUEST")
		change := bodyOf[*soap.SetParameterAttributes](t, c.post(nil)).ParameterList[0]
		c.finish(&soap.SetParameterAttributesResponse{})
		if o := <-done; o.err != nil || o.notes != "" || woken != 1 || !change.NotificationChange || change.Notification != 2 {
			t.Errorf("woken %d times, sent %+v, got %+v", woken, change, o)
		}
	})
}

func TestUpgradeServesOnlyTheImageAndItsSignature(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"new 1.img", "new 1.img.minisig", "secret"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	withBox(t, func(t *testing.T, b *bench) {
		done := b.order(t.Context(), Order{Box: "A", Request: Message{&soap.Download{CommandKey: "k"}}, File: filepath.Join(folder, "new 1.img")})
		c := b.open("A", "box")
		download := bodyOf[*soap.Download](t, c.post(nil))
		c.finish(&soap.DownloadResponse{Status: 1})
		for suffix, want := range map[string]string{"": "new 1.img", ".minisig": "new 1.img.minisig", "/../secret": "404 page not found\n"} {
			if got := b.request(http.MethodGet, download.URL+suffix, nil, nil).raw; string(got) != want {
				t.Errorf("%s%s gave %q", download.URL, suffix, got)
			}
		}
		c = b.open("A", "box", "7 TRANSFER COMPLETE")
		bodyOf[*soap.TransferCompleteResponse](t, c.post(&soap.TransferComplete{CommandKey: download.CommandKey, FaultCode: soap.FileCorrupted}))
		if o := <-done; o.err == nil || !strings.Contains(o.err.Error(), "9018") || download.FileSize != 9 {
			t.Errorf("got %+v for %+v", o, download)
		}
	})
}

func TestASharedSerialIsNotGuessed(t *testing.T) {
	withBox(t, func(t *testing.T, b *bench) {
		twin := informOf("A", "box")
		twin.DeviceID.ProductClass = "Stick"
		b.call().post(twin)
		if o := <-b.order(t.Context(), Order{Box: "A", Request: Message{&soap.Reboot{}}}); o.err == nil || !strings.Contains(o.err.Error(), "several") {
			t.Errorf("got %v", o.err)
		}
	})
}

func TestAnUploadIsSavedWholeAndOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "box.log")
	withBox(t, func(t *testing.T, b *bench) {
		done := b.order(t.Context(), Order{Box: "A", Request: Message{&soap.Upload{CommandKey: "k"}}, File: file})
		c := b.open("A", "box")
		address := bodyOf[*soap.Upload](t, c.post(nil)).URL
		c.finish(&soap.UploadResponse{Status: 1})

		cut, _ := http.NewRequest(http.MethodPut, address, io.MultiReader(strings.NewReader("part"), iotest.ErrReader(io.ErrClosedPipe)))
		if response, err := b.client.Do(cut); err == nil {
			response.Body.Close()
			t.Fatal("a cut upload got an answer")
		}
		synctest.Wait()
		if left, _ := os.ReadDir(filepath.Dir(file)); len(left) > 0 {
			t.Errorf("a cut upload left %v", left)
		}
		b.request(http.MethodPut, address, nil, []byte("first"))
		b.request(http.MethodPut, address, nil, []byte("second"))
		if got := b.request(http.MethodGet, address, nil, nil).raw; strings.Contains(string(got), "first") {
			t.Error("the upload can be fetched")
		}
		b.open("A", "box", "7 TRANSFER COMPLETE").post(&soap.TransferComplete{CommandKey: "k"})
		if saved, _ := os.ReadFile(file); (<-done).err != nil || string(saved) != "first" {
			t.Errorf("saved %q", saved)
		}
	})
}

func TestAnUploadToABadNameIsNotOrdered(t *testing.T) {
	folder := t.TempDir()
	withBox(t, func(t *testing.T, b *bench) {
		for file, want := range map[string]string{folder: "not a plain file", filepath.Join(folder, "no", "log"): "no such file"} {
			o := <-b.order(t.Context(), Order{Box: "A", Request: Message{&soap.Upload{}}, File: file})
			if o.err == nil || !strings.Contains(o.err.Error(), want) {
				t.Errorf("%s: %v", file, o.err)
			}
		}
	})
}

func TestCancellingATransferEndsItsOrder(t *testing.T) {
	withBox(t, func(t *testing.T, b *bench) {
		scheduled := Order{Box: "A", Request: Message{&soap.ScheduleDownload{
			CommandKey: "k", URL: "http://files/2.img", TimeWindowList: []soap.TimeWindow{{WindowEnd: 60}},
		}}}
		waiting := b.order(t.Context(), scheduled)
		if o := <-b.order(t.Context(), scheduled); o.err == nil || !strings.Contains(o.err.Error(), "another command") {
			t.Errorf("a second order with the key: %v", o.err)
		}
		b.order(t.Context(), Order{Box: "A", Request: Message{&soap.CancelTransfer{CommandKey: "k"}}})
		c := b.open("A", "box")
		c.post(nil)
		c.post(&soap.ScheduleDownloadResponse{})
		c.finish(&soap.CancelTransferResponse{})
		if o := <-waiting; o.err == nil || !strings.Contains(o.err.Error(), "cancelled") {
			t.Errorf("got %v", o.err)
		}
	})
}

func TestWebContentMayBeNamedIndex(t *testing.T) {
	file := filepath.Join(t.TempDir(), "index.html")
	if err := os.WriteFile(file, []byte("page"), 0o600); err != nil {
		t.Fatal(err)
	}
	withBox(t, func(t *testing.T, b *bench) {
		b.order(t.Context(), Order{Box: "A", Request: Message{&soap.Download{}}, File: file})
		c := b.open("A", "box")
		address := bodyOf[*soap.Download](t, c.post(nil)).URL
		c.finish(&soap.DownloadResponse{})
		if got := b.request(http.MethodGet, address, nil, nil).raw; string(got) != "page" {
			t.Errorf("got %q", got)
		}
	})
}
