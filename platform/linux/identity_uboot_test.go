package linux

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

const twoNamespaces = `# Written by the BSP.
uboot:
  size : 0x100
  lockfile : /run/env.lock
  writelist:
    - ustate:dw
  devices:
    - path : /dev/mtd1
      sectorsize : 0x10000
      unlock : yes
    - path : /dev/mtd1
      offset : 0400

emmc:
  size: 256
  devices: [{path: "/dev/ubi1:env", offset: 0}]
`

func ubiBoard() boardFiles {
	environment := func(serial string) string { return ubootImage(binary.LittleEndian, "", serial) }
	return boardFiles{
		"/dev/mtd1": ubootImage(binary.LittleEndian, "\x01", "OLDER") + ubootImage(binary.LittleEndian, "\x02", "NEWER"),
		"/dev/ubi0": "", "/dev/ubi1": "", "/dev/mtd5": "", "/dev/nand": "-> mtd5",
		"/sys/class/ubi/version":      "1\n",
		"/sys/class/ubi/ubi0/mtd_num": "3\n", "/sys/class/ubi/ubi1/mtd_num": "5\n",
		"/sys/class/ubi/ubi0_0/name": "rootfs\n", "/sys/class/ubi/ubi0_2/name": "env\n", "/sys/class/ubi/ubi1_0/name": "env\n",
		"/dev/ubi0_2": environment("UBI0"), "/dev/ubi1_0": environment("UBI1"),
	}
}

func TestUBootConfigurationsOfLibubootenv(t *testing.T) {
	for _, test := range []struct{ config, chosen, want string }{
		{twoNamespaces, "", "NEWER"},
		{twoNamespaces, "emmc\x00", "UBI1"},
		{twoNamespaces, "another\x00", ""},
		{"/dev/ubi0:env 0x0 0x100\n", "", "UBI0"},
		{"/dev/ubi1:env 0x0 0x100\n", "", "UBI1"},
		{"/dev/mtd5:env 0x0 0x100\n", "", "UBI1"},
		{"/dev/nand:env 0x0 0x100\n", "", "UBI1"},
		{"/dev/ubi0:absent 0x0 0x100\n", "", ""},
		{"uboot: [", "", ""},
	} {
		box := boxOver(t, ubiBoard(), boardFiles{"/etc/fw_env.config": test.config, "/proc/device-tree/chosen/u-boot,env-config": test.chosen})
		if got, err := box.ubootVariable("serial#"); got != test.want || unlessAbsent(err) != nil {
			t.Errorf("%q with %q: got %q, %v; want %q", test.config, test.chosen, got, err, test.want)
		}
	}
}

func TestUBootHonoursTheLockFileOfTheYAML(t *testing.T) {
	box := boxOver(t, ubiBoard(), boardFiles{"/etc/fw_env.config": twoNamespaces, "/run/env.lock": ""})
	lock, err := os.Open(box.root.Path("/run/env.lock"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	if got, err := box.ubootVariable("serial#"); unlessAbsent(err) == nil {
		t.Errorf("got %q, %v while a writer holds the lock", got, err)
	}
}
