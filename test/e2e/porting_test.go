package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/ports"
)

// blocksOf returns the code blocks in one language of a page under docs/.
func blocksOf(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	must(t, err)
	for _, rest := range strings.Split(string(text), "```"+language+"\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	return blocks
}

// TestPortingGuide runs the commands of the guide's workstation steps in an
// empty folder. Only the ports differ.
func TestPortingGuide(t *testing.T) {
	script := strings.Join(blocksOf(t, "porting.md", "sh")[:3], "")
	script = strings.NewReplacer("127.0.0.1:7548", ports.ForTest(t).String(), "127.0.0.1:7547", ports.ForTest(t).String()).Replace(script)
	program(t, "stblab")
	programs, folder := filepath.Dir(program(t, "stbagent")), t.TempDir()

	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script+"wait\n")
	// With a temporary folder of its own, stblab finds no ACS but the guide's.
	shell.Dir, shell.Env = folder, []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	printed, err := shell.CombinedOutput()
	acsLog, _ := os.ReadFile(filepath.Join(folder, "acs.log"))
	if err != nil {
		if shell.Process != nil {
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // The group may be empty.
		}
		agentLog, _ := os.ReadFile(filepath.Join(folder, "agent.log"))
		t.Fatalf("%v\n%s\nacs.log:\n%s\nagent.log:\n%s", err, printed, acsLog, agentLog)
	}
	t.Logf("%s", printed)
	if !regexp.MustCompile(`Card\.Status = Inserted\n(?s:.*)4 VALUE CHANGE.*Card\.Status=Removed`).Match(printed) {
		t.Errorf("expected the card's status and then a VALUE CHANGE that has the new one; acs.log:\n%s", acsLog)
	}
}

// TestVendorReference runs the configuration and scripts that the reference shows.
func TestVendorReference(t *testing.T) {
	const (
		page     = "box-software.md"
		x        = "Device.X_00AB12_"
		language = "Device.Services.STBService.1.AVPlayers.PreferredAudioLanguage"
	)
	acs, url := startACS(t)
	b := newBox(t, url, strings.ReplaceAll(blocksOf(t, page, "yaml")[0], "/usr/libexec/acme", "$DIR"))
	writeFile(t, b.path("ca-status"), "#!/bin/sh\ncat <<EOF\n"+blocksOf(t, page, "text")[0]+"EOF\n")
	writeFile(t, b.path("brightness"), "#!/bin/sh\ncat >>"+b.path("applied")+"\n")
	writeFile(t, b.path("languages"), strings.ReplaceAll(blocksOf(t, page, "sh")[0], "/var/lib/acme", b.dir))
	b.start()
	if colour, _ := acs.Next(t).Value("Device.DeviceInfo.X_00AB12_Colour"); colour != "black" {
		t.Errorf("the Inform has the colour %q", colour)
	}
	b.mustCLI("publish", language+"=en")
	acs.Queue(&soap.AddObject{ObjectName: x + "Favourite."})
	acs.Queue(setValues(x+"Favourite.1.Channel", "News", x+"Panel.Brightness", "70", language, "de"))
	b.mustCLI("inform")
	acs.Next(t)
	b.expectCLI(language+"=de\n"+x+"CA.Card.1.Number=8000 1234 5678\n"+x+"Favourite.1.Channel=News\n",
		"get", language, x+"CA.Card.*.Number", x+"Favourite.1.")

	b.reboot()
	acs.Next(t)
	if applied, _ := os.ReadFile(b.path("applied")); string(applied) != "70\n70\n" {
		t.Errorf("expected the brightness when set and at the start, got %q", applied)
	}
}
