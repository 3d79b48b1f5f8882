package fleet

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/lab/report"
)

// Generator says how much of a result is due to the machine that ran the fleet.
type Generator struct {
	CPUs       int     `json:"cpus"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// CPUWaitP99 is how long agents that were ready to run waited for a CPU.
	CPUWaitP99 float64 `json:"cpu_wait_p99_ms"`
	// BytesPerAgent is the growth of the process's memory, with the agents idle.
	BytesPerAgent int `json:"bytes_per_agent"`
	// Bottleneck is empty unless the generator, not the ACS, limited the run.
	Bottleneck string `json:"bottleneck"`
}

// usage is a reading of this process's counters.
type usage struct {
	cpu   time.Duration
	waits *metrics.Float64Histogram
}

func readUsage() usage {
	var self syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self) // it fails only for wrong arguments
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	return usage{time.Duration(self.Utime.Nano() + self.Stime.Nano()), sample[0].Value.Float64Histogram()}
}

func (now usage) since(before usage) Generator {
	generator := Generator{CPUs: runtime.GOMAXPROCS(0), CPUSeconds: (now.cpu - before.cpu).Seconds()}
	var total, below uint64
	for i, count := range now.waits.Counts {
		total += count - before.waits.Counts[i]
	}
	for i := 0; below*100 < total*99; i++ {
		below += now.waits.Counts[i] - before.waits.Counts[i]
		generator.CPUWaitP99 = max(0, now.waits.Buckets[i]*1000)
	}
	return generator
}

// memoryInUse returns what the process holds of the system's memory, without garbage.
func memoryInUse() int {
	runtime.GC() // the first collection only ages the pools
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int(memory.Sys - memory.HeapReleased)
}

// warmHeap has the kernel map the memory for that many sessions now. The page
// faults would otherwise count as response time.
func warmHeap(sessions int) {
	const bytesPerSession, most = 64 << 10, 256 << 20
	runtime.GC()
	memory := make([]byte, min(sessions, most/bytesPerSession)*bytesPerSession)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	runtime.KeepAlive(memory)
}

// bottleneck explains how the generator limited the run, if it could not open
// sockets or if its wait for a CPU is a large share of the response time.
func bottleneck(r *Result) string {
	const noticeableMS, largeShare = 10, 0.25
	if failed := r.Failures[causeNoSockets]; failed > 0 {
		return fmt.Sprintf("%s sessions failed because this machine ran out of files or ports. Raise 'ulimit -n', or share the fleet among machines with --shards.",
			report.Count(failed))
	}
	if wait := r.Generator.CPUWaitP99; wait > noticeableMS && wait > r.Response.P99*largeShare {
		return fmt.Sprintf("Agents waited %s for a CPU (p99), so %s is faster than these times show. Share the fleet among machines with --shards.",
			report.Seconds(wait/1000), r.server())
	}
	return ""
}
