package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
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
}

func verbs() []verb {
	return []verb{
		{"list", "", 0, 0, "Lists the boxes that have informed."},
		{"events", "[BOX]", 0, 1, "Lists the newest events, oldest first."},
		{"get", "BOX PATH...", 2, math.MaxInt, "Reads parameters. A path that ends in a dot reads a subtree." + orderHelp},
		{"set", "BOX PATH=VALUE...", 2, math.MaxInt, "Writes parameters, all or none." + orderHelp},
		{"notify", "BOX PATH...", 2, math.MaxInt, "Sets how the box reports changes to parameters." + orderHelp},
		{"reboot", "BOX", 1, 1, "Reboots the box." + orderHelp},
		{"upgrade", "BOX IMAGE", 2, 2, "Has the box fetch IMAGE and IMAGE.minisig from the ACS, and awaits the outcome." + orderHelp},
	}
}

func runOperator(ctx context.Context, name string, args []string, stdout, stderr io.Writer) error {
	index := slices.IndexFunc(verbs(), func(v verb) bool { return v.name == name })
	if index < 0 {
		return usagef("there is no command %q", name)
	}
	v := verbs()[index]
	usage := strings.TrimSpace("stblab acs " + name + " " + v.operands)
	flags := newFlags("Usage: "+usage+" [flags]\n\n"+v.help, stdout)
	socket := flags.String("control", "", "the ACS's control socket is at `PATH`; needed if several are running")
	asJSON := flags.Bool("json", false, "print JSON instead of text")
	var timeout time.Duration
	flags.Var(duration(&timeout), "timeout", "give up after `D` (default never)")
	build := declareRequest(flags, name)
	if err := flags.Parse(args); err != nil {
		return usageError{err}
	}
	operands := flags.Args()
	if len(operands) < v.minOperands || len(operands) > v.maxOperands {
		return usagef("expected: %s", usage)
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
	text, value := formatAnswer(name, answer)
	if *asJSON {
		return writeJSON(stdout, value)
	}
	_, err = io.WriteString(stdout, text)
	return err
}

// declareRequest adds a verb's own flags, and returns what turns its operands into a request.
func declareRequest(flags *pflag.FlagSet, name string) func(operands []string) (acs.Request, error) {
	level := "active"
	switch name {
	case "list":
		return func([]string) (acs.Request, error) { return acs.Request{}, nil }
	case "events":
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
	case "notify":
		flags.StringVar(&level, "level", level, "`LEVEL` is active (at once), passive (in the next session) or off")
	}
	return func(operands []string) (acs.Request, error) {
		order, err := makeOrder(acs.Action(name), level, operands)
		return acs.Request{Order: order}, err
	}
}

func makeOrder(action acs.Action, level string, operands []string) (order *acs.Order, err error) {
	order = &acs.Order{Box: operands[0], Action: action, Notification: slices.Index([]string{"off", "passive", "active"}, level)}
	if order.Notification < 0 {
		return nil, usagef("--level must be active, passive or off, not %q", level)
	}
	if action == acs.Upgrade {
		order.Image, err = filepath.Abs(operands[1])
		return order, err
	}
	for _, operand := range operands[1:] {
		if !utf8.ValidString(operand) || strings.ContainsFunc(operand, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }) {
			return nil, usagef("XML cannot carry control characters or text that is not UTF-8")
		}
		name, value, hasValue := strings.Cut(operand, "=")
		if action == acs.Set && !hasValue {
			return nil, usagef("expected PATH=VALUE, not %q", operand)
		} else if action != acs.Set && hasValue {
			return nil, usagef("%s takes paths without values", action)
		}
		order.Parameters = append(order.Parameters, acs.Parameter{Name: name, Value: value})
	}
	return order, nil
}

// formatAnswer returns an answer as text and as a value for JSON.
func formatAnswer(name string, answer acs.Answer) (string, any) {
	switch name {
	case "list":
		table := report.Table{Columns: []string{"SERIAL", "OUI", "PRODUCT CLASS", "ADDRESS", "SOFTWARE", "LAST SEEN"}}
		for _, box := range answer.Boxes {
			seen := "unknown"
			if !box.LastSeen.IsZero() {
				seen = box.LastSeen.Local().Format(time.DateTime)
			}
			table.Add(box.Serial, box.OUI, box.ProductClass, box.Address, box.SoftwareVersion, seen)
		}
		return table.Text(), answer.Boxes
	case "events":
		table := report.Table{Columns: []string{"TIME", "SERIAL", "EVENT", "COMMAND KEY"}}
		for _, event := range answer.Events {
			table.Add(event.Time.Local().Format(time.DateTime+".000"), event.Serial, event.Code, event.CommandKey)
		}
		return table.Text(), answer.Events
	case "get":
		var text strings.Builder
		for _, parameter := range answer.Values {
			text.WriteString(report.Printable(parameter.Name+" = "+parameter.Value) + "\n")
		}
		return text.String(), append([]acs.Parameter{}, answer.Values...)
	}
	return "done\n", map[string]bool{"done": true}
}
