package linux

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/uart"
)

const serialCommandTimeout = 10 * time.Second

// SerialSource is one place to look for the serial number. Exactly one of the
// fields from Builtin to UART is set. A bare name in the file is a Builtin.
type SerialSource struct {
	Builtin string `key:"builtin" oneof:"device_tree,cmdline,cpuinfo,enigma2,uboot,dmi,mac"`
	// Cmdline is a parameter of the kernel command line.
	Cmdline string `key:"cmdline"`
	// UBoot is a variable of the U-Boot environment.
	UBoot string `key:"uboot"`
	// MAC is a network interface.
	MAC     string           `key:"mac"`
	File    string           `key:"file"`
	Command platform.Command `key:"command"`
	UART    *uart.Query      `key:"uart"`

	// Pattern picks the serial out of a File or a Command's output.
	Pattern *uart.Pattern `key:"pattern"`
	// Timeout limits a Command; zero means ten seconds.
	Timeout time.Duration `key:"timeout" max:"5m"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *SerialSource) UnmarshalText(name []byte) error {
	switch name := strings.ToLower(strings.TrimSpace(string(name))); name {
	case "device_tree", "cmdline", "cpuinfo", "enigma2", "uboot", "dmi", "mac":
		*s = SerialSource{Builtin: name}
		return nil
	}
	return errors.New("expected device_tree, cmdline, cpuinfo, enigma2, uboot, dmi, mac, or a section such as {file: /etc/serial}")
}

// Validate checks that the entry is one source.
func (s SerialSource) Validate() error {
	switch names := s.names(); {
	case len(names) == 0:
		return errors.New("file, command, uart, cmdline, uboot or mac must be given")
	case len(names) > 1:
		return errors.New(strings.Join(names, " and ") + " must each have a list entry of their own")
	case s.Pattern != nil && s.File == "" && len(s.Command) == 0:
		return errors.New("pattern applies only to a file or a command")
	case s.Timeout != 0 && len(s.Command) == 0:
		return errors.New("timeout applies only to a command; a uart has its own")
	}
	return nil
}

// String names the source in a Finding.
func (s SerialSource) String() string { return strings.Join(s.names(), ", ") }

func (s SerialSource) names() (names []string) {
	add := func(kind, detail string) {
		if detail != "" {
			names = append(names, kind+detail)
		}
	}
	add("", s.Builtin)
	add("cmdline ", s.Cmdline)
	add("uboot ", s.UBoot)
	add("mac ", s.MAC)
	add("file ", s.File)
	if len(s.Command) > 0 {
		add("command ", s.Command[0])
	}
	if s.UART != nil {
		add("uart ", s.UART.Port)
	}
	return names
}

// serialFrom returns a checked serial, or an error that asAbsence can judge.
func (b *Box) serialFrom(ctx context.Context, source SerialSource) (string, error) {
	raw, err := b.readSource(ctx, source)
	if err != nil {
		return "", err
	}
	if source.Pattern != nil {
		start, end, found := source.Pattern.Find([]byte(raw))
		if !found {
			return "", absence("nothing matches the pattern")
		}
		raw = raw[start:end]
	}
	return b.checkSerial(raw)
}

func (b *Box) readSource(ctx context.Context, source SerialSource) (string, error) {
	switch {
	case source.Builtin == "device_tree":
		return b.firstSerialIn("/sys/firmware/devicetree/base/serial-number", "/proc/device-tree/serial-number")
	case source.Builtin == "enigma2":
		return b.firstSerialIn("/proc/stb/info/sn", "/proc/stb/info/serial", "/proc/stb/info/serial_number")
	case source.Builtin == "dmi":
		return b.firstSerialIn("/sys/class/dmi/id/product_serial", "/sys/class/dmi/id/board_serial")
	case source.Builtin == "cpuinfo":
		text, err := b.root.Text("/proc/cpuinfo")
		return valueOfKey(text, "Serial"), err
	case source.Builtin == "cmdline" || source.Cmdline != "":
		return b.bootParameter(cmp.Or(source.Cmdline, "androidboot.serialno"))
	case source.Builtin == "uboot" || source.UBoot != "":
		return b.ubootVariable(cmp.Or(source.UBoot, "serial#"))
	case source.Builtin == "mac":
		return b.builtInMAC()
	case source.MAC != "":
		return b.namedMAC(source.MAC)
	case source.UART != nil:
		return source.UART.Ask(ctx)
	case len(source.Command) > 0:
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(source.Timeout, serialCommandTimeout))
		defer cancel()
		output, err := b.runner.Run(ctx, source.Command, nil)
		return string(output), err
	}
	content, err := Root("").Read(source.File)
	return string(content), err
}

// firstSerialIn returns the first usable serial in the files, or else why there is none.
// A value that was refused is a better reason than a missing file.
func (b *Box) firstSerialIn(files ...string) (string, error) {
	var why error
	for _, file := range files {
		serial, err := b.root.Text(file)
		if err == nil {
			serial, err = b.checkSerial(serial)
			why = err
		}
		if _, absent := asAbsence(err); !absent {
			return serial, err
		}
		why = cmp.Or(why, err)
	}
	return "", why
}

// bootParameter looks on the kernel command line and then in the boot
// configuration, where Android 12 moved its parameters.
func (b *Box) bootParameter(name string) (string, error) {
	line, err := b.root.Text("/proc/cmdline")
	if value := cmdlineValue(line, name); value != "" || err != nil {
		return value, err
	}
	settings, err := b.root.Text("/proc/bootconfig")
	return valueOfKey(settings, name), unlessMissingOrDenied(err)
}

// cmdlineValue follows the kernel: quotes protect spaces, and the last value wins.
func cmdlineValue(line, name string) (value string) {
	quoted := false
	start := 0
	for i, char := range line + " " {
		switch {
		case char == '"':
			quoted = !quoted
		case char <= ' ' && !quoted:
			if found, ok := strings.CutPrefix(strings.ReplaceAll(line[start:i], `"`, ""), name+"="); ok {
				value = found
			}
			start = i + 1
		}
	}
	return value
}
