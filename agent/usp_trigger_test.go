package agent_test

import (
	"testing"
	"time"
)

func TestACommandThatWritesWaitsForTheSession(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		silent, err := r.network.Listen(t.Context(), "tcp", "192.0.2.2:80")
		r.must(err)
		defer silent.Close()
		r.config.ACS.URL = "http://192.0.2.2/"
		r.config.ACS.Timeout = time.Hour
		c := r.addOnlyController()
		r.start()
		session, err := silent.Accept()
		r.must(err)
		defer session.Close()
		c.NextConnect(t)

		began := time.Now()
		c.Operate(t, "Device.Services.STBService.1.ServiceMonitoring.ForceSample()", "")
		within(t, "the command", time.Since(began), 20*time.Second, 21*time.Second)
	})
}
