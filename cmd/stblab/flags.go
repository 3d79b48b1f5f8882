package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// newFlags returns a flag set that answers --help with the given text and its flags.
func newFlags(help string, stdout io.Writer) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprintf(stdout, "%s\n\nFlags:\n%s", help, flags.FlagUsages()) }
	return flags
}

// parseFlags is for a command without operands. The named flags must be given.
func parseFlags(flags *pflag.FlagSet, args []string, required ...string) error {
	if err := flags.Parse(args); err != nil {
		return usageError{err}
	}
	if flags.NArg() > 0 {
		return usagef("unexpected argument %q", flags.Arg(0))
	}
	for _, name := range required {
		if !flags.Changed(name) {
			return usagef("--%s is required", name)
		}
	}
	return nil
}

// numberValue is decimal. pflag's own integers would read a serial's 00000100 as octal.
type numberValue int

func number(target *int) pflag.Value { return (*numberValue)(target) }

func (*numberValue) Type() string { return "number" }

func (n *numberValue) String() string { return strconv.Itoa(int(*n)) }

func (n *numberValue) Set(text string) error {
	value, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil {
		return errors.New("expected a whole number, such as 100000")
	}
	*n = numberValue(value)
	return nil
}

// rateValue is a number of sessions a second, which may have a fraction.
type rateValue float64

func rate(target *float64) pflag.Value { return (*rateValue)(target) }

func (*rateValue) Type() string { return "rate" }

func (r *rateValue) String() string { return strconv.FormatFloat(float64(*r), 'f', -1, 64) }

func (r *rateValue) Set(text string) error {
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		return errors.New("expected a number, such as 500 or 2.5")
	}
	*r = rateValue(value)
	return nil
}

// durationValue takes a bare number as seconds, as the agent's configuration does.
type durationValue time.Duration

func duration(target *time.Duration) pflag.Value { return (*durationValue)(target) }

func (*durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0" // pflag's help leaves out a default of "0", but not one of "0s".
	}
	return time.Duration(*d).String()
}

func (d *durationValue) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("expected a duration that is not negative, such as 90 (seconds), 500ms or 1h30m")
	}
	*d = durationValue(value)
	return nil
}
