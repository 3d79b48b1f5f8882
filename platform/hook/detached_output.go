package hook

import (
	"os"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	stdoutSuffix = ".stdout"
	// maxKeptOutput bounds Output, which its caller may store.
	maxKeptOutput = 8 << 10
)

// StartWithOutput implements platform.OutputSupervisor.
func (d Detached) StartWithOutput(command platform.Command, record string, timeout time.Duration) error {
	stdout, err := os.OpenFile(record+stdoutSuffix, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer stdout.Close()
	return d.start(withTimeout(command, timeout), record, stdout)
}

// Output implements platform.OutputSupervisor.
func (Detached) Output(record string) string {
	return strings.ToValidUTF8(string(tailOf(record+stdoutSuffix, maxKeptOutput)), "\uFFFD")
}
