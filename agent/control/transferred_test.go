package control

import (
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/transfer"
)

func TestTransferredReadsEachField(t *testing.T) {
	got, err := parseTransfer([]string{
		"type=X 00AB12 Channels", "url=dvb://1.2.3?a=b\r", "announce_url=dvb://1", "size=12", "name=", "upload=1",
		"started=2027-01-02T03:04:05Z", "after_reboot=true", "fault=9018", "reason=bad\nsection",
	})
	got.StartTime = got.StartTime.UTC()
	want := autonomous.Transfer{
		FileType: "X 00AB12 Channels", URL: "dvb://1.2.3?a=b", AnnounceURL: "dvb://1", FileSize: 12, IsUpload: true, AfterReboot: true,
		StartTime: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Failure: transfer.Error{Cause: transfer.FileCorrupted, Reason: "bad section"},
	}
	if got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := parseTransfer(nil); got != (autonomous.Transfer{FileType: transfer.FirmwareImage}) || err != nil {
		t.Errorf("the defaults are %+v, %v", got, err)
	}
}

func TestTransferredRefusesWhatAnACSCould(t *testing.T) {
	for word, want := range map[string]Code{
		"colour=red": Usage, "url": Usage, "type=firmware": Invalid, "size=-1": Invalid, "fault=404": Invalid,
		"reason=no fault": Invalid, "started=today": Invalid, "url=" + strings.Repeat("x", 1025): Invalid,
	} {
		if _, err := parseTransfer([]string{word}); err == nil || codeOf(err) != want {
			t.Errorf("%.20s: got %v, want %s", word, err, want)
		}
	}
}
