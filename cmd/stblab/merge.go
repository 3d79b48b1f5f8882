//go:build linux || darwin

package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/stbagent/stbagent/lab/fleet"
)

const mergeHelp = `Usage: stblab merge FILE... [flags]

Joins what each shard of 'stblab fleet --shards N --json' printed into one report.
A file may hold several results, one after another, and - is standard input.
Every shard must be there exactly once.

Example: stblab merge shard-*.json --report fleet.html`

func runMerge(_ context.Context, args []string, stdout, _ io.Writer) error {
	var out output
	flags := newFlags(mergeHelp, stdout)
	out.declare(flags)
	if err := flags.Parse(args); err != nil {
		return usageError{err}
	}
	if flags.NArg() == 0 {
		return usagef("name the files that hold the shards' results")
	}
	if err := out.check(); err != nil {
		return err
	}
	var shards []*fleet.Result
	for _, name := range flags.Args() {
		if isSameFile(name, out.html) {
			return usagef("--report would overwrite the result in %s", name)
		}
		results, err := readShards(name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		shards = append(shards, results...)
	}
	merged, err := fleet.Merge(shards)
	if err != nil {
		return err
	}
	return out.write(stdout, merged)
}

func isSameFile(a, b string) bool {
	// A file that is not there is the same as no other.
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func readShards(name string) ([]*fleet.Result, error) {
	if name == "-" {
		return fleet.ReadShards(os.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fleet.ReadShards(file)
}
