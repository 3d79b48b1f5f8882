package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/report"
)

const orderHelp = `

BOX is a serial, or OUI-ProductClass-Serial where serials collide. The running ACS
sends the box a connection request if it can, and otherwise waits for its next
session. Interrupting withdraws an order that has not yet been sent.`

// verb is a command for a running ACS.
type verb struct {
	name, operands           string
	minOperands, maxOperands int
	help                     string
	declare                  declareVerb
}

// declareVerb adds a verb's own flags.
type declareVerb func(*pflag.FlagSet) buildRequest

// buildRequest turns a verb's operands into a request, once its flags are parsed.
type buildRequest func(operands []string) (acs.Request, error)

func verbs() []verb {
	return append([]verb{
		{"list", "", 0, 0, "Lists the boxes that have informed.", declareList},
		{"events", "[BOX]", 0, 1, "Lists the newest events, oldest first.", declareEvents},
	}, orderVerbs()...)
}

// listVerbs is for the help of `stblab acs`.
func listVerbs() string {
	var text strings.Builder
	for _, v := range verbs() {
		fmt.Fprintf(&text, "  %-26s %s\n", v.name+" "+v.operands, v.help)
	}
	return text.String()
}

func runOperator(ctx context.Context, name string, args []string, stdout, stderr io.Writer) error {
	index := slices.IndexFunc(verbs(), func(v verb) bool { return v.name == name })
	if index < 0 {
		return usagef("there is no command %q", name)
	}
	v := verbs()[index]
	usage := strings.TrimSpace("stblab acs " + name + " " + v.operands)
	if strings.HasPrefix(v.operands, "BOX") {
		v.help += orderHelp
	}
	flags := newFlags("Usage: "+usage+" [flags]\n\n"+v.help, stdout)
	socket := flags.String("control", "", "the ACS's control socket is at `PATH`; needed if several are running")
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
	if slices.ContainsFunc(args, func(arg string) bool { return !fitsXML(arg) }) {
		return usagef("XML cannot carry control characters or text that is not UTF-8")
	}
	request, err := build(operands)
	if err != nil {
		return err
	}
	control, err := acs.DialControl(*socket)
	if err != nil {
		return err
	}
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
		defer cancel()
	}
	answer, err := acs.Ask(ctx, control, request, func(note string) { fmt.Fprintln(stderr, report.Printable(note)) })
	if err != nil {
		return errors.New(report.Printable(err.Error())) // it may quote the box
	}
	text, value := formatAnswer(request, answer)
	if *asJSON {
		return writeJSON(stdout, value)
	}
	_, err = io.WriteString(stdout, text)
	return err
}

func declareList(*pflag.FlagSet) buildRequest {
	return func([]string) (acs.Request, error) { return acs.Request{}, nil }
}

func declareEvents(flags *pflag.FlagSet) buildRequest {
	query := acs.EventQuery{Limit: 50}
	var age time.Duration
	flags.StringVar(&query.Code, "event", "", "only events with this `CODE`, such as '1 BOOT'")
	flags.Var(duration(&age), "since", "only events of the last `D`")
	flags.Var(number(&query.Limit), "limit", "at most `N` events")
	return func(operands []string) (acs.Request, error) {
		if query.Limit < 1 {
			return acs.Request{}, usagef("--limit must be at least 1")
		}
		query.Box = strings.Join(operands, "")
		if age > 0 {
			query.Since = time.Now().Add(-age)
		}
		return acs.Request{Events: &query}, nil
	}
}

func fitsXML(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })
}
