package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/google/licensecheck"
)

// stdlib is the name of Go's own library in scripts/licences.sh and in vulnerability databases.
const stdlib = "stdlib"

// module is something that is linked into a program.
type module struct {
	path, version string
	licenceFiles  []licenceFile
}

type licenceFile struct {
	// name is the file's path within its module.
	name string
	text []byte
}

// linkedModules lists the same modules and files as the program's NOTICES.
func linkedModules(program string) ([]module, error) {
	command := exec.Command("scripts/licences.sh", program)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("scripts/licences.sh: %w", err)
	}
	var modules []module
	for line := range strings.Lines(string(output)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		path, version, name, file := fields[0], fields[1], fields[2], fields[3]
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if len(modules) == 0 || modules[len(modules)-1].path != path {
			modules = append(modules, module{path: path, version: version})
		}
		last := &modules[len(modules)-1]
		last.licenceFiles = append(last.licenceFiles, licenceFile{name, text})
	}
	return modules, nil
}

// licences returns the SPDX identifiers of the licences whose texts the module carries.
func (m module) licences() ([]string, error) {
	var identifiers []string
	for _, file := range m.licenceFiles {
		for _, match := range licensecheck.Scan(file.text).Match {
			// SPDX has no identifier for Go's patent grant, and a link is not a licence's text.
			if !match.IsURL && !strings.HasPrefix(match.ID, "GooglePatent") {
				identifiers = append(identifiers, match.ID)
			}
		}
	}
	if len(identifiers) == 0 {
		return nil, fmt.Errorf("%s@%s has no licence that is known", m.path, m.version)
	}
	slices.Sort(identifiers)
	return slices.Compact(identifiers), nil
}

// ownLicence returns the SPDX expression that begins the project's LICENSE.
func ownLicence(text []byte) (string, error) {
	firstLine, _, _ := strings.Cut(string(text), "\n")
	_, expression, _ := strings.Cut(firstLine, "SPDX-License-Identifier:")
	expression = strings.TrimSpace(expression)
	if expression == "" {
		return "", errors.New(`LICENSE must begin with "SPDX-License-Identifier:" and the name of the licence`)
	}
	return expression, nil
}
