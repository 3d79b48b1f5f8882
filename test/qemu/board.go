package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// board is a kind of emulated box.
type board struct {
	name    string
	machine []string // the emulator and its first arguments
	console string
	// secondUART attaches the character device "factory".
	secondUART []string
	// source is the top of the source tree.
	source string
}

func boards(source string) []board {
	return []board{
		{
			"arm", []string{"qemu-system-arm", "-M", "virt,highmem=off", "-cpu", "cortex-a15"},
			"ttyAMA0", []string{"-device", "pci-serial,chardev=factory"}, source,
		},
		{
			"mips", []string{"qemu-system-mipsel", "-M", "malta", "-cpu", "24Kc"},
			"ttyS0", []string{"-serial", "chardev:factory"}, source,
		},
	}
}

// built names what scripts/qemu.mk has made for the board.
func (b board) built(name string) string {
	return filepath.Join(b.source, "build/qemu", b.name, name)
}

func runTool(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}
