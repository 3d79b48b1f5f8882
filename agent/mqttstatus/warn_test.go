package mqttstatus

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/mqtt"
)

func TestPasswordInClearTextIsWarnedOf(t *testing.T) {
	secure := mqtt.Broker{Host: "secure.example", Port: 8883, TLS: true}
	plain := mqtt.Broker{Host: "plain.example", Port: 1883}
	warnings := func(password string, brokers ...mqtt.Broker) string {
		var log strings.Builder
		config := Config{Password: password, Brokers: brokers}
		config.Warn(t.Context(), nil, slog.New(slog.NewTextHandler(&log, nil)))
		return log.String()
	}
	got := warnings("hunter2", secure, plain)
	if !strings.Contains(got, plain.String()) || strings.Contains(got, secure.Host) || strings.Contains(got, "hunter2") {
		t.Errorf("mixed brokers: %q", got)
	}
	if got := warnings("hunter2", secure) + warnings("", plain); got != "" {
		t.Errorf("needless warning: %q", got)
	}
}
