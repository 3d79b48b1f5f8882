package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/lab/relay"
)

const relayHelp = `Usage: stblab relay --brokers URL,URL... [flags]

Answers GET /boxes/<OUI>-<serial> with a box's latest MQTT status and its age,
and GET /stats with counts. It follows the boxes that it is asked about most, so
that those cost the brokers nothing per request. Spell the brokers as the boxes'
status.brokers does. Anyone who can reach --listen can read every box's status.

Example: stblab relay --brokers mqtt://a.example.net,mqtt://b.example.net`

func runRelay(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	config := relay.Config{
		Dialer:   mqtt.Dialer{Dial: new(net.Dialer).DialContext, ClientID: "stblab-relay-" + rand.Text(), KeepAlive: 10 * time.Second},
		Replicas: 1000,
		HalfLife: time.Minute,
		Log:      slog.New(slog.NewTextHandler(stderr, nil)),
	}
	flags := newFlags(relayHelp, stdout)
	flags.Func("brokers", "the fleet's brokers are at `URLS`, mqtt:// or mqtts://, with commas between (required)", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			var broker mqtt.Broker
			if err := broker.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
				return err
			}
			config.Brokers = append(config.Brokers, broker)
		}
		return nil
	})
	listen := flags.String("listen", "127.0.0.1:8090", "serve HTTP on `ADDRESS`")
	flags.Var(number(&config.Replicas), "replicas", "follow at most `N` boxes; 0 for none")
	flags.Var(duration(&config.HalfLife), "half-life", "a request counts half after `D`")
	flags.StringVar(&config.Dialer.Username, "username", "", "log in to the brokers as `NAME`")
	passwordFile := flags.String("password-file", "", "with the password in `FILE`")
	caFile := flags.String("ca-file", "", "trust the PEM certificates in `FILE` instead of the system's")
	if err := parseFlags(flags, args, "brokers"); err != nil {
		return err
	}
	if err := readBrokerAccess(&config.Dialer, *passwordFile, *caFile); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	r, err := relay.New(config)
	if err != nil {
		return usageError{err}
	}
	defer r.Close()

	server := &http.Server{Handler: r.Handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(stdout, "Relay at http://%s/boxes/<OUI>-<serial>\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func readBrokerAccess(dialer *mqtt.Dialer, passwordFile, caFile string) error {
	if passwordFile != "" {
		text, err := os.ReadFile(passwordFile)
		if err != nil {
			return fmt.Errorf("--password-file: %w", err)
		}
		dialer.Password = strings.TrimRight(string(text), "\r\n")
	}
	ca, err := trust.ReadFile("--ca-file", caFile)
	if err != nil {
		return err
	}
	policy, err := trust.New(trust.Options{CA: ca})
	if err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}
	dialer.TLS = policy.Config
	return nil
}
