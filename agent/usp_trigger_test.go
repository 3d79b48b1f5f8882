package agent_test

import (
	"testing"
	"time"
)

func TestACommandThatWritesWaitsForTheSession(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		c := r.startWithSilentACS(time.Minute)
		began := time.Now()
		c.Operate(t, "Device.Services.STBService.1.ServiceMonitoring.ForceSample()", "")
		within(t, "the command", time.Since(began), 50*time.Second, time.Minute)
	})
}
