package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/stbagent/stbagent/configs"
)

// print puts first what a person who ports the agent must look at.
func (r *checkReport) print(out io.Writer, withDefaults bool) {
	if len(r.Settings) == 0 {
		return // The file could not be read, and the command's error is all there is to say.
	}
	printSection(out, "Detected", r.Detected)
	for _, problem := range r.Problems {
		fmt.Fprintln(out, "Problem:", problem)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(out, "Warning:", warning)
	}
	if len(r.Problems)+len(r.Warnings) > 0 {
		fmt.Fprintln(out)
	}
	printSection(out, "Set by the ACS or on the box; these win over the file until a factory reset", r.Stored)
	if withDefaults {
		printSection(out, "Settings", r.Settings)
		return
	}
	given := slices.DeleteFunc(slices.Clone(r.Settings), func(s configs.Setting) bool { return s.Origin == configs.FromDefault })
	printSection(out, fmt.Sprintf("Settings; --all adds the %d that have their default", len(r.Settings)-len(given)), given)
}

func printSection(out io.Writer, title string, lines []configs.Setting) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(out, title)
	for _, line := range lines {
		fmt.Fprintf(out, "  %-36s %-28s (%s)\n", line.Key, printable(cmp.Or(line.Value, `-`)), line.Origin)
	}
	fmt.Fprintln(out)
}
