//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
)

// uspFlags are those of a controller, and of the fleet that calls it.
type uspFlags struct{ controller, fleet string }

// startUSPBench runs a controller and one real agent, and returns the flags for a command.
func startUSPBench(t *testing.T, flags uspFlags) string {
	t.Helper()
	socket := " --control " + filepath.Join(t.TempDir(), "control")
	url, _, _ := strings.Cut(startServer(t, "usp --quiet "+flags.controller+socket), " ")
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan int)
	go func() {
		ended <- run(ctx, strings.Fields("fleet --quiet --devices 1 --boot-max 0 --duration 1h --usp "+url+" "+flags.fleet), io.Discard, t.Output())
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	return socket + " --timeout 30s"
}

func overWebSocket(t *testing.T) uspFlags {
	certificate, key := writeCertificate(t)
	return uspFlags{"--listen 127.0.0.1:0 --tls-cert " + certificate + " --tls-key " + key, "--ca-file " + certificate}
}

func overBroker(t *testing.T) uspFlags {
	certificate, key := writeCertificate(t)
	passwords := writeFile(t, "passwords", []byte("lab:secret\n"))
	if output, err := exec.Command(reference.Program(t, brokertest.Program+"_passwd"), "-U", passwords).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	broker := brokertest.ForTest(t, 1, fmt.Sprintf("certfile %s\nkeyfile %s\npassword_file %s", certificate, key, passwords))[0]
	access := "--username lab --password secret --ca-file " + certificate
	return uspFlags{"--broker mqtts://" + broker.Address() + " " + access, access}
}

func TestUSPCommandsOnARealAgent(t *testing.T) {
	for name, flags := range map[string]func(*testing.T) uspFlags{"wss": overWebSocket, "mqtts with a login": overBroker} {
		t.Run(name, func(t *testing.T) {
			bench := startUSPBench(t, flags(t))
			const code, rows = "Device.LocalAgent.Controller.1.ProvisioningCode", controller.SubscriptionTable
			for _, c := range []struct {
				line   string
				status int
				want   string
			}{
				{"get BOX Device.DeviceInfo.SerialNumber", 0, "Device.DeviceInfo.SerialNumber = SIM00000001\n"},
				{"get BOX Device.Nothing Device.DeviceInfo.SerialNumber --json", 1, `"value": "SIM00000001"`},
				{"get BOX Device.Nothing", 1, "(error 7026)"},
				{"list", 0, "os::00AB12-SIM00000001"},
				{"set BOX " + code + "=a=b", 0, code + " = a=b\n"},
				{"set BOX Device.DeviceInfo.SerialNumber=1", 1, "(error 7013)"},
				{"supported BOX Device.LocalAgent. --first-level", 0, "Device.LocalAgent.EndpointID  string\n"},
				{"subscribe BOX ValueChange " + code + " --id code", 0, rows + "1. "},
				{"add BOX " + rows + " ID=second", 0, `ID="second"`},
				{"instances BOX " + rows, 0, rows + "2. "},
				{"delete BOX " + rows + `[ID=="second"].`, 0, rows + "2.\n"},
				{"operate BOX Device.LocalAgent.Controller.1.SendOnBoardRequest()", 0, "SendOnBoardRequest() done\n"},
				{"set BOX " + code + "=changed", 0, "changed"},
			} {
				status, stdout, stderr := stblab(t, "usp "+strings.Replace(c.line, "BOX", "SIM00000001", 1)+bench)
				if status != c.status || !strings.Contains(stdout+stderr, c.want) {
					t.Fatalf("%s: status %d, want %q in\n%s%s", c.line, status, c.want, stdout, stderr)
				}
			}
			awaitNotifications(t, bench, "OnBoardRequest", `SerialNumber="SIM00000001"`, code+` Value="changed"`)
		})
	}
}

// awaitNotifications asks again and again, since a notification may follow the answer to what caused it.
func awaitNotifications(t *testing.T, bench string, wants ...string) {
	t.Helper()
	deadline := time.After(time.Minute)
	for ticks := time.Tick(20 * time.Millisecond); ; {
		_, list, _ := stblab(t, "usp notifications SIM00000001"+bench)
		if !slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(list, want) }) {
			return
		}
		select {
		case <-ticks:
		case <-deadline:
			t.Fatalf("want %q in\n%s", wants, list)
		}
	}
}

func TestUSPMistakesAreNamed(t *testing.T) {
	socket := "--control " + filepath.Join(t.TempDir(), "control")
	url := startServer(t, "usp --quiet --listen 127.0.0.1:0 "+socket)
	for line, want := range map[string]string{
		"usp --topic a":                                 "needs --broker",
		"usp --broker URL":                              "expected mqtt://",
		"usp set A Device.N":                            "NAME=VALUE",
		"usp set A Device.N=caf\xe9":                    "not UTF-8",
		"usp subscribe A Boot Device.":                  "KIND must be one of",
		"usp get A Device. --depth -1":                  "--depth must",
		"fleet --devices 1 --usp URL --acs URL":         "exclude each other",
		"fleet --devices 1 --usp URL --scenario steady": "only scenario",
		"fleet --devices 1 --usp URL --topic a":         "are for mqtt",
		"fleet --devices 1 --usp URL --interval 1m":     "which USP lacks",
	} {
		if status, _, stderr := stblab(t, strings.ReplaceAll(line, "URL", url)); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%q: status %d, want %q in %s", line, status, want, stderr)
		}
	}
	if status, _, stderr := stblab(t, "usp get A Device. --timeout 1ms "+socket); status != 1 || !strings.Contains(stderr, "no answer within") {
		t.Errorf("for a box that is not there: status %d, %s", status, stderr)
	}
}

func TestTextFromAUSPBoxCannotMoveTheCursor(t *testing.T) {
	const text = "a\n\x1b[2J"
	response := &wire.GetResp{Results: []wire.GetResult{
		{Objects: []wire.ResolvedObject{{Path: text, Params: wire.Params{{Name: text, Value: text}}}}},
		{RequestedPath: text, Code: wire.InvalidPath, Message: text},
	}}
	out, _, failures := formatUSPAnswer(controller.Request{Order: &controller.Order{}}, controller.Answer{Response: controller.Message{Body: response}})
	if got := out + fmt.Sprint(failures); strings.Count(got, "\n") != 1 || strings.Contains(got, "\x1b") {
		t.Errorf("%q", got)
	}
}
