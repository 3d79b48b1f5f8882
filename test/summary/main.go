// Command summary runs `go test` with its arguments, prints much the same, and
// then says which tests were skipped and why. `make test` uses it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	err := run(os.Args[1:], os.Stdout)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(failed.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "summary:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	goTest := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	goTest.Stderr = os.Stderr
	events, err := goTest.StdoutPipe()
	if err != nil {
		return err
	}
	if err := goTest.Start(); err != nil {
		return err
	}
	r := report{out: out, output: map[string][]event{}, skipped: map[string][]string{}}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		r.add(e)
	}
	r.printSkipped()
	return goTest.Wait()
}

// event is a line of `go test -json`; see `go doc test2json`.
type event struct{ Action, Package, Test, Output string }

type report struct {
	out io.Writer
	// output holds each package's output, less that of tests that passed or were skipped.
	output map[string][]event
	// skipped holds the names of tests by the reason that they gave.
	skipped map[string][]string
}

func (r *report) add(e event) {
	switch e.Action {
	case "build-output":
		fmt.Fprint(r.out, e.Output)
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") { // These lines only mark progress.
			r.output[e.Package] = append(r.output[e.Package], e)
		}
	case "pass", "skip", "fail":
		if e.Test == "" {
			r.endPackage(e)
		} else {
			r.endTest(e)
		}
	}
}

// logLine matches what t.Log or t.Skip prints, and captures the message's first line.
var logLine = regexp.MustCompile(`^\s+\S+\.go:\d+: (.*)`)

func (r *report) endTest(end event) {
	if end.Action == "skip" {
		reason := "no reason given"
		for _, e := range r.output[end.Package] {
			if match := logLine.FindStringSubmatch(e.Output); match != nil && e.Test == end.Test {
				reason = match[1]
			}
		}
		r.skipped[reason] = append(r.skipped[reason], end.Test)
	}
	if end.Action != "fail" {
		r.output[end.Package] = slices.DeleteFunc(r.output[end.Package], func(e event) bool { return e.Test == end.Test })
	}
}

// endPackage prints the result line, which is the last one. After a failure it
// prints all that is left, which includes tests that a crash or a timeout cut short.
func (r *report) endPackage(end event) {
	lines := r.output[end.Package]
	if end.Action != "fail" {
		lines = lines[max(len(lines)-1, 0):]
	}
	for _, e := range lines {
		fmt.Fprint(r.out, e.Output)
	}
}

func (r *report) printSkipped() {
	if len(r.skipped) == 0 {
		fmt.Fprintln(r.out, "\nNo test was skipped.")
	} else {
		fmt.Fprintln(r.out, "\nSkipped tests, and what would run them:")
	}
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		tests := r.skipped[reason]
		fmt.Fprintf(r.out, "%4d  %s\n      such as %s\n", len(tests), reason, slices.Min(tests))
	}
	fmt.Fprintln(r.out, "These suites run separately: make race, make qemu-test, make interop.")
}
