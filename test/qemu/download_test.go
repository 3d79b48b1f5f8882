//go:build qemu

package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// The guests count CPU time in hundredths of a second.
const ticksPerSecond = 100

func TestLargeDownloadIsTimedAndYieldsToThePlayer(t *testing.T) {
	onEachBoard(t, func(t *testing.T, board board) {
		b := newBench(t, board, nil, nil)
		must(t, b.machine.formatDataDisk("300M"))
		// The installer fails at once with its usage message, so the agent stays up.
		b.powerOn(append(b.acceptConnectionRequests(), noBootDelay, "STBAGENT_HOOKS_INSTALL_FIRMWARE=[/usr/sbin/slot]")...)
		b.session()

		const megabytes = 200
		for _, scheme := range []string{"http", "https"} {
			fetching, verifying := b.timeDownload(scheme, megabytes)
			fmt.Printf("%-4s  %-5s  download %.1f ms of CPU for each MB; verifying %d MB %.1f s\n",
				board.name, scheme, fetching*1e3/megabytes, megabytes, verifying)
		}

		player := b.shell("setsid sh -c 'while :; do :; done' >/dev/null 2>&1 & echo $!")
		before := b.cpuSeconds(player)
		fetching, verifying := b.timeDownload("https", 20)
		played := b.cpuSeconds(player) - before
		share := played / (played + fetching + verifying)
		fmt.Printf("%-4s  a player that wants the whole CPU got %.0f%% of what it and the agent used\n", board.name, 100*share)
		// At equal priorities the share is a half, whatever the host's speed.
		if share < 0.7 {
			t.Error("the download does not yield")
		}
	})
}

// timeDownload returns the agent's CPU seconds for fetching a signed image, and for verifying it.
func (b *bench) timeDownload(scheme string, megabytes int64) (fetching, verifying float64) {
	image, size := b.vendor.path("large.img"), megabytes*1e6
	must(b.t, os.WriteFile(image, nil, 0o600))
	must(b.t, os.Truncate(image, size))
	must(b.t, b.vendor.sign(image))

	agent := b.shell("echo " + agentPID)
	began := b.cpuSeconds(agent)
	b.call(download(scheme, image))
	b.shell(fmt.Sprintf(`until find /data -name '*.image' -size %dc | grep -q .; do usleep 100000; done`, size))
	fetched := b.cpuSeconds(agent)
	if report := b.expectSession("7 TRANSFER COMPLETE", "M Download").Requests[0].(*soap.TransferComplete); report.FaultCode != 9010 {
		b.t.Fatalf("the download ended with %+v", report)
	}
	return fetched - began, b.cpuSeconds(agent) - fetched
}

func (b *bench) cpuSeconds(pid string) float64 {
	var user, system float64
	_, err := fmt.Sscan(b.shell("cut -d ' ' -f 14,15 /proc/"+pid+"/stat"), &user, &system)
	must(b.t, err)
	return (user + system) / ticksPerSecond
}
