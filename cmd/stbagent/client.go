package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/agent/control"
)

// clientUsage is the client commands' part of the program's help.
const clientUsage = `  status                  connection, sessions, pending events and transfers
  get PATH...             read parameters; a path that ends in a dot is a subtree
  set PATH=VALUE...       write parameters, all or none; "-" reads them from standard input
  inform                  open a session with the ACS now
  event CODE              raise a vendor event
  transferred [NAME=VALUE...]
                          report a transfer of the box's own, such as an upgrade over the air: type, url,
                          announce_url, size, name, upload, started, after_reboot, fault and reason
  publish PATH=VALUE...   supply values that the box's software owns; "-" as for set
  withdraw PATH           take published values back
  ready                   say that the box's software is up; see control.wait_for_ready
  watch                   print what the ACS changes, and the progress of downloads
  standby | wake          say that the box goes into standby, or has left it
  busy SECONDS | idle     hold back upgrades for the viewer, or let them go
  dhcp OPTION HEX         pass on an option from the DHCP client
  reset                   forget all that the ACS has set, even if the agent is stopped
`

// replyTimeout is longer than the agent's own limits on a read or a write.
const replyTimeout = 2 * time.Minute

// clientEnv is what the client commands need from the rest of the program.
// configFile is empty if --config was not given.
type clientEnv struct {
	stdin        io.Reader
	stdout       io.Writer
	socketPath   func(configFile string) (string, error)
	resetOffline func(configFile string) error
}

// isClientCommand reports whether runClient serves command.
func isClientCommand(command string) bool {
	return slices.ContainsFunc(control.Verbs(), func(v control.Verb) bool { return v.Name == command && !v.NeedsConnection })
}

// exitStatus is the exit status for a command's error: 2 for a wrong
// command line, 3 if the agent is not running yet, and otherwise 1.
func exitStatus(err error) int {
	var refusal *control.Error
	switch {
	case err == nil:
		return 0
	case errors.As(err, &refusal) && refusal.Code == control.Usage:
		return 2
	case errors.Is(err, control.ErrNotRunning), refusal != nil && refusal.Code == control.Starting:
		return 3
	}
	return 1
}

func usageError(message string) error {
	return &control.Error{Code: control.Usage, Message: message}
}

// clientCall is one command line.
type clientCall struct {
	clientEnv
	command    string
	args       []string
	configFile string
	// socket is for members of control.group, who may be unable to read the configuration.
	socket string
	json   bool
}

// runClient runs a command that talks to the daemon. args follow the command.
func runClient(command string, args []string, env clientEnv) error {
	call := &clientCall{clientEnv: env, command: command}
	err := call.parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		_, err = fmt.Fprint(env.stdout, "Usage: stbagent COMMAND [--config FILE | --socket PATH] [--json]\n\n", clientUsage)
		return err
	}
	if err == nil {
		err = call.run()
	}
	if command == "status" && errors.Is(err, control.ErrClosed) {
		err = call.run() // The agent closes its connections when it switches to another state file.
	}
	if err != nil && call.json {
		refusal := &control.Error{Code: control.Failed}
		if !errors.As(err, &refusal) && errors.Is(err, control.ErrNotRunning) {
			refusal.Code = "not-running"
		}
		return errors.Join(err, call.printJSON(map[string]string{"error": string(refusal.Code), "message": err.Error()}))
	}
	return err
}

// parse reads the command line. Flags may stand anywhere before a "--".
func (c *clientCall) parse(args []string) error {
	flags := newFlags()
	flags.StringVar(&c.configFile, "config", "", "")
	flags.StringVar(&c.socket, "socket", "", "")
	flags.BoolVar(&c.json, "json", false, "")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	c.args = flags.Args()

	switch {
	case c.command == "busy" && len(c.args) != 1:
		// Without a duration, the busy state would end as soon as this process exits.
		return usageError("usage: busy SECONDS")
	case c.command == "dhcp" && len(c.args) == 2 && c.args[1] == "":
		c.args = c.args[:1]
	}
	if _, err := control.FindVerb(c.command, len(c.args)); err != nil {
		return err
	}
	if c.command != "set" && c.command != "publish" {
		return nil
	}
	if slices.Equal(c.args, []string{"-"}) {
		if err := c.readArgs(); err != nil {
			return err
		}
	}
	_, err := control.ParseAssignments(c.args)
	return err
}

// readArgs reads one argument from each line of standard input, which keeps passwords out of ps.
func (c *clientCall) readArgs() error {
	text, err := io.ReadAll(io.LimitReader(c.stdin, control.MaxLine+1))
	if len(text) > control.MaxLine {
		return fmt.Errorf("standard input: a request holds at most %d bytes", control.MaxLine)
	}
	c.args = strings.FieldsFunc(strings.TrimPrefix(string(text), "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' })
	return err
}

func (c *clientCall) run() (err error) {
	path := c.socket
	if path == "" {
		if path, err = c.socketPath(c.configFile); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	client, err := control.Dial(ctx, path)
	if c.command == "reset" && c.socket == "" && errors.Is(err, control.ErrNotRunning) {
		return c.done(c.resetOffline(c.configFile))
	}
	if err != nil {
		return err
	}
	defer client.Close()

	switch c.command {
	case "status":
		return c.status(ctx, client)
	case "get":
		return c.get(ctx, client)
	case "watch":
		return c.watch(ctx, client)
	}
	return c.done(client.Do(ctx, c.command, c.args...))
}

// done reports success, which is silent unless --json was given.
func (c *clientCall) done(err error) error {
	if err != nil || !c.json {
		return err
	}
	_, err = fmt.Fprintln(c.stdout, `{"ok":true}`)
	return err
}

func (c *clientCall) status(ctx context.Context, client *control.Client) error {
	status, err := client.Status(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(status)
	}
	_, err = io.WriteString(c.stdout, formatStatus(status))
	return err
}

func (c *clientCall) get(ctx context.Context, client *control.Client) error {
	values, err := client.Get(ctx, c.args...)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(append([]control.Value{}, values...))
	}
	out := bufio.NewWriter(c.stdout)
	for _, v := range values {
		fmt.Fprintf(out, "%s=%s\n", v.Path, printable(v.Value))
	}
	return out.Flush()
}

func (c *clientCall) watch(ctx context.Context, client *control.Client) error {
	if err := client.Do(ctx, "watch"); err != nil {
		return err
	}
	for {
		notice, err := client.Next(context.Background())
		if err != nil {
			return err
		}
		if err := c.printNotice(notice); err != nil {
			return err
		}
	}
}

func (c *clientCall) printNotice(notice control.Notice) error {
	change := notice.Changes[0]
	fields := map[string]string{"path": change.Path}
	line := change.Path
	if !notice.NameOnly {
		fields["value"] = change.Value
		line += "=" + printable(change.Value)
	}
	if c.json {
		return c.printJSON(fields)
	}
	_, err := fmt.Fprintln(c.stdout, line)
	return err
}

func (c *clientCall) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printable quotes text that could forge a line or drive the terminal.
func printable(text string) string {
	if strings.HasPrefix(text, `"`) || strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
