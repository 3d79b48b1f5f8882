package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// flagSet adds to package flag: bare seconds, decimal numbers, flags after
// operands, and help that spells flags as the docs do.
type flagSet struct {
	*flag.FlagSet
	help   string
	stdout io.Writer
}

func newFlags(help string, stdout io.Writer) *flagSet {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	return &flagSet{set, help, stdout}
}

// operands parses args and returns those that are not flags.
func (f *flagSet) operands(args []string) ([]string, error) {
	var operands []string
	for {
		if err := f.Parse(args); errors.Is(err, flag.ErrHelp) {
			f.printHelp()
			return nil, err
		} else if err != nil {
			return nil, usageError{err}
		}
		used := len(args) - f.NArg()
		if f.NArg() == 0 || used > 0 && args[used-1] == "--" {
			return append(operands, f.Args()...), nil
		}
		operands, args = append(operands, f.Arg(0)), f.Args()[1:]
	}
}

// parse is for a command without operands. The named flags must be given.
func (f *flagSet) parse(args []string, required ...string) error {
	operands, err := f.operands(args)
	if err != nil {
		return err
	}
	if len(operands) > 0 {
		return usagef("unexpected argument %q", operands[0])
	}
	for _, name := range required {
		if !f.given(name) {
			return usagef("--%s is required", name)
		}
	}
	return nil
}

func (f *flagSet) given(name string) (found bool) {
	f.Visit(func(set *flag.Flag) { found = found || set.Name == name })
	return found
}

func (f *flagSet) printHelp() {
	fmt.Fprintf(f.stdout, "%s\n\nFlags:\n", f.help)
	f.VisitAll(func(option *flag.Flag) {
		operand, usage := flag.UnquoteUsage(option)
		switch option.DefValue {
		case "", "0", "0s", "false":
		default:
			usage += " (default " + option.DefValue + ")"
		}
		fmt.Fprintf(f.stdout, "  %-26s %s\n", strings.TrimSpace("--"+option.Name+" "+operand), usage)
	})
}

// number declares a flag whose default is the present value of target.
func (f *flagSet) number(target *int, name, usage string) { f.Var((*numberValue)(target), name, usage) }

// numberValue is decimal. Package flag would read a serial's 00000100 as 64.
type numberValue int

func (n *numberValue) String() string { return strconv.Itoa(int(*n)) }

func (n *numberValue) Set(text string) error {
	value, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil {
		return errors.New("expected a whole number, such as 100000")
	}
	*n = numberValue(value)
	return nil
}

// duration declares a flag whose default is the present value of target.
func (f *flagSet) duration(target *time.Duration, name, usage string) {
	f.Var((*durationValue)(target), name, usage)
}

type durationValue time.Duration

func (d *durationValue) String() string { return time.Duration(*d).String() }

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
