// Command release describes what is linked into a built program, for `make dist` and
// `make yocto-modules`. It runs in the top folder of the sources.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = `usage:
  release sbom VERSION PROGRAM...   write sbom.cdx.json beside each program
  release yocto PROGRAM FILE        write the recipe's list of modules and licences`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) >= 3 && args[0] == "sbom":
		for _, program := range args[2:] {
			if err := writeSBOM(program, args[1]); err != nil {
				return fmt.Errorf("%s: %w", program, err)
			}
		}
		return nil
	case len(args) == 3 && args[0] == "yocto":
		return writeYoctoModules(args[1], args[2])
	}
	return errors.New(usage)
}
