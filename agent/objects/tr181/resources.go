package tr181

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

// maxProcesses bounds the size of a response that has the whole tree.
const maxProcesses = 1024

// ifReadable declares the named child only if read succeeds, and so reads even to
// list names. A server asks for every name that it was told of, and one that has
// no value would fail its request.
func ifReadable[T any](o *datamodel.Object, name string, read func() (T, error), declare func(T)) {
	var reading T
	var err error
	if o.Wants(name) && !o.IsSchema() {
		reading, err = read()
	}
	if err == nil {
		declare(reading)
	}
}

func (s Sources) declareMemory(info *datamodel.Object) {
	ifReadable(info, "MemoryStatus", s.System.Memory, func(memory platform.Memory) {
		info.Object("MemoryStatus", func(o *datamodel.Object) {
			o.Uint("Total", Saturate(memory.TotalKiB))
			Gauge(o, "Free", Saturate(memory.FreeKiB))
		})
	})
}

func (s Sources) declareProcesses(status *datamodel.Object) {
	status.MarkVolatile()
	ifReadable(status, "CPUUsage", s.System.CPUUsage, func(percent uint32) { Gauge(status, "CPUUsage", percent) })
	list := func() []uint32 {
		ids := s.System.ProcessIDs()
		return ids[:min(len(ids), maxProcesses)]
	}
	rows(status, "Process", list, func(t datamodel.Table, _ int, id uint32) {
		t.Row(id, func(o *datamodel.Object) {
			o.FunctionalKey("PID")
			datamodel.Group(o, func() (platform.Process, error) { return s.System.Process(id) }, func(p platform.Process) {
				o.Uint("PID", id)
				o.String("Command", p.Name)
				Gauge(o, "Size", Saturate(p.ResidentKiB))
				o.Uint("Priority", p.Priority)
				Gauge(o, "CPUTime", Saturate(uint64(p.CPUTime.Milliseconds())))
				o.Value("State", noActiveNotify(datamodel.String), processState(p.State))
			})
		})
	})
}

func processState(state platform.ProcessState) string {
	return [...]string{
		platform.ProcessSleeping:        "Sleeping",
		platform.ProcessRunning:         "Running",
		platform.ProcessStopped:         "Stopped",
		platform.ProcessIdle:            "Idle",
		platform.ProcessUninterruptible: "Uninterruptible",
		platform.ProcessZombie:          "Zombie",
	}[state]
}
