package main

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// workingGCPercent and workingLimit hold while the agent is busy. The limit
	// is soft: it only makes the collector work harder.
	workingGCPercent = 25
	workingLimit     = 12 << 20

	// restingRoom is what a resting agent may allocate before a collection.
	restingRoom = 1 << 20
	// worthReturning is the garbage that justifies the CPU time of returning it.
	worthReturning = 192 << 10
	// calm keeps the clean-up out of a run of sessions.
	calm = 500 * time.Millisecond
)

// housekeeper keeps an idle agent small and asleep. Go would hold on to
// megabytes of garbage, and collect every two minutes even with none. So once
// work is over it returns the garbage, and swaps the collector's pacing for a
// limit just above what is in use. The next collection shows that work has begun.
type housekeeper struct {
	mu      sync.Mutex
	timer   *time.Timer
	resting bool
	// allocated is the running total at the last clean-up.
	allocated uint64
	stats     runtime.MemStats
}

func newHousekeeper() *housekeeper {
	// More processors would only add threads and caches, and take CPU from the player.
	runtime.GOMAXPROCS(1)
	h := new(housekeeper)
	h.work()
	h.timer = time.AfterFunc(calm, h.rest)
	return h
}

func (h *housekeeper) read() (allocated, held uint64) {
	runtime.ReadMemStats(&h.stats)
	return h.stats.TotalAlloc, h.stats.Sys - h.stats.HeapReleased
}

// idle is called when the run loop has nothing left to do.
func (h *housekeeper) idle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if allocated, _ := h.read(); !h.resting || allocated-h.allocated > worthReturning {
		h.timer.Reset(calm)
	}
}

func (h *housekeeper) work() {
	h.resting = false
	debug.SetGCPercent(workingGCPercent)
	debug.SetMemoryLimit(workingLimit)
}

func (h *housekeeper) rest() {
	h.mu.Lock()
	defer h.mu.Unlock()
	debug.FreeOSMemory()
	allocated, held := h.read()
	h.resting, h.allocated = true, allocated
	debug.SetMemoryLimit(int64(held) + restingRoom)
	debug.SetGCPercent(-1)
	runtime.AddCleanup(new(*housekeeper), h.collected, allocated)
}

// collected runs after the first collection that follows the rest that began at
// the given total. If another rest has begun since, the collection was its own.
func (h *housekeeper) collected(allocated uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if allocated == h.allocated {
		h.work()
		h.timer.Reset(calm)
	}
}
