package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"

	"github.com/stbagent/stbagent/agent/cwmp"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
)

// Deps is everything outside an agent that it touches. Only Box and Store are
// required.
type Deps struct {
	Box   platform.Box
	Store *state.Store
	// System and Media supply the readings. Without one, its objects are absent.
	System platform.System
	Media  platform.Media
	// Files is the box's root folder, for diagnostics; the host's by default.
	Files fs.FS
	// Parts extend the data model.
	Parts []datamodel.Part
	// Features are the optional parts, such as diagnostics.
	Features []feature.Constructor

	// These default to the host's network and processes.
	Dial         platform.DialFunc
	Listen       platform.ListenFunc
	ListenPacket func(ctx context.Context, network, address string) (net.PacketConn, error)
	Resolver     *net.Resolver
	Runner       platform.Runner
	// Lookup finds the addresses of servers. It defaults to Resolver's.
	Lookup platform.LookupFunc
	// Installer is required if hooks.install_firmware is set, and must be a platform.Supervisor
	// if downloads or software_modules is. It has no default, because hook.Detached
	// starts the running program a second time.
	Installer platform.Installer
	// TLS defaults to the policy of acs.ca_file, acs.cert_file, acs.key_file and
	// acs.legacy_tls. Many agents can share one from Config.ACS.LoadTrust.
	TLS func(host string) *tls.Config
	// SignedDownloadTLS serves downloads whose signature the agent checks. It defaults
	// to the TLS given here, or else to that policy with the system's roots added.
	SignedDownloadTLS func(host string) *tls.Config

	// Seed is mixed with the box's identity to draw its delays.
	Seed uint64
	// Log defaults to silence.
	Log *slog.Logger
	// Trace, if set, gets each HTTP message of a session, with secrets hidden.
	Trace func(direction, text string)
	// Logs and Configs are what an ACS may upload, beside the configured files.
	Logs, Configs []transfer.Source
	// Version is the program's, for Status.
	Version string

	// OnSession is called by Run after each session, and OnIdle before it sleeps.
	OnSession func(SessionReport)
	OnIdle    func()
	// OnConnect is called after each attempt to connect for USP, with nil once the Connect record is sent.
	OnConnect func(error)
}

// SessionReport says how one session went.
type SessionReport = cwmp.SessionReport

var errNoInstaller = errors.New("hooks.install_firmware, downloads and software_modules need Deps.Installer: pass hook.Detached{}, " +
	"and have main call hook.Supervise when its first argument is hook.SuperviseCommand")

// noInstaller starts nothing, but reads the result of an installer that earlier firmware started.
type noInstaller struct{ hook.Detached }

func (noInstaller) Start(platform.Command, string) error { return errNoInstaller }

// supervisor is nil unless the Installer is one.
func (d *Deps) supervisor() platform.Supervisor {
	supervisor, _ := d.Installer.(platform.Supervisor)
	return supervisor
}

func (d Deps) withDefaults() Deps {
	if d.Dial == nil {
		d.Dial = new(net.Dialer).DialContext
	}
	if d.Listen == nil {
		d.Listen = new(net.ListenConfig).Listen
	}
	if d.ListenPacket == nil {
		d.ListenPacket = new(net.ListenConfig).ListenPacket
	}
	if d.Resolver == nil {
		d.Resolver = net.DefaultResolver
	}
	if d.Lookup == nil {
		d.Lookup = d.Resolver.LookupNetIP
	}
	if d.Files == nil {
		d.Files = os.DirFS("/")
	}
	if d.Runner == nil {
		d.Runner = hook.Exec{}
	}
	if d.Installer == nil {
		d.Installer = noInstaller{}
	}
	if d.Log == nil {
		d.Log = slog.New(slog.DiscardHandler)
	}
	return d
}

// loadTLS fills in the TLS settings that the caller left out.
func (d *Deps) loadTLS(config *Config) error {
	signedDownloadTLS := d.TLS
	if d.TLS == nil {
		trust, err := config.ACS.LoadTrust(d.Box)
		if err != nil {
			return err
		}
		d.TLS = trust.Config
		signedDownloadTLS = trust.SignedDownloadConfig
	}
	if d.SignedDownloadTLS == nil {
		d.SignedDownloadTLS = signedDownloadTLS
	}
	return nil
}
