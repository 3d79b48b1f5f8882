package hook

import (
	"os"
	"strings"

	"github.com/stbagent/stbagent/platform"
)

const (
	stdoutSuffix = ".stdout"
	// maxKeptOutput bounds Output, which its caller may store.
	maxKeptOutput = 8 << 10
)

// StartHook implements platform.Supervisor.
func (d Detached) StartHook(hook platform.Hook, record string) error {
	command := append(platform.Command{timeoutOption + hook.Timeout.String()}, hook.Command...)
	if !hook.KeepOutput {
		return d.start(command, record, hook.Environment, nil)
	}
	stdout, err := os.OpenFile(record+stdoutSuffix, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer stdout.Close()
	return d.start(command, record, hook.Environment, stdout)
}

// Output implements platform.Supervisor.
func (Detached) Output(record string) string {
	return strings.ToValidUTF8(string(tailOf(record+stdoutSuffix, maxKeptOutput)), "\uFFFD")
}
