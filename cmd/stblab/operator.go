package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/lab/control"
	"github.com/stbagent/stbagent/lab/report"
)

// operator sends commands to a bench server that runs in another terminal.
type operator[Request, Answer any] struct {
	server control.Server
	verbs  []verbOf[Request]
	// boxHelp ends the help of each verb that takes a BOX.
	boxHelp string
	// canCarry says whether the protocol can send an argument, and cannotCarry why not.
	canCarry    func(string) bool
	cannotCarry string
	// format returns an answer as text and as a value for JSON, and what failed in it.
	format func(Request, Answer) (text string, value any, failures error)
}

// verbOf is a command for a running server.
type verbOf[Request any] struct {
	name, operands           string
	minOperands, maxOperands int
	help                     string
	// declare adds the verb's own flags. Once they are parsed, its result turns the operands into a request.
	declare func(*pflag.FlagSet) func(operands []string) (Request, error)
}

// listVerbs is for the help of the server's command.
func (o operator[Request, Answer]) listVerbs() string {
	width := 0
	for _, v := range o.verbs {
		width = max(width, len(v.name+" "+v.operands))
	}
	var text strings.Builder
	for _, v := range o.verbs {
		fmt.Fprintf(&text, "  %-*s %s\n", width, v.name+" "+v.operands, v.help)
	}
	return text.String()
}

func (o operator[Request, Answer]) run(ctx context.Context, name string, args []string, stdout, stderr io.Writer) error {
	index := slices.IndexFunc(o.verbs, func(v verbOf[Request]) bool { return v.name == name })
	if index < 0 {
		return usagef("there is no command %q", name)
	}
	v := o.verbs[index]
	usage := strings.TrimSpace("stblab " + o.server.Command + " " + name + " " + v.operands)
	if strings.HasPrefix(v.operands, "BOX") {
		v.help += o.boxHelp
	}
	flags := newFlags("Usage: "+usage+" [flags]\n\n"+v.help, stdout)
	socket := flags.String("control", "", "the "+o.server.Title+"'s control socket is at `PATH`; needed if several are running")
	asJSON := flags.Bool("json", false, "print JSON instead of text")
	var timeout time.Duration
	flags.Var(duration(&timeout), "timeout", "give up after `D` (default never)")
	build := v.declare(flags)
	if err := flags.Parse(args); err != nil {
		return usageError{err}
	}
	operands := flags.Args()
	if len(operands) < v.minOperands || len(operands) > v.maxOperands {
		return usagef("expected: %s", usage)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return !o.canCarry(arg) }) {
		return usageError{errors.New(o.cannotCarry)}
	}
	request, err := build(operands)
	if err != nil {
		return err
	}
	conn, err := o.server.Dial(*socket)
	if err != nil {
		return err
	}
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
		defer cancel()
	}
	answer, err := control.Ask[Answer](ctx, conn, request, func(note string) { fmt.Fprintln(stderr, report.Printable(note)) })
	if err != nil {
		return errors.New(report.Printable(err.Error())) // it may quote the box
	}
	text, value, failures := o.format(request, answer)
	if *asJSON {
		err = writeJSON(stdout, value)
	} else {
		_, err = io.WriteString(stdout, text)
	}
	return errors.Join(err, failures)
}

// declareNewest adds the flags that choose among the newest entries of a list.
func declareNewest(flags *pflag.FlagSet, entries string) func() (since time.Time, limit int, err error) {
	var age time.Duration
	count := 50
	flags.Var(duration(&age), "since", "only "+entries+" of the last `D`")
	flags.Var(number(&count), "limit", "at most `N` "+entries)
	return func() (since time.Time, limit int, err error) {
		if count < 1 {
			return since, 0, usagef("--limit must be at least 1")
		}
		if age > 0 {
			since = time.Now().Add(-age)
		}
		return since, count, nil
	}
}
