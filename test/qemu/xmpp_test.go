//go:build qemu

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/ports"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

// maxXMPPKilobytes bounds what a connection adds to an idle agent's RssAnon.
const maxXMPPKilobytes = 400

// TestMemoryWithXMPP compares two boots that differ only in the connection's Enable.
func TestMemoryWithXMPP(t *testing.T) {
	onEachBoard(t, func(t *testing.T, board board) {
		const row = "Device.XMPP.Connection.1."
		b := newBench(t, board, nil, nil)
		b.startProsody()
		variables := append(b.acceptConnectionRequests(), noBootDelay, "STBAGENT_ACS_URL=https://"+acsAddress+"/cwmp")
		b.acs.Queue(&soap.AddObject{ObjectName: "Device.XMPP.Connection."}, setValues(
			row+"Username", "box", row+"Password", "secret", row+"Domain", acsAddress, server+"ConnReqXMPPConnection", row))
		b.powerOn(variables...)
		b.session()

		number := func(script string) int {
			value, err := strconv.Atoi(b.shell(script))
			must(t, err)
			return value
		}
		total := func(field, files string) int {
			return number("set +f; awk '/^" + field + ":/ { sum += $2 } END { print sum }' /proc/" + agentPID + "/" + files)
		}
		wakeUps := func(what string) {
			before := total("voluntary_ctxt_switches", "task/*/status")
			b.shell("sleep 20")
			fmt.Printf("%-4s  %-14s %d wake-ups in 20 s\n", board.name, what, total("voluntary_ctxt_switches", "task/*/status")-before)
		}
		// One reading depends on how much garbage the last session has left.
		medianAfterBoot := func(what string) int {
			b.cutPower()
			b.powerOn(variables...)
			b.expectSession("1 BOOT")
			var readings []int
			for range 9 {
				b.call()
				b.shell("sleep 3")
				readings = append(readings, total("RssAnon", "status"))
			}
			fmt.Printf("%-4s  %-14s idle RssAnon %v kB, RSS %d kB\n", board.name, what, readings, total("VmRSS", "status"))
			slices.Sort(readings)
			return readings[len(readings)/2]
		}
		without := medianAfterBoot("without XMPP")
		b.call(setValues(row+"Enable", "true"))
		b.expectSession("4 VALUE CHANGE")
		with := medianAfterBoot("with XMPP")
		wakeUps("with XMPP")
		status := b.call(&soap.GetParameterValues{ParameterNames: []string{row + "Status"}}).Replies[0].(*soap.GetParameterValuesResponse).ParameterList[0].Value
		if status != "Enabled" || with-without >= maxXMPPKilobytes {
			t.Errorf("the connection is %s, and takes %d kB", status, with-without)
		}
	})
}

// startProsody serves the domain acsAddress, with the ACS's certificate.
func (b *bench) startProsody() {
	public, err := os.ReadFile(b.vendor.path("acs.pem"))
	must(b.t, err)
	key, err := os.ReadFile(b.vendor.path("acs.key"))
	must(b.t, err)
	port := int(ports.ForTest(b.t).Port())
	prosody := xmpptest.NewProsody(b.t, acsAddress, xmpptest.Certificate{Public: public, Key: key}, []string{"127.0.0.1"}, port)
	prosody.Register("box", "secret")
	prosody.Start(func(command *exec.Cmd) {
		must(b.t, command.Start())
		b.t.Cleanup(func() {
			_ = command.Process.Kill() // It may have ended by itself.
			_ = command.Wait()
		})
	})
	b.machine.forwardOut(5222, fmt.Sprintf("127.0.0.1:%d", port))
}
