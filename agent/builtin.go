package agent

import (
	"context"

	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/agent/telemetry"
)

func builtInFeatures(config *Config) []feature.Constructor {
	newTelemetry := func(host *feature.Host) (Feature, error) {
		service, err := telemetry.New(&config.Status, telemetry.Deps{
			Model: host.Model, Root: host.Root, Store: host.Store, Box: host.Box, Log: host.Log,
			OUI: host.OUI, ProductClass: host.ProductClass, Serial: func() string { return host.Serial },
			Client: host.HTTP, Dial: host.Dial, Jitter: host.Jitter, Seed: host.Seed,
		})
		return telemetryFeature{service}, err
	}
	return []feature.Constructor{newDiagnostics, newTelemetry}
}

func newDiagnostics(host *feature.Host) (Feature, error) {
	return diagnosticsFeature{diagnostics.New(diagnostics.Deps{
		Root: host.Root, Guard: host.HTTP.Guard, TLS: host.TLS, Names: host.Resolver.LookupAddr,
		Files: host.Files, Clock: host.Box, Log: host.Log, Completed: host.DiagnosticsComplete,
		Interface: func(_ context.Context, reference string) (string, bool) {
			if host.System == nil {
				return "", false
			}
			return tr181.InterfaceName(host.System, reference)
		},
	})}, nil
}

type diagnosticsFeature struct{ *diagnostics.Service }

func (d diagnosticsFeature) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		d.StartRequested(ctx)
	case feature.FactoryReset:
		d.Reset()
	}
}

type telemetryFeature struct{ *telemetry.Service }

func (t telemetryFeature) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		t.Sync(ctx)
	case feature.ClockOrNetworkChanged:
		t.Recheck()
	case feature.ValuesPublished:
		t.Published()
	case feature.Standby:
		<-t.GoingOffline(telemetry.Standby)
	case feature.Reboot:
		<-t.GoingOffline(telemetry.Reboot)
	case feature.Online:
		t.BackOnline()
	}
}
