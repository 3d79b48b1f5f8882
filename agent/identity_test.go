package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/linux"
)

// identityFiles maps the files of a Linux board to their contents.
type identityFiles map[string]string

const (
	// unreadableFile makes a link to itself, whose ELOOP stands for EIO, ENFILE and ENOMEM.
	unreadableFile = "unreadable"

	cpuinfoFile    = "/proc/cpuinfo"
	deviceTreeFile = "/proc/device-tree/serial-number"
	socFile        = "/sys/devices/soc0/serial_number"
	ethernetFile   = "/sys/class/net/eth0/address"
	wifiFile       = "/sys/class/net/wlan0/address"

	secondPortFile = "/sys/class/net/eth1/address"
	// labelFile is the last source, and gives a serial that is no fact.
	labelFile = "/label"

	familyCPU = "Serial: 1b00000000000000"
	familyMAC = "00:00:23:34:45:66"
	ownMAC    = "00:1a:2b:3c:4d:5e"
	otherMAC  = "00:1a:2b:3c:4d:5f"
	thirdMAC  = "00:1a:2b:3c:4d:60"

	// The first 8 bytes of SHA-256 over the value in lower case, with no colons.
	familyCPUFact = "cpuinfo=ca99f1a4aa2a97eb "
	familyMACFact = "mac=09fff1756efd5041 "
	ownMACFact    = "mac=5a777ab1f5dc193f "
	socFact       = "soc=64113505d7553ddf " // 77a1
)

// identityBoard has an uptime that does not depend on this machine's.
type identityBoard struct {
	*linux.Box
	uptime time.Duration
}

func (b identityBoard) Uptime() time.Duration { return b.uptime }

func (files identityFiles) bootingBoard(t *testing.T) identityBoard {
	t.Helper()
	return identityBoard{files.board(t).Box, time.Second}
}

func (files identityFiles) board(t *testing.T) identityBoard {
	t.Helper()
	config := linux.DefaultConfig()
	config.Platform.Root = linux.Root(t.TempDir())
	write := func(path, content string) {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil && content == unreadableFile {
			err = os.Symlink(path, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range files {
		path := config.Platform.Root.Path(name)
		write(path, content)
		if link, isLink := strings.CutSuffix(path, "/address"); isLink {
			write(link+"/addr_assign_type", "0")
			write(link+"/device/uevent", "")
			if name == wifiFile {
				write(link+"/phy80211/index", "0")
			}
		}
	}
	config.Identity.Sources = append(config.Identity.Sources, linux.SerialSource{File: config.Platform.Root.Path(labelFile)})
	return identityBoard{linux.New(config, nil), time.Hour}
}

// firstReleaseIdentity is the section as the first release reads and writes it.
type firstReleaseIdentity struct {
	Serial      platform.Finding `json:"serial"`
	Fingerprint string           `json:"fingerprint,omitempty"`
}

func storeWithIdentity(t *testing.T, serial, source, fingerprint string) *state.Store {
	t.Helper()
	store := state.InMemory()
	err := state.SectionOf[firstReleaseIdentity](store, "identity").SaveBestEffort(func(s *firstReleaseIdentity) {
		*s = firstReleaseIdentity{platform.Finding{Value: serial, Source: source}, fingerprint}
	})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func expectSerial(t *testing.T, box platform.Box, store *state.Store, want string) {
	t.Helper()
	config := agent.DefaultConfig()
	if got, err := agent.Serial(t.Context(), &config, box, store); got.Value != want {
		t.Errorf("serial %q, want %q (%v)", got.Value, want, err)
	}
}

func TestStoredIdentityWithSharedValues(t *testing.T) {
	for name, c := range map[string]struct {
		serial, source, fingerprint string
		board                       identityFiles
		want                        string
	}{
		"a new box": {"", "", "", identityFiles{cpuinfoFile: familyCPU, ethernetFile: ownMAC}, "001A2B3C4D5E"},
		"a shared serial is replaced": {
			"1b00000000000000", "cpuinfo", familyCPUFact + ";", identityFiles{cpuinfoFile: familyCPU, ethernetFile: ownMAC}, "001A2B3C4D5E"},
		"a shared MAC is replaced": {
			"000023344566", "mac", ";" + familyMACFact, identityFiles{ethernetFile: familyMAC, wifiFile: ownMAC}, "001A2B3C4D5E"},
		"nothing is better": {
			"1b00000000000000", "cpuinfo", familyCPUFact + ";", identityFiles{cpuinfoFile: familyCPU}, "1b00000000000000"},
		"the better source fails": {
			"1b00000000000000", "cpuinfo", familyCPUFact + ";", identityFiles{cpuinfoFile: familyCPU, ethernetFile: unreadableFile}, "1b00000000000000"},
		"the only stored fact is shared": {
			"OWN1", "uart", familyCPUFact + ";", identityFiles{cpuinfoFile: familyCPU, ethernetFile: ownMAC}, "OWN1"},
		"another MAC takes the shared one's place": {
			"OWN1", "uart", ";" + familyMACFact, identityFiles{ethernetFile: familyMAC, wifiFile: ownMAC}, "OWN1"},
		"an upgrade fills in the shared serial": {
			"OWN1", "uart", familyCPUFact + ";", identityFiles{cpuinfoFile: "Serial: 1b0c0ffee0000001"}, "OWN1"},
		"an upgrade fills in the shared MAC": {
			"OWN1", "uart", ";" + familyMACFact, identityFiles{ethernetFile: ownMAC}, "OWN1"},
		"the only other fact is late": {
			"001A2B3C4D5E", "mac", familyCPUFact + ";" + ownMACFact, identityFiles{cpuinfoFile: familyCPU}, "001A2B3C4D5E"},
		"a state copied within the family": {
			"OWN1", "uart", familyCPUFact + ";" + ownMACFact, identityFiles{cpuinfoFile: familyCPU, ethernetFile: "00:1a:2b:3c:4d:5f"}, "001A2B3C4D5F"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storeWithIdentity(t, c.serial, c.source, c.fingerprint)
			expectSerial(t, c.board.board(t), store, c.want)
			expectSerial(t, c.board.board(t), store, c.want)

			// After a rollback the first release counts a shared value, which has to match.
			stored := state.SectionOf[firstReleaseIdentity](store, "identity").Get()
			for content, fact := range map[string]string{familyCPU: familyCPUFact, familyMAC: familyMACFact} {
				kind, _, _ := strings.Cut(fact, "=")
				shown := c.board[cpuinfoFile] == content || c.board[ethernetFile] == content
				if shown && (!strings.Contains(stored.Fingerprint, fact) || strings.Count(stored.Fingerprint, kind) != 1) {
					t.Errorf("stored %q, want %q", stored.Fingerprint, fact)
				}
			}
			if stored.Serial.Value != c.want {
				t.Errorf("stored %+v", stored)
			}
		})
	}
}

func TestAnUpgradeThatFillsInASharedValueKeepsTheSerial(t *testing.T) {
	store := storeWithIdentity(t, "OWN1", "uart", familyCPUFact+";"+ownMACFact)
	expectSerial(t, identityFiles{cpuinfoFile: familyCPU, ethernetFile: ownMAC}.board(t), store, "OWN1")
	expectSerial(t, identityFiles{cpuinfoFile: "Serial: 1b00a1b2c3d4e5f6", ethernetFile: ownMAC}.board(t), store, "OWN1")
}

func TestAReadErrorKeepsTheSerial(t *testing.T) {
	for name, board := range map[string]identityFiles{
		"no fact is left":         {socFile: unreadableFile, deviceTreeFile: "ADDED"},
		"the MAC has changed":     {socFile: unreadableFile, ethernetFile: "00:1a:2b:3c:4d:5f"},
		"eMMC cannot be listed":   {"/sys/bus/mmc/devices": unreadableFile, deviceTreeFile: "ADDED"},
		"a card's type is hidden": {"/sys/bus/mmc/devices/mmc0:0001/type": unreadableFile, deviceTreeFile: "ADDED"},
		"the MAC cannot be read":  {ethernetFile: unreadableFile, deviceTreeFile: "ADDED"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storeWithIdentity(t, "OWN1", "uart", socFact+";"+ownMACFact)
			expectSerial(t, board.board(t), store, "OWN1")
			expectSerial(t, identityFiles{socFile: "77a1", deviceTreeFile: "ADDED"}.board(t), store, "OWN1")
		})
	}
}

func TestALateDriverKeepsTheSerial(t *testing.T) {
	early := identityFiles{deviceTreeFile: "ADDED"}
	for name, c := range map[string]struct {
		later identityBoard
		want  string
	}{
		"the driver loads":        {identityFiles{deviceTreeFile: "ADDED", ethernetFile: ownMAC}.bootingBoard(t), "001A2B3C4D5E"},
		"the driver never loads":  {early.board(t), "001A2B3C4D5E"},
		"the driver shows a copy": {identityFiles{deviceTreeFile: "ADDED", ethernetFile: otherMAC}.bootingBoard(t), "ADDED"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storeWithIdentity(t, "001A2B3C4D5E", "mac", ";"+ownMACFact)
			expectSerial(t, early.bootingBoard(t), store, "")
			expectSerial(t, identityFiles{}.bootingBoard(t), store, "")
			expectSerial(t, c.later, store, c.want)
		})
	}
}

// Each case starts one state on a box in several conditions, and last on another box.
func TestOnlyAnotherBoxGetsAnotherSerial(t *testing.T) {
	const unlistedFamilyCPU = "Serial: 210a8200000000000000000000000000"
	for name, c := range map[string]struct {
		starts      []identityFiles
		serial      string
		other       identityFiles
		otherSerial string
	}{
		"Ethernet loads after Wi-Fi": {
			[]identityFiles{{wifiFile: ownMAC}, {wifiFile: ownMAC, ethernetFile: otherMAC}, {ethernetFile: otherMAC}, {labelFile: "L1"}, {}, {wifiFile: ownMAC}},
			"001A2B3C4D5E", identityFiles{wifiFile: ownMAC, ethernetFile: thirdMAC}, "001A2B3C4D60"},
		"the interfaces are never seen together": {
			[]identityFiles{{wifiFile: ownMAC}, {ethernetFile: otherMAC}},
			"001A2B3C4D5E", identityFiles{wifiFile: thirdMAC}, "001A2B3C4D60"},
		"a second port loads late": {
			[]identityFiles{{secondPortFile: otherMAC}, {ethernetFile: ownMAC, secondPortFile: otherMAC}},
			"001A2B3C4D5F", identityFiles{ethernetFile: thirdMAC, secondPortFile: otherMAC, deviceTreeFile: "T2"}, "T2"},
		"the Wi-Fi module is replaced": {
			[]identityFiles{{ethernetFile: ownMAC, wifiFile: otherMAC}, {ethernetFile: ownMAC, wifiFile: thirdMAC, deviceTreeFile: "T1"}},
			"001A2B3C4D5E", identityFiles{ethernetFile: otherMAC}, "001A2B3C4D5F"},
		"an upgrade adds the first fact": {
			[]identityFiles{{labelFile: "L1"}, {labelFile: "L1", deviceTreeFile: "T1"}},
			"L1", identityFiles{labelFile: "L1", deviceTreeFile: "T2"}, "T2"},
		"an upgrade removes the only fact": {
			[]identityFiles{{deviceTreeFile: "T1"}, {labelFile: "L1"}},
			"T1", identityFiles{deviceTreeFile: "T2"}, "T2"},
		"a real fact joins a shared one": {
			[]identityFiles{{cpuinfoFile: familyCPU, labelFile: "L1"}, {cpuinfoFile: familyCPU, wifiFile: ownMAC}},
			"L1", identityFiles{cpuinfoFile: familyCPU, wifiFile: otherMAC}, "001A2B3C4D5F"},
		"a shared value goes and a real one comes": {
			[]identityFiles{{cpuinfoFile: unlistedFamilyCPU, labelFile: "L1"}, {ethernetFile: familyMAC}, {cpuinfoFile: "Serial: C1"}},
			"L1", identityFiles{cpuinfoFile: "Serial: C2"}, "C2"},
		"an error hides the only fact": {
			[]identityFiles{{socFile: "77a1", labelFile: "L1"}, {socFile: unreadableFile, ethernetFile: ownMAC}},
			"L1", identityFiles{socFile: "77a2", ethernetFile: ownMAC}, "001A2B3C4D5E"},
	} {
		t.Run(name, func(t *testing.T) {
			store := state.InMemory()
			for _, files := range c.starts {
				expectSerial(t, files.board(t), store, c.serial)
			}
			expectSerial(t, c.other.board(t), store, c.otherSerial)
		})
	}
}

// ownFingerprintBoard is what a program makes that embeds the Linux box.
type ownFingerprintBoard struct {
	identityBoard
	fingerprint string
}

func (b ownFingerprintBoard) Fingerprint() string { return b.fingerprint }

func TestAProgramsOwnFingerprintDecides(t *testing.T) {
	store := state.InMemory()
	expectSerial(t, ownFingerprintBoard{identityFiles{deviceTreeFile: "T1"}.board(t), "b25l=="}, store, "T1")
	changed := identityFiles{deviceTreeFile: "T2"}.board(t)
	expectSerial(t, ownFingerprintBoard{changed, "b25l=="}, store, "T1")
	expectSerial(t, ownFingerprintBoard{changed, "dHdv=="}, store, "T2")
}

func TestAWrapperWithOnlyTheRequiredMethodsKeepsTheSerial(t *testing.T) {
	store := storeWithIdentity(t, "OWN1", "uart", familyCPUFact+";")
	wrapper := struct{ platform.Box }{identityFiles{cpuinfoFile: familyCPU}.bootingBoard(t)}
	expectSerial(t, wrapper, store, "OWN1")
}
