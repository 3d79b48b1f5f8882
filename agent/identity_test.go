package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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

	familyCPU = "Serial: 1b00000000000000"
	familyMAC = "00:00:23:34:45:66"
	ownMAC    = "00:1a:2b:3c:4d:5e"

	// The first 8 bytes of SHA-256 over the value in lower case, with no colons.
	familyCPUFact = "cpuinfo=ca99f1a4aa2a97eb "
	familyMACFact = "mac=09fff1756efd5041 "
	ownMACFact    = "mac=5a777ab1f5dc193f "
	socFact       = "soc=64113505d7553ddf " // 77a1
)

func (files identityFiles) board(t *testing.T) *linux.Box {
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
		}
	}
	return linux.New(config, nil)
}

// firstReleaseIdentity is the section as the first release reads and writes it.
type firstReleaseIdentity struct {
	Serial      platform.Finding `json:"serial"`
	Fingerprint string           `json:"fingerprint,omitempty"`
}

func storeWithIdentity(t *testing.T, serial, source, fingerprint string) *state.Store {
	t.Helper()
	store := state.InMemory()
	err := state.SectionOf[firstReleaseIdentity](store, "identity").Record(func(s *firstReleaseIdentity) {
		*s = firstReleaseIdentity{platform.Finding{Value: serial, Source: source}, fingerprint}
	})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func expectSerial(t *testing.T, box platform.Identifier, store *state.Store, want string) {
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
		"the only other fact is late": {
			"001A2B3C4D5E", "mac", familyCPUFact + ";" + ownMACFact, identityFiles{cpuinfoFile: familyCPU}, "001A2B3C4D5E"},
		"a state copied within the family": {
			"OWN1", "uart", familyCPUFact + ";" + ownMACFact, identityFiles{cpuinfoFile: familyCPU, ethernetFile: "00:1a:2b:3c:4d:5f"}, "001A2B3C4D5F"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storeWithIdentity(t, c.serial, c.source, c.fingerprint)
			expectSerial(t, c.board.board(t), store, c.want)
			expectSerial(t, c.board.board(t), store, c.want)

			// After a rollback the shared value counts, and has to match.
			counted := ";" + familyMACFact
			if c.board[cpuinfoFile] == familyCPU {
				counted = familyCPUFact + ";"
			}
			stored := state.SectionOf[firstReleaseIdentity](store, "identity").Get()
			if stored.Serial.Value != c.want || !platform.SameHardware(stored.Fingerprint, counted) {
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

// boardAtUptime says whether drivers may still load, whatever this machine's uptime.
type boardAtUptime struct {
	*linux.Box
	booting bool
}

func (b boardAtUptime) InspectHardware() platform.Hardware {
	hardware := b.Box.InspectHardware()
	hardware.Booting = b.booting
	return hardware
}

func TestALateDriverKeepsTheSerial(t *testing.T) {
	store := storeWithIdentity(t, "001A2B3C4D5E", "mac", ";"+ownMACFact)
	early := identityFiles{deviceTreeFile: "ADDED"}.board(t)
	expectSerial(t, boardAtUptime{early, true}, store, "")
	loaded := identityFiles{deviceTreeFile: "ADDED", ethernetFile: ownMAC}.board(t)
	expectSerial(t, boardAtUptime{loaded, true}, store, "001A2B3C4D5E")
	// A box that never shows the stored fact is another one.
	expectSerial(t, boardAtUptime{early, false}, store, "ADDED")
}
