package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/lab/report"
)

const uspHelp = `Usage: stblab usp [flags]

Runs a USP controller for the bench until it is interrupted. It prints where boxes
reach it, then each connection and notification. It takes any box without a login.

From a second terminal, run 'stblab usp COMMAND'. BOX is an endpoint ID or a serial.

%s
A bare number for a duration is seconds.`

func runUSP(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return uspOperator().run(ctx, args[0], args[1:], stdout, stderr)
	}
	var config controller.Config
	flags := newFlags(fmt.Sprintf(uspHelp, uspOperator().listVerbs()), stdout)
	flags.StringVar(&config.ID, "id", controller.DefaultID, "the controller's endpoint `ID`")
	address := flags.String("listen", "127.0.0.1:7549", "take WebSockets on `HOST:PORT`; port 0 picks a free one; with --broker, only if given")
	socket := flags.String("control", "", "put the control socket at `PATH` (default in a private temporary folder)")
	quiet := flags.Bool("quiet", false, "do not print each connection and notification")
	certificate := flags.String("tls-cert", "", "serve wss with the PEM certificate in `FILE`")
	key := flags.String("tls-key", "", "the PEM key for --tls-cert is in `FILE`")
	flags.Var(number(&config.Capacity), "capacity", "admit `N` WebSockets a second and refuse the rest with 503 (default no limit)")
	broker := declareBroker(flags)
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	listens := !flags.Changed("broker") || flags.Changed("listen")
	switch {
	case config.Capacity < 0:
		return usagef("--capacity must not be negative")
	case !listens && (config.Capacity > 0 || *certificate != "" || *key != ""):
		return usagef("--capacity, --tls-cert and --tls-key are for WebSockets, which beside --broker need --listen")
	}
	if err := broker.complete(flags); err != nil {
		return err
	}
	// The addresses come first, though a box at a broker may be heard at once.
	var printing sync.Mutex
	printing.Lock()
	announced := sync.OnceFunc(printing.Unlock)
	defer announced()
	config.Observe = func(arrival controller.Arrival) {
		if *quiet && arrival.Err == nil {
			return
		}
		if line := describeArrival(arrival); line != "" {
			printing.Lock()
			defer printing.Unlock()
			fmt.Fprintf(stdout, "%s  %s\n", arrival.Time.Format(time.TimeOnly+".000"), report.Printable(line))
		}
	}
	server := controller.New(config)
	commands, err := uspOperator().server.Listen(*socket)
	if err != nil {
		return fmt.Errorf("control socket: %w", err)
	}
	defer commands.Close()
	var listener net.Listener
	if listens {
		var url string
		// Keep-alive finds the connections of boxes that have lost their power.
		webSocket := boxService{scheme: "ws", path: "/usp", keepAlive: time.Minute}
		if listener, url, err = webSocket.listen(*address, *certificate, *key); err != nil {
			return err
		}
		defer listener.Close()
		fmt.Fprintln(stdout, url)
	}
	if flags.Changed("broker") {
		if err := server.Attach(ctx, new(net.Dialer).DialContext, broker.server); err != nil {
			return err
		}
		fmt.Fprintln(stdout, broker.server.Broker, broker.server.Topic)
	}
	fmt.Fprintf(stderr, "List %s there in usp.controllers. Control socket: %s\n", server.ID(), commands.Addr())
	announced()
	err = server.Serve(ctx, listener, commands)
	totals := server.Totals()
	fmt.Fprintf(stderr, "Connects: %d. Refused: %d. Notifications: %d.\n", totals.Connects, totals.Refused, totals.Notifications)
	return err
}

// brokerFlags say how the controller reaches a broker.
type brokerFlags struct {
	server          mtp.Server
	login           digest.Credentials
	address, caFile string
}

func declareBroker(flags *pflag.FlagSet) *brokerFlags {
	b := new(brokerFlags)
	flags.StringVar(&b.address, "broker", "", "hear boxes at the MQTT 5 broker with this mqtt:// or mqtts:// `URL`")
	flags.StringVar(&b.server.Topic, "topic", controller.DefaultTopic, "the controller's `TOPIC` at the broker")
	declareLogin(flags, &b.login, "log in to the broker as `NAME`")
	flags.StringVar(&b.caFile, "ca-file", "", "for the broker, trust the PEM certificates in `FILE` instead of the system's")
	return b
}

// complete checks the parsed flags, and puts them into b.server.
func (b *brokerFlags) complete(flags *pflag.FlagSet) error {
	if !flags.Changed("broker") {
		for _, name := range []string{"topic", "username", "password", "ca-file"} {
			if flags.Changed(name) {
				return usagef("--%s needs --broker", name)
			}
		}
		return nil
	}
	if err := b.server.Broker.UnmarshalText([]byte(b.address)); err != nil {
		return usagef("--broker: %w", err)
	}
	if err := mtp.CheckTopic(b.server.Topic); err != nil {
		return usagef("--topic: %w", err)
	}
	completeLogin(&b.login)
	b.server.Username = b.login.Username
	b.server.Password = b.login.Password
	ca, err := trust.ReadFile("--ca-file", b.caFile)
	if err != nil {
		return err
	}
	b.server.Trust, err = trust.New(trust.Options{CA: ca})
	return err
}
