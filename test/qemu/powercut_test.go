//go:build qemu

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

var (
	cuts = flag.Int("cuts", 2, "power cuts, shared between the boards")
	seed = flag.Uint64("seed", rand.Uint64(), "chooses the moments of the cuts")
)

// latestCut is in writes and flushes, and spans about two sessions.
const latestCut = 600

// cutBench is a bench whose data disk loses its cache with the power.
type cutBench struct {
	*bench
	churn *churn
	disk  *disk
	// unacknowledged counts the cuts that fell between a set's commit and its answer.
	unacknowledged int
	// unsyncedLost counts the cuts that lost a file which was never synced.
	unsyncedLost int
}

func TestPowerCuts(t *testing.T) {
	t.Logf("-seed %d", *seed)
	shares := map[string]int{"arm": (*cuts + 1) / 2, "mips": *cuts / 2}
	onEachBoard(t, func(t *testing.T, board board) {
		random := rand.New(rand.NewPCG(*seed, uint64(len(board.name))))
		b := newCutBench(t, board, random)
		b.boot(numberedSet(firstSet))
		for cut := range shares[board.name] {
			moment := 1 + random.IntN(latestCut)
			b.cutWhileWriting(moment)
			b.checkSettings(b.boot(readNumberedSet()))
			if b.shell("cat /data/unsynced 2>/dev/null || true") != "lost" {
				b.unsyncedLost++
			}
			b.awaitBookings()
			t.Logf("%s, cut %d at disk command %d: nothing lost", board.name, cut+1, moment)
		}
		// The kernel may write that file back by itself, so one cut shows nothing.
		if shares[board.name] >= 10 && b.unsyncedLost == 0 {
			t.Error("no cut lost a file that was never synced")
		}
		t.Logf("%s: %d cuts lost a file that was never synced", board.name, b.unsyncedLost)
		b.churn.with(func() {
			t.Logf("%s: %d cuts, %d acknowledged sets, %d acknowledged events, %d sets committed but not acknowledged, %d cached pages dropped",
				board.name, shares[board.name], b.churn.sets, b.churn.bookings, b.unacknowledged, b.disk.dropped)
		})
	})
}

func newCutBench(t *testing.T, board board, random *rand.Rand) *cutBench {
	load := &churn{sentSet: firstSet, booked: map[string]bool{}}
	b := &cutBench{bench: newBench(t, board, load, nil), churn: load}
	formatted, err := os.ReadFile(b.machine.dataDisk)
	must(t, err)
	socket := b.machine.path("nbd")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	b.disk, b.machine.dataDisk = newDisk(formatted, random), "nbd:unix:"+socket
	go b.disk.serve(listener)
	return b
}

// boot returns the box's answer to a request in its first session.
func (b *cutBench) boot(request soap.Message) soap.Message {
	b.acs = &acstest.ACS{Timeout: waitTimeout} // The last one may still have a request queued.
	b.acs.Queue(request)
	b.churn.with(func() { b.churn.acs, b.churn.driving = b.acs, false })
	// A booked Inform outlasts a boot only if the clock is set (TR-069 A.4.1.2).
	b.powerOn(noBootDelay, fmt.Sprint("EPOCH=", time.Now().Unix()))
	return b.session().Replies[0]
}

func (b *cutBench) cutWhileWriting(moment int) {
	// This file shows that the cut loses what was not synced.
	b.shell("echo 0 >/proc/sys/vm/dirty_writeback_centisecs; rm -f /data/unsynced; echo lost >/data/unsynced")
	blown := b.disk.cutAt(moment)
	b.churn.with(func() { b.churn.driving = true })
	fmt.Fprintln(b.keyboard, "stbagent inform")
	select {
	case <-blown:
	case <-time.After(waitTimeout):
		b.t.Fatal("the box stopped writing")
	}
	// The box runs on without its disk for a moment. Nothing may be acknowledged in it.
	time.Sleep(200 * time.Millisecond)
	b.cutPower()
	b.disk.restorePower()
}

func readNumberedSet() *soap.GetParameterValues {
	names := []string{server + "ParameterKey"}
	for _, parameter := range numberedSet(0).ParameterList {
		names = append(names, parameter.Name)
	}
	return &soap.GetParameterValues{ParameterNames: names}
}

func (b *cutBench) checkSettings(reply soap.Message) {
	values := reply.(*soap.GetParameterValuesResponse).ParameterList
	for _, each := range values {
		if each.Value != values[0].Value {
			b.t.Fatalf("a set is half applied: %v", values)
		}
	}
	kept, _ := strconv.Atoi(values[0].Value) // Anything else is as lost as 0.
	b.churn.with(func() {
		c := b.churn
		if kept < c.acknowledgedSet || kept > c.sentSet || len(c.faults) > 0 {
			b.t.Fatalf("the box has set %q; %d was acknowledged and %d sent, with faults %v", values[0].Value, c.acknowledgedSet, c.sentSet, c.faults)
		}
		if kept > c.acknowledgedSet {
			b.unacknowledged++
		}
		c.acknowledgedSet = kept // The ACS has now seen it.
	})
}

// awaitBookings waits until every acknowledged ScheduleInform has been delivered.
func (b *cutBench) awaitBookings() {
	ctx, cancel := context.WithTimeout(b.t.Context(), waitTimeout)
	defer cancel()
	for {
		var missing string
		b.churn.with(func() {
			for key := range b.churn.booked {
				missing += " " + key
			}
		})
		if missing == "" {
			return
		}
		if _, err := b.acs.Wait(ctx); err != nil {
			b.t.Fatalf("acknowledged events were lost:%s", missing)
		}
	}
}
