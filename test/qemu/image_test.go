//go:build qemu

package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	slotA, slotB = "vda", "vdb"
	// attempts is how often the shipped boot scripts try a new image.
	attempts = 3
)

// TestImage follows one box for each installer. Each step builds on the last.
func TestImage(t *testing.T) {
	for _, installer := range installers() {
		t.Run(installer.name, func(t *testing.T) {
			b := newImageBench(t, installer)
			for _, step := range []struct {
				name string
				run  func()
			}{
				{"first boot", b.checkFactoryImage},
				{"junk", b.checkJunk},
				{"wrong hardware", b.checkWrongHardware},
				{"power cut during the install", b.checkCutInstall},
				{"good upgrade", func() { b.checkGoodImage("2.0", slotB) }},
				{"five ordinary boots", b.checkOrdinaryBoots},
				{"image that panics", b.checkPanickingImage},
				{"image that cannot reach the ACS", b.checkUnreachableImage},
				{"good upgrade after the rollbacks", func() { b.checkGoodImage("5.0", slotA) }},
				{"watchdog", b.checkWatchdog},
			} {
				start := time.Now()
				step.run()
				t.Logf("%s, %s: %.0f s", installer.name, step.name, time.Since(start).Seconds())
			}
		})
	}
}

func (b *imageBench) checkFactoryImage() {
	b.boot(slotA)
	b.expectBoot("1.0")
	b.awaitUnits()
	b.expect("stbagent check | grep -c 'The configuration is valid'", "1")
	b.expect("systemctl show stbagent-trial.timer -P NextElapseUSecMonotonic", "30min")
}

func (b *imageBench) checkJunk() {
	// It is larger than a socket's buffer, so SWUpdate refuses it while its client still writes.
	junk, image := make([]byte, 2<<20), b.vendor.path("junk")
	rand.Read(junk)
	must(b.t, os.WriteFile(image, junk, 0o600))
	must(b.t, b.vendor.sign(image))
	b.order(download("http", image))
	b.expectReport("1.0", b.installer.junkReason)
}

func (b *imageBench) checkWrongHardware() {
	b.order(download("http", b.release("1.1", "2", nil)))
	b.expectReport("1.0", b.installer.hardwareReason)
}

func (b *imageBench) checkCutInstall() {
	// Ctrl-A C switches to QEMU's monitor and back. It slows slot B to 500 kB/s.
	fmt.Fprint(b.keyboard, "\x01cblock_set_io_throttle disk1 0 0 500000 0 0 0\n\x01c\n")
	b.order(download("http", b.release("1.2", boxHardware, nil)))
	const early, late = 256 << 10, 8 << 20
	for deadline := time.Now().Add(installTimeout); !b.slotBIsWrittenAt(early); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("the installer did not write slot B")
		}
	}
	b.cutPower()
	if b.slotBIsWrittenAt(late) {
		b.t.Fatal("the power was cut too late")
	}
	b.boot(slotA)
	b.expectReport("1.0", "not confirmed")
	b.awaitUnits()
}

func (b *imageBench) slotBIsWrittenAt(offset int64) bool {
	slot, err := os.Open(b.machine.path("slot-b"))
	must(b.t, err)
	defer slot.Close()
	block, err := io.ReadAll(io.NewSectionReader(slot, offset, 4096))
	must(b.t, err)
	return len(bytes.Trim(block, "\x00")) > 0
}

func (b *imageBench) checkGoodImage(version, disk string) {
	b.install(b.release(version, boxHardware, nil))
	b.boot(disk)
	b.expectReport(version, "")
	b.awaitUnits()
	// This is what the timer does after half an hour. It must leave a confirmed image running.
	b.shell("systemctl start stbagent-trial.service")
	b.await(`stbagent-trial.service: Skipped due to 'exec-condition'|Condition check resulted in stbagent-trial.service .*being skipped`, 1)
}

func (b *imageBench) checkOrdinaryBoots() {
	for boot := range 5 {
		if boot == 0 {
			b.order(&soap.Reboot{})
			b.awaitReset()
		} else {
			b.cutPower()
		}
		b.boot(slotB)
		b.expectBoot("2.0")
		b.awaitUnits()
	}
}

func (b *imageBench) checkPanickingImage() {
	b.install(b.release("3.0", boxHardware, map[string]string{"usr/sbin/init": brokenInit}))
	b.checkRollback(func() { b.await("Kernel panic", 1) })
}

func (b *imageBench) checkUnreachableImage() {
	b.install(b.release("4.0", boxHardware, map[string]string{
		"etc/systemd/system/network.service": "[Service]\nExecStart=true\n",
		// Its time runs out half an hour early, once the agent has tried.
		"etc/systemd/system/stbagent-trial.timer.d/now.conf": "[Timer]\nOnActiveSec=0\nAccuracySec=1s\n[Unit]\nConditionPathExists=/run/late\n",
	}))
	b.checkRollback(func() {
		b.await("network is unreachable", 1)
		b.awaitUnits()
		fmt.Fprintln(b.keyboard, ": >/run/late; systemctl start stbagent-trial.timer")
	})
}

// checkRollback follows a new image in slot A, which must reset the box at each attempt.
func (b *imageBench) checkRollback(attempt func()) {
	for range attempts {
		b.boot(slotA)
		attempt()
		b.awaitReset()
	}
	b.boot(slotB)
	b.expectReport("2.0", b.installer.rollbackReason)
	b.awaitUnits()
	b.shell("fw_printenv | grep -x " + b.installer.rollbackMark)
	b.expect("busybox find /data/stbagent -type f -size +1000k", "")
}

func (b *imageBench) checkWatchdog() {
	b.expect("systemctl show stbagent -P NRestarts", "0")
	b.shell(`d=/run/systemd/system/stbagent.service.d; busybox mkdir -p $d && printf '[Service]\nWatchdogSec=30\n' >$d/soon.conf`)
	b.shell("systemctl daemon-reload && systemctl restart stbagent")
	const lastPing = "$(systemctl show stbagent -P WatchdogTimestampMonotonic)"
	b.shell(`for ping in 1 2 3 4; do t=` + lastPing + `; while [ $t = ` + lastPing + ` ]; do sleep 3; done; done`)
	b.expect("systemctl show stbagent -P NRestarts", "0")

	b.shell("systemctl kill --kill-whom=main --signal=STOP stbagent")
	b.await("Watchdog timeout", 1)
	b.await("restarted within the same boot", 2)
	b.order(&soap.GetRPCMethods{})
}
