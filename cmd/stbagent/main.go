// The daemon sets GOMAXPROCS itself, so the runtime need not read or follow cgroups.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command stbagent is a TR-069 (CWMP) and TR-369 (USP) agent for set-top boxes.
package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent/control"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/internal/release"
	"github.com/stbagent/stbagent/platform/hook"
)

var version = release.Version()

const usage = `Usage: stbagent COMMAND [--config FILE]

  run                     run the agent in the foreground
  check [--all] [--json]  show what was detected and what is wrong; --all adds the defaults
  dhcp-identity [--v6]    print DHCP option 125, or 17, by which the box names itself to its gateway
  version

These talk to the running agent, and take --json and --socket PATH:

` + clientUsage + `
FILE is YAML, JSON or TOML, and defaults to ` + configs.DefaultPath + `.
Variables such as STBAGENT_ACS_URL override it.
`

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		exit := func() { os.Exit(exitStatus(err)) }
		if len(os.Args) > 1 && os.Args[1] == "run" {
			// The write below blocks if nothing reads the log, and init must still see the agent exit.
			time.AfterFunc(stopDeadline, exit)
		}
		fmt.Fprintln(os.Stderr, "stbagent:", err)
		exit()
	}
}

func dispatch(args []string) error {
	if len(args) == 0 {
		return usageError("no command\n\n" + usage)
	}
	command, args := args[0], args[1:]
	var err error
	switch command {
	case "run":
		err = run(args)
	case "check":
		err = check(args, os.Stdout)
	case "dhcp-identity":
		err = printDHCPIdentity(args, os.Stdout)
	case "version", "--version":
		fmt.Printf("stbagent %s %s/%s %s\n", version, runtime.GOOS, runtime.GOARCH, runtime.Version())
		fmt.Println("features:", featureNames())
	case "help", "-h", "-help", "--help":
		err = pflag.ErrHelp
	case hook.SuperviseCommand:
		err = hook.Supervise(args)
	default:
		if !isClientCommand(command) {
			return usageError(fmt.Sprintf("unknown command %q; see stbagent help", command))
		}
		err = runClient(command, args, clientEnv{stdin: os.Stdin, stdout: os.Stdout, socketPath: socketPath, resetOffline: resetOffline})
	}
	if errors.Is(err, pflag.ErrHelp) {
		_, err = fmt.Print(usage)
	}
	return err
}

// newFlags returns an empty flag set that leaves errors and help to its caller.
func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("stbagent", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return flags
}

// parseFlags returns pflag.ErrHelp for --help, and a usage error for a mistake.
func parseFlags(flags *pflag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		return usageError(err.Error())
	}
	return err
}

// load parses a command line that has only flags, and reads the file that it names.
func load(flags *pflag.FlagSet, args []string, wirings []wiring) (*configs.File, []configs.Setting, error) {
	path := flags.String("config", "", "")
	if err := parseFlags(flags, args); err != nil {
		return nil, nil, err
	}
	if flags.NArg() > 0 {
		return nil, nil, usageError(fmt.Sprintf("unexpected argument %q; name a file with --config", flags.Arg(0)))
	}
	var sections []configs.Section
	for _, each := range wirings {
		sections = append(sections, each.sections...)
	}
	return configs.Load(*path, sections...)
}

func socketPath(configFile string) (string, error) {
	file, err := configs.LoadOnly(configFile, "state_dir", "run_dir")
	if errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("%w; name the control socket with --socket instead", err)
	}
	if err != nil {
		return "", err
	}
	return control.SocketPath(file.RunDir), nil
}
