package softwaremodules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/platform"
)

const (
	// listTimeout is half of the 30 s that an ACS must allow for an answer (TR-069 3.7.2.4).
	listTimeout = 15 * time.Second
	maxUnits    = 1024
	// The lengths of a unit's Name and Version in TR-181.
	maxName, maxVersion = 256, 32
)

// exitCauses has the exit statuses by which the program names the cause of a failure.
var exitCauses = map[int]deployment.Cause{
	80: deployment.FileCorrupted,
	81: deployment.EnvironmentMismatch,
	82: deployment.NoRoom,
	83: deployment.Downgrade,
	84: deployment.InvalidState,
}

var transferCauses = map[transfer.Cause]deployment.Cause{
	transfer.InvalidRequest:      deployment.InvalidArguments,
	transfer.UnsupportedProtocol: deployment.UnsupportedProtocol,
	transfer.LoginRefused:        deployment.LoginRefused,
	transfer.ServerUnreachable:   deployment.ServerUnreachable,
	transfer.FileNotAccessible:   deployment.FileNotAccessible,
	transfer.DownloadIncomplete:  deployment.DownloadIncomplete,
	transfer.WindowsMissed:       deployment.DownloadIncomplete,
	transfer.FileCorrupted:       deployment.FileCorrupted,
	transfer.SignatureRefused:    deployment.SignatureRefused,
}

// failureOf explains an error of the transfer queue, which fetches the file and runs the program.
func failureOf(err error) deployment.Error {
	failure, _ := errors.AsType[transfer.Error](err)
	cause, known := exitCauses[failure.ExitStatus]
	if !known {
		cause, known = transferCauses[failure.Cause]
	}
	switch {
	case failure.NoRoom:
		cause = deployment.NoRoom
	case !known:
		cause = deployment.Denied
	}
	return deployment.Errorf(cause, "%v", err)
}

// listed is one line of the program's output.
type listed struct {
	// ID is the program's UUID for the unit, which is the same for all its versions.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Version string `json:"version"`
}

func (s *service) command(verb string) platform.Command {
	return append(slices.Clone(s.host.Modules.Command), verb)
}

// list asks the program what is installed.
func (s *service) list(ctx context.Context) ([]listed, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("it did not end within %v", listTimeout))
	defer cancel()
	output, err := s.host.Runner.Run(ctx, s.command("list"), nil)
	if err != nil {
		return nil, err
	}
	units := parseUnits(string(output))
	if len(units) > maxUnits {
		return nil, fmt.Errorf("it printed more than %d units", maxUnits)
	}
	return units, nil
}

// parseUnits reads the lines "UUID NAME VERSION", in which the name may have spaces. It skips
// other lines, such as a package manager's messages, and stops once it has more than maxUnits.
func parseUnits(output string) (units []listed) {
	for line := range strings.Lines(strings.TrimPrefix(output, "\uFEFF")) {
		words := strings.Fields(line)
		if len(words) < 3 || !isUUID(words[0]) {
			continue
		}
		last := len(words) - 1
		found := listed{ID: strings.ToLower(words[0]), Name: clip(strings.Join(words[1:last], " "), maxName), Version: clip(words[last], maxName)}
		if !slices.ContainsFunc(units, found.isSame) {
			units = append(units, found)
		}
		if len(units) > maxUnits {
			break
		}
	}
	return units
}

func (l listed) isSame(other listed) bool { return l.ID == other.ID && l.Version == other.Version }

// shownVersion is as much of the version as TR-181 has room for.
func (l listed) shownVersion() string { return clip(l.Version, maxVersion) }

// clip also replaces bytes that are not UTF-8, as the state would.
func clip(text string, characters int) string {
	return fmt.Sprintf("%.*s", characters, string([]rune(text)))
}

// isUUID checks the form of RFC 4122 but not the version, on which TR-069 contradicts itself (VI.3.1.1, VI.5.1.1).
func isUUID(text string) bool {
	form := strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789abcdefABCDEF", r) {
			return '0'
		}
		return r
	}, text)
	return form == "00000000-0000-0000-0000-000000000000"
}
