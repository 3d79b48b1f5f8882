package e2e

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// emulators gives the command that runs each target's binary on this machine.
func emulators() map[string][]string {
	return map[string][]string{
		"linux-armv5":  {"qemu-arm-static", "-cpu", "arm926"},
		"linux-armv7":  {"qemu-arm-static", "-cpu", "cortex-a9"},
		"linux-arm64":  {"qemu-aarch64-static", "-cpu", "cortex-a53"},
		"linux-mips":   {"qemu-mips-static", "-cpu", "24Kc"}, // It has no FPU.
		"linux-mipsle": {"qemu-mipsel-static", "-cpu", "24Kc"},
	}
}

func TestSessionOnOtherCPUs(t *testing.T) {
	for target, emulator := range emulators() {
		t.Run(target, func(t *testing.T) {
			reference.Program(t, emulator[0])
			completeEmulatedSessions(t, emulator, distributed(t, target))
		})
	}
}

// The core is a part of the full build, so one other CPU is enough for it.
func TestSessionOfTheCoreOnARM(t *testing.T) {
	const target = "linux-armv7"
	emulator := emulators()[target]
	reference.Program(t, emulator[0])
	completeEmulatedSessions(t, emulator, distributedCore(t, target))
}

func completeEmulatedSessions(t *testing.T, emulator []string, path string) {
	binary, err := elf.Open(path)
	must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the binary is not static")
	}

	acs, url := startACS(t)
	acs.Password = "secret"
	b := newBox(t, url, "acs: {url: '"+url+"', password: secret}")
	b.command = slices.Concat(emulator, []string{path})
	acs.Queue(&soap.GetParameterValues{ParameterNames: []string{"Device."}},
		setValues(server+"PeriodicInformEnable", "true", server+"PeriodicInformInterval", "1", server+"PeriodicInformTime", "2100-01-01T00:00:00Z"))
	b.start()
	session := acs.Next(t)
	expectEvents(t, session, "0 BOOTSTRAP", "1 BOOT")
	if _, ok := session.Replies[0].(*soap.GetParameterValuesResponse); !ok || session.Inform.DeviceID.SerialNumber != boxSerial {
		t.Errorf("%+v answered %v", session.Inform.DeviceID, session.Replies[0])
	}
	expectEvents(t, acs.Next(t), "2 PERIODIC")
	b.stop()
	t.Run("schema", func(t *testing.T) { reference.ValidateEnvelopes(t, session.Envelopes...) })
}
