package hooks

import (
	"os"
	"testing"
)

const (
	raucStatus = "rauc status --output-format=shell;"
	markGood   = raucStatus + "rauc status mark-good;"
)

type raucBench struct {
	bench
	note string
}

// newRAUCBench runs slot A. Its rauc answers as version 1.8 does.
func newRAUCBench(t *testing.T) raucBench {
	b := raucBench{bench: newBench(t)}
	b.note = b.path("note")
	b.standIn("rauc", `case $2 in
--output-format=shell) cat "$PATH/status" ;;
/bad) echo '100% Installing failed.'; echo 'LastError: Compatible mismatch'; echo idle; echo 'Installing /bad failed' >&2; exit 1 ;;
esac`)
	b.runSlot("A", "good")
	return b
}

func (b raucBench) runSlot(name, otherStatus string) {
	b.write("status", "RAUC_SYSTEM_BOOTED_BOOTNAME='"+name+"'\nRAUC_SLOT_BOOT_STATUS_1='good'\nRAUC_SLOT_BOOT_STATUS_2='"+otherStatus+"'\n")
}

func (b raucBench) install() {
	b.Helper()
	b.expect(markGood+"rauc install /bundle;", "", "rauc.sh", "install", b.note, "/bundle")
}

func TestRAUCMarksOnlyAConfirmedImageGoodAtBoot(t *testing.T) {
	b := newRAUCBench(t)
	b.expect(markGood, "", "rauc.sh", "boot", b.note)
	b.install()
	b.expectTrial(false, "rauc.sh", "on-trial", b.note)

	b.runSlot("B", "good")
	b.expect(raucStatus, "", "rauc.sh", "boot", b.note)
	b.expectTrial(true, "rauc.sh", "on-trial", b.note)
	for range 2 {
		b.expect(markGood, "", "rauc.sh", "confirm", b.note)
		b.expect(markGood, "", "rauc.sh", "boot", b.note)
		b.expectTrial(false, "rauc.sh", "on-trial", b.note)
	}
}

func TestRAUCFallback(t *testing.T) {
	b := newRAUCBench(t)
	b.install()
	b.runSlot("A", "bad")
	b.expect(raucStatus, "back in slot A", "rauc.sh", "confirm", b.note)
	b.expect(markGood+raucStatus+"rauc status mark-bad other;", "", "rauc.sh", "boot", b.note)
	b.expect(raucStatus, "back in slot A", "rauc.sh", "confirm", b.note)

	// An image that was installed by other means is not on trial.
	b.runSlot("B", "good")
	b.expect(markGood, "", "rauc.sh", "boot", b.note)
}

func TestRAUCRefusalKeepsTheOtherSlot(t *testing.T) {
	b := newRAUCBench(t)
	b.expectReason("Compatible mismatch", "rauc.sh", "install", b.note, "/bad")
	b.expect(markGood+raucStatus, "", "rauc.sh", "boot", b.note)
}

// The image at the other end of an upgrade may have the first release's script, which knows only NOTE.
func TestRAUCNoteIsOnlyTheSlotsName(t *testing.T) {
	b := newRAUCBench(t)
	b.install()
	if note, err := os.ReadFile(b.note); string(note) != "A\n" {
		t.Errorf("the note is %q, %v", note, err)
	}
	b.write("note.done", "B\n")
	b.runSlot("B", "good")
	b.expect(markGood, "", "rauc.sh", "confirm", b.note)
}

func TestRAUCBadUse(t *testing.T) {
	b := newRAUCBench(t)
	b.expect("", "usage", "rauc.sh", "install", "/bundle")
	b.expect(raucStatus, "lost-note", "rauc.sh", "confirm", b.path("lost-note"))
	b.runSlot("", "good")
	b.expect(raucStatus, "which slot", "rauc.sh", "install", b.note, "/bundle")
	b.expect(raucStatus, "which slot", "rauc.sh", "boot", b.note)
}
