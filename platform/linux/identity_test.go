package linux

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/uart"
)

// boardFiles maps names to contents. A content that begins with "-> " makes a link.
type boardFiles map[string]string

func boxOver(t testing.TB, layers ...boardFiles) *Box {
	t.Helper()
	config, files := DefaultConfig(), boardFiles{}
	config.Platform.Root = Root(t.TempDir())
	for _, layer := range layers {
		maps.Copy(files, layer)
	}
	for name, content := range files {
		path := config.Platform.Root.Path(name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return New(config, hook.Exec{})
}

func networkCard(name, mac, assignment, bus string) boardFiles {
	folder := "/sys/class/net/" + name
	card := boardFiles{folder + "/address": mac + "\n", folder + "/addr_assign_type": assignment + "\n"}
	if bus != "" {
		card[folder+"/device/subsystem"] = "-> ../../bus/" + bus
	}
	if strings.HasPrefix(name, "wlan") {
		card[folder+"/phy80211/index"] = "0"
	}
	return card
}

// ubootImage makes an environment of 0x100 bytes. generation is empty for the single layout.
func ubootImage(order binary.AppendByteOrder, generation, serial string) string {
	data := []byte("bootcmd=run x=y\x00serial#=" + serial + "\x00\x00serial#=stale\x00")
	data = append(data, bytes.Repeat([]byte{0xFF}, 0x100-4-len(generation)-len(data))...)
	return string(order.AppendUint32(nil, crc32.ChecksumIEEE(data))) + generation + string(data)
}

func redundantUBoot(first, second string) boardFiles {
	return boardFiles{"/etc/fw_env.config": "# device offset size\n/dev/mtd1 0 0x100\n/dev/mtd1\t0x100 100 0x10000\n", "/dev/mtd1": first + second}
}

func TestDefaultSources(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	ethernet := networkCard("eth0", "00:1a:2b:3c:4d:5e", "0", "platform")
	for name, test := range map[string]struct {
		board          []boardFiles
		serial, source string
	}{
		"device tree first": {[]boardFiles{ethernet, {"/proc/device-tree/serial-number": "10000000abcd\x00", "/proc/cpuinfo": "Serial : 77"}}, "10000000abcd", "device_tree"},
		"Android":           {[]boardFiles{{"/proc/cmdline": `x.androidboot.serialno=no androidboot.serialno=old androidboot.serialno="AB 12" a="b androidboot.serialno=no"` + "\n"}}, "AB 12", "cmdline"},
		"Android 12":        {[]boardFiles{{"/proc/cmdline": "ro", "/proc/bootconfig": `androidboot.serialno = "AB12"`}}, "AB12", "cmdline"},
		"cpuinfo":           {[]boardFiles{{"/proc/cpuinfo": "processor\t: 0\n\nSerial\t\t: 00000000c0ffee01\n"}}, "00000000c0ffee01", "cpuinfo"},
		"Enigma2":           {[]boardFiles{{"/proc/stb/info/sn": "unknown\n", "/proc/stb/info/serial": " VU123 \r\n"}}, "VU123", "enigma2"},
		"placeholders": {[]boardFiles{ethernet, {
			"/proc/device-tree/serial-number": "0123456789ABCDEF\x00", "/proc/cmdline": "androidboot.serialno=1234567890",
			"/proc/cpuinfo": "Serial: 0000000000000000", "/proc/stb/info/sn": "\xFF\xFF\xFF",
		}}, "001A2B3C4D5E", "mac"},
		"illegal values":       {[]boardFiles{ethernet, {"/proc/device-tree/serial-number": "ab\x01c", "/proc/stb/info/sn": strings.Repeat("7a", 33)}}, "001A2B3C4D5E", "mac"},
		"U-Boot single":        {[]boardFiles{{"/etc/fw_env.config": "/dev/mmc -0x100 0x100", "/dev/mmc": "boot" + ubootImage(little, "", "U1")}}, "U1", "uboot"},
		"U-Boot second newer":  {[]boardFiles{redundantUBoot(ubootImage(big, "\x01", "U1"), ubootImage(big, "\x02", "U2"))}, "U2", "uboot"},
		"U-Boot first active":  {[]boardFiles{redundantUBoot(ubootImage(big, "\x01", "U1"), ubootImage(big, "\x00", "U2"))}, "U1", "uboot"},
		"U-Boot wrapped":       {[]boardFiles{redundantUBoot(ubootImage(little, "\xFF", "U1"), ubootImage(little, "\x00", "U2"))}, "U2", "uboot"},
		"U-Boot newer damaged": {[]boardFiles{redundantUBoot(ubootImage(little, "\x01", "U1"), strings.Replace(ubootImage(little, "\x02", "U2"), "U2", "U3", 1))}, "U1", "uboot"},
		"U-Boot never saved":   {[]boardFiles{ethernet, redundantUBoot(strings.Repeat("\xFF", 0x100), "")}, "001A2B3C4D5E", "mac"},
		"MAC among others": {[]boardFiles{
			ethernet, networkCard("dongle", "00:00:01:00:00:01", "0", "usb"), networkCard("br0", "00:00:01:00:00:02", "0", ""),
			networkCard("wlan0", "00:00:01:00:00:03", "0", "sdio"), networkCard("end0", "00:00:01:00:00:04", "3", "platform"),
			networkCard("end1", "00:15:18:01:81:31", "0", "platform"), networkCard("end2", "00:10:18:00:00:00", "0", "platform"),
			networkCard("end3", "00:1a:2b:3c:4d:5f", "0", "platform"),
		}, "001A2B3C4D5E", "mac"},
		"Wi-Fi when Ethernet is made up": {[]boardFiles{networkCard("eth0", "02:00:01:00:00:01", "0", "platform"), networkCard("wlan0", "04:00:01:00:00:03", "0", "sdio")}, "040001000003", "mac"},
	} {
		got, err := boxOver(t, test.board...).Identify(t.Context())
		if got != (platform.Finding{Value: test.serial, Source: test.source}) || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestConfiguredSources(t *testing.T) {
	box := boxOver(t, networkCard("eth1", "02:11:22:33:44:01", "3", "usb"), networkCard("eth2", "02:11:22:33:44:02", "1", "usb"), boardFiles{
		"/factory": "\x00\xA5SN:F77\xFF\xFF", "/plain": "\uFEFFP1\r\nsecond line", "/shared": "acme-0001",
		"/proc/cmdline": "sn=C1", "/sys/class/dmi/id/product_serial": "To Be Filled By O.E.M.", "/sys/class/dmi/id/board_serial": "D1",
	})
	box.config.Identity.Placeholders = []string{"ACME0001"}
	var pattern uart.Pattern
	if err := pattern.UnmarshalText([]byte(`\xA5SN:(\w+)`)); err != nil {
		t.Fatal(err)
	}
	absent := []SerialSource{
		{File: box.root.Path("none")}, {File: box.root.Path("shared")}, {File: box.root.Path("plain"), Pattern: &pattern},
		{Command: platform.Command{"no-such-program"}}, {Command: platform.Command{"true"}},
		{UART: &uart.Query{Port: box.root.Path("ttyS9")}}, {MAC: "eth2"}, {MAC: "eth9"}, {UBoot: "sn"},
	}
	for want, source := range map[string]SerialSource{
		"F77": {File: box.root.Path("factory"), Pattern: &pattern}, "P1": {File: box.root.Path("plain")},
		"007": {Command: platform.Command{"echo", "007"}}, "C1": {Cmdline: "sn"}, "021122334401": {MAC: "eth1"}, "D1": {Builtin: "dmi"},
	} {
		box.config.Identity.Sources = append(slices.Clone(absent), source)
		if got, err := box.Identify(t.Context()); got.Value != want || got.Source != source.String() {
			t.Errorf("%s: got %+v, %v", source, got, err)
		}
	}

	box.config.Identity.Sources = absent
	_, err := box.Identify(t.Context())
	none, ok := errors.AsType[*platform.NoIdentityError](err)
	if !ok || len(none.Tried) != len(absent) || !strings.Contains(err.Error(), `"acme-0001" is a placeholder`) {
		t.Errorf("got %v", err)
	}
}

func TestASourceThatErrsIsNotPassedOver(t *testing.T) {
	box := boxOver(t, redundantUBoot("", ""), boardFiles{"/proc/cpuinfo": "Serial: 77", "/var/lock/fw_printenv.lock": ""})
	lock, err := os.Open(box.root.Path("/var/lock/fw_printenv.lock"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	for want, source := range map[string]SerialSource{
		"exit status 1":                  {Command: platform.Command{"false"}},
		context.DeadlineExceeded.Error(): {Command: platform.Command{"sleep", "20"}, Timeout: 1},
		"is a directory":                 {File: box.root.Path("proc")},
		"locked":                         {Builtin: "uboot"},
	} {
		box.config.Identity.Sources = []SerialSource{source, {Builtin: "cpuinfo"}}
		_, err := box.Identify(t.Context())
		if _, final := errors.AsType[*platform.NoIdentityError](err); err == nil || final || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestVendorsDefaultsAreNoIdentity(t *testing.T) {
	for name, files := range map[string]boardFiles{
		"Rockchip":       {"/proc/device-tree/serial-number": "c3d9b8674f4b94f6\x00"},
		"Amlogic":        {"/proc/cpuinfo": "Serial\t\t: 1b00000000000000\n"},
		"HiSilicon":      networkCard("eth0", "00:00:23:34:45:66", "0", "platform"),
		"AMI":            {"/sys/class/dmi/id/product_uuid": "03000200-0400-0500-0006-000700080009"},
		"Broadcom Wi-Fi": networkCard("wlan0", "00:90:4c:c5:12:38", "0", "sdio"),
	} {
		box := boxOver(t, files)
		if found, err := box.Identify(t.Context()); err == nil || platform.HasFacts(box.Fingerprint()) {
			t.Errorf("%s: %v, fingerprint %q", name, found, box.Fingerprint())
		}
	}
}

func TestAPrefixAndZerosIsNoSerial(t *testing.T) {
	for serial, valid := range map[string]bool{
		"1900000000000000": false, "0x0B00000000000000": false, "210a8200000000000000000000000000": false, "STB-000000": false,
		"0000000000000001": true, "0000000100000000": true, "00000000c0ffee00": true, "SN0000001000": true,
		"SN1000000": true, "A000": true, "1b00000000000001": true, "4f21a9c07be300000000": true,
	} {
		if _, err := boxOver(t, boardFiles{"/proc/cpuinfo": "Serial: " + serial}).Identify(t.Context()); (err == nil) != valid {
			t.Errorf("%s: %v", serial, err)
		}
	}
}

func TestAnUnreadableFileIsNotAbsent(t *testing.T) {
	ethernet := networkCard("eth0", "00:1a:2b:3c:4d:5e", "0", "platform")
	wifi := networkCard("wlan0", "00:1a:2b:3c:4d:5f", "0", "sdio")
	// A link to itself fails with ELOOP, which stands for EIO, ENFILE and ENOMEM.
	for file, board := range map[string][]boardFiles{
		"/proc/bootconfig":           {ethernet, {"/proc/cmdline": "ro"}},
		"/var/lock/fw_printenv.lock": {ethernet, redundantUBoot("", "")},
		"/sys/class/net":             nil,
		"/sys/class/net/eth0":        {wifi},
		"/sys/class/net/eth0/device": {wifi},
	} {
		found, err := boxOver(t, append(board, boardFiles{file: "-> " + filepath.Base(file)})...).Identify(t.Context())
		if !errors.Is(err, unix.ELOOP) {
			t.Errorf("%s: got %v, %v", file, found, err)
		}
	}
}

func TestAnUnreadableProgramInPATHIsNotAbsent(t *testing.T) {
	box := boxOver(t, boardFiles{"/getserial": "-> getserial", "/proc/cpuinfo": "Serial: 77"})
	t.Setenv("PATH", box.root.Path())
	box.config.Identity.Sources = []SerialSource{{Command: platform.Command{"getserial"}}, {Builtin: "cpuinfo"}}
	if found, err := box.Identify(t.Context()); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestFingerprint(t *testing.T) {
	card := func(slot, kind, cid string) boardFiles {
		return boardFiles{"/sys/bus/mmc/devices/" + slot + "/type": kind, "/sys/bus/mmc/devices/" + slot + "/cid": cid}
	}
	image := boardFiles{"/etc/machine-id": "1234", "/proc/cmdline": "androidboot.serialno=CLONED"}
	emmc, ethernet := card("mmc1:0001", "MMC", "15010038"), networkCard("eth0", "00:1a:2b:3c:4d:5e", "0", "platform")
	dongle := networkCard("eth1", "00:00:01:00:00:01", "0", "usb")
	for name, test := range map[string]struct {
		before, after []boardFiles
		same          bool
	}{
		"one image, another eMMC":  {[]boardFiles{image, emmc}, []boardFiles{image, card("mmc1:0001", "MMC", "15010039")}, false},
		"only the MAC differs":     {[]boardFiles{ethernet}, []boardFiles{networkCard("eth0", "00:1a:2b:3c:4d:5f", "0", "platform")}, false},
		"late drivers":             {[]boardFiles{emmc}, []boardFiles{emmc, ethernet, {"/proc/stb/info/sn": "VU1"}}, true},
		"upgrade shows the SoC":    {[]boardFiles{emmc}, []boardFiles{emmc, {"/sys/devices/soc0/serial_number": "77A1"}}, true},
		"upgrade adds a serial":    {[]boardFiles{ethernet}, []boardFiles{ethernet, {"/proc/device-tree/serial-number": "AB1"}}, true},
		"nothing in common":        {[]boardFiles{emmc}, []boardFiles{{"/proc/cpuinfo": "Serial: AB1"}}, false},
		"USB dongle":               {[]boardFiles{ethernet}, []boardFiles{ethernet, dongle}, true},
		"SD card renumbers eMMC":   {[]boardFiles{emmc}, []boardFiles{card("mmc0:0001", "SD", "0353"), card("mmc2:0001", "MMC", "15010038")}, true},
		"one serial in two places": {[]boardFiles{{"/proc/cpuinfo": "Serial: AB1"}}, []boardFiles{{"/proc/cpuinfo": "Serial: AB1", "/proc/device-tree/serial-number": "ab1"}}, true},
	} {
		before, after := boxOver(t, test.before...).Fingerprint(), boxOver(t, test.after...).Fingerprint()
		if before == "" || after == "" || (platform.CompareHardware(before, after) == platform.Alike) != test.same {
			t.Errorf("%s: %q, then %q", name, before, after)
		}
	}
	if got := boxOver(t, dongle, boardFiles{"/proc/cpuinfo": "Serial: 0000"}).Fingerprint(); got != "" {
		t.Errorf("a box with nothing of its own has the fingerprint %q", got)
	}
}

func FuzzUBootEnvironment(f *testing.F) {
	f.Add("/dev/mtd1 0x0 0x100", []byte("serial#=A\x00\x00"), byte(1))
	f.Fuzz(func(t *testing.T, config string, data []byte, generation byte) {
		if areas := parseFwEnvConfig(config); len(areas) > 2 {
			t.Errorf("got %v", areas)
		}
		parseUBootCopy(data)
		data = append(data, 0)
		image := append(append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), generation), data...)
		saved := parseUBootCopy(image)
		if saved == nil {
			t.Fatal("refused a right CRC")
		}
		if value := saved.variable("serial#"); value != "" && !bytes.Contains(image, []byte("serial#="+value+"\x00")) {
			t.Errorf("made up %q", value)
		}
	})
}

func FuzzSerialText(f *testing.F) {
	f.Add("a=\"b c\" Serial=X1\x00\nSerial : 2")
	box := New(DefaultConfig(), nil)
	f.Fuzz(func(t *testing.T, text string) {
		for _, raw := range []string{text, cmdlineValue(text, "Serial"), valueOfKey(text, "Serial")} {
			serial, err := box.checkSerial(raw)
			if again, _ := box.checkSerial(serial); err == nil && (serial == "" || len(serial) > maxSerial || again != serial) {
				t.Errorf("%q gave %q", raw, serial)
			}
		}
	})
}
