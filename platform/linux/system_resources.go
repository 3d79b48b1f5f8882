package linux

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	// clockTick is the unit of the times in /proc, on every CPU that Go supports.
	clockTick     = 10 * time.Millisecond
	thermalFolder = "/sys/class/thermal"
	thermalZone   = "thermal_zone"
	maxNameLength = 256
)

// Memory implements platform.Resources.
func (s *System) Memory() (platform.Memory, error) {
	const file = "/proc/meminfo"
	var memory platform.Memory
	hasEstimate := false
	for words := range recordsOf(s.attribute(file)) {
		switch {
		case len(words) < 2:
		case words[0] == "MemTotal:":
			memory.TotalKiB = counterOf(words[1])
		case words[0] == "MemAvailable:":
			memory.FreeKiB = counterOf(words[1])
			hasEstimate = true
		case !hasEstimate && (words[0] == "MemFree:" || words[0] == "Buffers:" || words[0] == "Cached:"):
			memory.FreeKiB += counterOf(words[1]) // Kernels before 3.14 make no estimate.
		}
	}
	if memory.TotalKiB == 0 {
		return memory, unreadableFile(file)
	}
	return memory, nil
}

// cpuWindow is the end of the last period over which usage was measured.
type cpuWindow struct {
	busy, total uint64
	uptime      time.Duration
	percent     uint32
}

// CPUUsage implements platform.Resources.
func (s *System) CPUUsage() (uint32, error) {
	const (
		file = "/proc/stat"
		// Later columns count guests, whose time is in the first two already.
		idle, ioWait, columns = 3, 4, 8
	)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := cpuWindow{uptime: s.clock.Uptime()}
	if s.cpu.total > 0 && now.uptime-s.cpu.uptime < time.Second {
		return s.cpu.percent, nil
	}
	line, _, _ := strings.Cut(s.attribute(file), "\n")
	words := strings.Fields(line)
	if len(words) <= 1+idle || words[0] != "cpu" {
		return 0, unreadableFile(file)
	}
	for column, word := range words[1:min(len(words), 1+columns)] {
		now.total += counterOf(word)
		if column != idle && column != ioWait {
			now.busy += counterOf(word)
		}
	}
	// The sums fall when a processor goes offline; the last figure is then kept.
	now.percent = s.cpu.percent
	if now.total > s.cpu.total && now.busy >= s.cpu.busy {
		busy, total := now.busy-s.cpu.busy, now.total-s.cpu.total
		now.percent = uint32(min((100*busy+total-1)/total, 100)) // TR-181 rounds up.
	}
	s.cpu = now
	return now.percent, nil
}

// ProcessIDs implements platform.Resources.
func (s *System) ProcessIDs() []uint32 { return s.numbered("/proc", "") }

// Process implements platform.Resources.
func (s *System) Process(id uint32) (platform.Process, error) {
	file := "/proc/" + strconv.Itoa(int(id)) + "/stat"
	process, ok := parseProcessStat(s.attribute(file))
	if !ok {
		return process, unreadableFile(file)
	}
	return process, nil
}

func parseProcessStat(stat string) (p platform.Process, ok bool) {
	// Fields are numbered as in proc(5).
	const state, userTime, systemTime, priority, residentPages = 3, 14, 15, 18, 24

	// The name may itself hold spaces and brackets.
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if start < 0 || end < start {
		return p, false
	}
	p.Name = printable(stat[start+1:end], maxNameLength)
	field := state
	for word := range strings.FieldsSeq(stat[end+1:]) {
		switch field {
		case state:
			p.State = processStateOf(word[0])
		case userTime, systemTime:
			p.CPUTime += time.Duration(counterOf(word)) * clockTick
		case priority:
			p.Priority = uint32(min(counterOf(word), 39)) // Real-time ones are negative, and so 0.
		case residentPages:
			p.ResidentKiB = counterOf(word) * uint64(os.Getpagesize()/1024)
			return p, true
		}
		field++
	}
	return p, false
}

func processStateOf(letter byte) platform.ProcessState {
	switch letter {
	case 'R':
		return platform.ProcessRunning
	case 'T', 't':
		return platform.ProcessStopped
	case 'I':
		return platform.ProcessIdle
	case 'D':
		return platform.ProcessUninterruptible
	case 'Z', 'X':
		return platform.ProcessZombie
	}
	return platform.ProcessSleeping
}

// Sensors implements platform.Resources.
func (s *System) Sensors() []uint32 { return s.numbered(thermalFolder, thermalZone) }

func sensorFile(sensor uint32, name string) string {
	return thermalFolder + "/" + thermalZone + strconv.Itoa(int(sensor)) + "/" + name
}

// SensorName implements platform.Resources.
func (s *System) SensorName(sensor uint32) string {
	return printable(s.attribute(sensorFile(sensor, "type")), maxNameLength)
}

// Celsius implements platform.Resources.
func (s *System) Celsius(sensor uint32) (int32, error) {
	file := sensorFile(sensor, "temp")
	thousandths, err := strconv.ParseInt(s.attribute(file), 10, 32)
	switch {
	case err != nil:
		return 0, unreadableFile(file)
	case thousandths > 0 && thousandths <= 150: // Some vendors' kernels give whole degrees.
		return int32(thousandths), nil
	case thousandths < 0:
		return int32((thousandths - 500) / 1000), nil
	}
	return int32((thousandths + 500) / 1000), nil
}
