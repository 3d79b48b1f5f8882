package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/lab/fleet"
)

// trial is one fleet's run against an ACS of its own.
type trial struct {
	fleet.Result
	// acsCPU covers the measured run and the writes that were left waiting.
	acsCPU    time.Duration
	acsPeakKB int64
}

// runJSON runs stblab and decodes its output. onLine gets each line of its progress.
func (b benchmark) runJSON(ctx context.Context, result any, onLine func(string), args ...string) error {
	var output bytes.Buffer
	command := exec.CommandContext(ctx, b.stblab, append(args, "--json")...)
	command.Stdout = &output
	progress, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	var last string
	for lines := bufio.NewScanner(progress); lines.Scan(); onLine(last) {
		last = lines.Text()
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("%w: %s", err, last)
	}
	return json.Unmarshal(output.Bytes(), result)
}

func fleetArgs(url string, devices int, more []string) []string {
	return append([]string{"fleet", "--acs", url, "--devices", strconv.Itoa(devices), "--interval", "0"}, more...)
}

// withACS runs a bench ACS while use runs. It has a database on disk, as a real one would.
func (b benchmark) withACS(ctx context.Context, flags []string, use func(url string, pid int) error) (*os.ProcessState, error) {
	folder, err := os.MkdirTemp("", "storm")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	acs := exec.CommandContext(ctx, b.stblab, append([]string{
		"acs", "--quiet", "--provision=false", "--listen", "127.0.0.1:0",
		"--db", filepath.Join(folder, "acs.db"), "--control", filepath.Join(folder, "control"),
	}, flags...)...)
	var complaints bytes.Buffer
	acs.Stderr = &complaints
	output, err := acs.StdoutPipe()
	if err == nil {
		err = acs.Start()
	}
	if err != nil {
		return nil, err
	}
	var url string
	if _, err = fmt.Fscanln(output, &url); err == nil {
		err = use(url, acs.Process.Pid)
	}
	_ = acs.Process.Signal(syscall.SIGTERM) // Wait tells if it has ended by itself
	if err := acs.Wait(); err != nil {
		return nil, fmt.Errorf("the ACS: %w: %s", err, &complaints)
	}
	return acs.ProcessState, err
}

func (b benchmark) trial(ctx context.Context, acsFlags []string, devices int, fleetFlags ...string) (*trial, error) {
	var t trial
	var warmUp time.Duration
	acs, err := b.withACS(ctx, acsFlags, func(url string, pid int) error {
		return b.runJSON(ctx, &t.Result, func(line string) {
			if line == fleet.StartLine {
				warmUp = cpuTime(pid)
			}
		}, fleetArgs(url, devices, fleetFlags)...)
	})
	if err != nil {
		return nil, err
	}
	t.acsCPU = acs.UserTime() + acs.SystemTime() - warmUp
	t.acsPeakKB = int64(acs.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it is an int32 on some CPUs
	return &t, nil
}

// cpuTime adds utime and stime, fields 14 and 15 of proc_pid_stat(5), in ticks of 10 ms.
func cpuTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		for _, field := range fields[11:13] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}
