package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/lab/acs"
)

const acsHelp = `Usage: stblab acs [flags]

Runs an ACS for the bench until it is interrupted. It prints its URL, then each
Inform. Use GenieACS or another full ACS in production.

From a second terminal, run 'stblab acs COMMAND'. BOX is a serial.

%s
The measures for --without: ready-responses, address-cache, event-index, batching
and worker-pool. A bare number for a duration is seconds.`

// passwordVariable keeps a password out of the process list.
const passwordVariable = "STBLAB_PASSWORD"

func declareLogin(flags *pflag.FlagSet, login *digest.Credentials, purpose string) {
	flags.StringVar(&login.Username, "username", "", purpose)
	flags.StringVar(&login.Password, "password", "", "the `PASSWORD` for --username (default $"+passwordVariable+")")
}

func completeLogin(login *digest.Credentials) {
	if login.Username != "" && login.Password == "" {
		login.Password = os.Getenv(passwordVariable)
	}
}

func runACS(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return acsOperator().run(ctx, args[0], args[1:], stdout, stderr)
	}
	config := acs.DefaultConfig()
	flags := newFlags(fmt.Sprintf(acsHelp, acsOperator().listVerbs()), stdout)
	address := flags.String("listen", "127.0.0.1:7548", "take CWMP on `HOST:PORT`; port 0 picks a free one")
	socket := flags.String("control", "", "put the control socket at `PATH` (default in a private temporary folder)")
	quiet := flags.Bool("quiet", false, "do not print each Inform")
	certificate := flags.String("tls-cert", "", "serve https with the PEM certificate in `FILE`")
	key := flags.String("tls-key", "", "the PEM key for --tls-cert is in `FILE`")
	flags.StringVar(&config.Database, "db", "", "keep boxes and events in the SQLite `FILE` (default in memory)")
	flags.Var(number(&config.Retention), "retention", "keep the newest `N` events")
	flags.Var(number(&config.Capacity), "capacity", "admit `N` sessions a second and refuse the rest with 503 (default no limit)")
	flags.Var(duration(&config.RetryAfter), "retry-after", "send Retry-After `D` with a 503; 0 for none")
	flags.Var(number(&config.MaxWorkers), "max-workers", "work on up to `N` Informs at once")
	flags.Var(number(&config.MaxWaiting), "max-waiting", "let `N` more wait and refuse the rest with 503")
	declareLogin(flags, &config.Login, "demand Digest authentication as `NAME`")
	flags.BoolVar(&config.Provision, "provision", true, "give new boxes connection request credentials; --provision=false or --box-password stops it")
	flags.StringVar(&config.BoxLogin.Username, "box-username", "", "the connection request user `NAME` that boxes already have")
	flags.StringVar(&config.BoxLogin.Password, "box-password", "", "the `PASSWORD` for --box-username")
	flags.Func("without", "switch off `MEASURES`, separated by commas", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			config.Without = append(config.Without, acs.Measure(strings.TrimSpace(name)))
		}
		return nil
	})
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	completeLogin(&config.Login)
	config.Provision = config.Provision && config.BoxLogin.Password == ""
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	if !*quiet {
		config.Log = stdout
	}
	// Sessions are short and time out by themselves, so keep-alive would only cost system calls.
	cwmp := boxService{scheme: "http", path: "/cwmp", keepAlive: -1}
	listener, url, err := cwmp.listen(*address, *certificate, *key)
	if err != nil {
		return err
	}
	defer listener.Close()
	commands, err := acsOperator().server.Listen(*socket)
	if err != nil {
		return fmt.Errorf("control socket: %w", err)
	}
	defer commands.Close()
	server, err := acs.New(config)
	if err != nil {
		return err
	}
	setGCPercent(300) // A boot storm multiplies the heap within a second.
	fmt.Fprintln(stdout, url)
	fmt.Fprintf(stderr, "Point acs.url there. Control socket: %s\n", commands.Addr())
	err = errors.Join(server.Serve(ctx, listener, commands), server.Close())
	totals := server.Totals()
	fmt.Fprintf(stderr, "Informs: %d. Refused: %d. Writes to a box's row: %d.\n", totals.Informs, totals.Refused, totals.RowWrites)
	return err
}
