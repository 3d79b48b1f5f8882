package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// busyGCPercent and busyMemoryLimit are the defaults for GOGC and GOMEMLIMIT.
	// The limit is soft: it only makes the garbage collector work harder.
	busyGCPercent   = 25
	busyMemoryLimit = 12 << 20
	// startGCPercent holds until the agent is first idle. It lets the heap reach 4 MB,
	// so that no collection delays the first Inform.
	startGCPercent = 100

	// idleHeadroom is what an idle agent may allocate before it counts as busy.
	idleHeadroom = 1 << 20
	// minGarbage is the least garbage that is worth the CPU time of a clean-up.
	minGarbage = 192 << 10
	// cleanUpDelay keeps the clean-up from running between sessions that follow each other closely.
	cleanUpDelay = 500 * time.Millisecond
)

// memoryTuner keeps an idle agent small and asleep. By itself, Go holds on to
// megabytes of garbage, and wakes every two minutes to collect even if there is none.
// So shortly after any work, the tuner returns the garbage to the kernel and
// pauses the collector until the agent is busy again.
type memoryTuner struct {
	mu           sync.Mutex
	cleanUpTimer *time.Timer
	started      sync.Once
	// allocatedAtCleanUp is the runtime's total of allocated bytes at the last clean-up.
	allocatedAtCleanUp uint64
	// allocatedAtIdle is that total at the last call of idle.
	allocatedAtIdle uint64
	// liveAtCleanUp is the heap that the last clean-up had to leave.
	liveAtCleanUp uint64
	// cleanedDuringWork says that a clean-up found signs of work, and so may have
	// come before some work had let go of its memory.
	cleanedDuringWork bool
	// afterNextCollection ends the collector's pause.
	afterNextCollection runtime.Cleanup
	// stats is kept here because it is several kilobytes large.
	stats runtime.MemStats
}

func newMemoryTuner() *memoryTuner {
	if os.Getenv("GOMAXPROCS") == "" {
		// More processors would only add threads and caches, and take CPU from the player.
		runtime.GOMAXPROCS(1)
	}
	m := new(memoryTuner)
	m.cleanUpTimer = time.AfterFunc(cleanUpDelay, m.cleanUp)
	m.busy()
	setDefaultGCPercent(startGCPercent)
	return m
}

func setDefaultGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// busy sets the collector up for work, and plans a clean-up. Where GOGC or
// GOMEMLIMIT is set, the runtime has applied it already.
func (m *memoryTuner) busy() {
	m.mu.Lock()
	defer m.mu.Unlock()
	setDefaultGCPercent(busyGCPercent)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(busyMemoryLimit)
	}
	m.cleanUpTimer.Reset(cleanUpDelay)
}

// idle is called when the run loop has nothing left to do, and after each request
// on the control socket.
func (m *memoryTuner) idle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endStart()
	runtime.ReadMemStats(&m.stats)
	m.allocatedAtIdle = m.stats.TotalAlloc
	if m.cleanedDuringWork || m.stats.TotalAlloc-m.allocatedAtCleanUp > minGarbage {
		m.cleanedDuringWork = false
		m.cleanUpTimer.Reset(cleanUpDelay)
	}
}

func (m *memoryTuner) endStart() { m.started.Do(func() { setDefaultGCPercent(busyGCPercent) }) }

func (m *memoryTuner) cleanUp() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endStart()
	m.afterNextCollection.Stop() // The collection below is no sign of work.
	debug.FreeOSMemory()
	runtime.ReadMemStats(&m.stats)
	m.allocatedAtCleanUp = m.stats.TotalAlloc
	if m.stats.TotalAlloc-m.allocatedAtIdle > minGarbage {
		m.cleanedDuringWork = true
	}
	if m.stats.HeapAlloc > m.liveAtCleanUp+idleHeadroom {
		m.cleanedDuringWork = true
		m.cleanUpTimer.Reset(cleanUpDelay) // The run loop does not see every kind of work end.
	}
	m.liveAtCleanUp = m.stats.HeapAlloc
	// A pause would override both variables.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		m.pauseCollector()
	}
}

// pauseCollector leaves one cause for a collection: growth by idleHeadroom. That
// shows any work, including what the run loop never sees, such as a
// diagnostic. Go has no callback for a collection, so busy is attached to an
// object that is garbage from the start.
func (m *memoryTuner) pauseCollector() {
	inUse := m.stats.Sys - m.stats.HeapReleased
	debug.SetMemoryLimit(int64(inUse) + idleHeadroom)
	debug.SetGCPercent(-1)
	m.afterNextCollection = runtime.AddCleanup(new(*byte), (*memoryTuner).busy, m)
}
