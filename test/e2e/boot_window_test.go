package e2e

import (
	"regexp"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const bootDelayLine = "waiting before the first session"

// delayOfBoot returns the delay that the agent draws when boot has started it.
func (b *box) delayOfBoot(boot func()) time.Duration {
	b.t.Helper()
	pattern := regexp.MustCompile(bootDelayLine + `" delay=(\S+)`)
	earlier := len(pattern.FindAllString(b.log.String(), -1))
	boot()
	b.awaitLog(bootDelayLine, earlier+1)
	delay, err := time.ParseDuration(pattern.FindAllStringSubmatch(b.log.String(), -1)[earlier][1])
	must(b.t, err)
	return delay
}

func (b *box) expectShortDelay(boot func()) {
	b.t.Helper()
	if delay := b.delayOfBoot(boot); delay > 10*time.Second {
		b.t.Fatalf("the box waits %v", delay)
	}
}

// expectPowerCutsSpread cuts the power until the delays have fallen in each quarter of the hour.
func (b *box) expectPowerCutsSpread() {
	b.t.Helper()
	quarters := map[time.Duration]bool{}
	for cuts := 0; len(quarters) < 4; cuts++ {
		delay := b.delayOfBoot(b.reboot)
		if quarters[min(3, delay/(15*time.Minute))] = true; delay > time.Hour || cuts == 100 {
			b.t.Fatalf("the delay after power cut %d is %v, and the quarters so far are %v", cuts+1, delay, quarters)
		}
	}
}

func TestHourWindowSparesANewBoxAndAnOrderedReboot(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "jitter: {boot_max: 1h}", "hooks: {reboot: [/bin/true]}")
	acs.Queue(&soap.Reboot{})
	b.expectShortDelay(b.start)
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
	b.awaitLog("msg=rebooting", 1)
	b.expectShortDelay(b.reboot)
	expectEvents(t, acs.Next(t), "1 BOOT", "M Reboot")
	b.awaitLog("msg=session", 2)
	b.expectPowerCutsSpread()
}

func TestHourWindowSparesAnUpgrade(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		installer string
		hooks     []string
	}{
		"that the agent reboots for": {"", []string{"install", "reboot"}},
		// It kills its supervisor, as a reboot would, and so leaves no result.
		"whose installer reboots the box": {"kill -9 $PPID; echo killed >>hooks", []string{"install", "killed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := orderUpgrade(t, 1e4, 0, c.installer)
			u.awaitHooks(c.hooks...)
			u.mustCLI("set", server+"X_00AB12_Jitter.BootMaxMs=3600000")
			u.expectShortDelay(u.bootNewImage)
			u.expectOutcome("2.0", 0, "")
			u.expectPowerCutsSpread()
		})
	}
}
