package agent_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

// A program embeds the agent and adds a fan, which an ACS then sets and reads.
func Example() {
	setMode := &datamodel.Writer{Apply: func(_ context.Context, changes []datamodel.Change) error {
		fmt.Println("the fan's mode is now", changes[0].Value)
		return nil
	}}
	readSpeed := func() (uint32, error) { return 1200, nil }
	fan := func(device *datamodel.Object) {
		device.Object("X_00AB12_Fan", func(o *datamodel.Object) {
			// The agent checks, stores and applies a setting.
			o.Setting("Mode", datamodel.Spec{Enum: []string{"Auto", "Quiet"}}, "Auto", setMode)
			// A group is read only when a request needs it.
			datamodel.Group(o, readSpeed, func(rpm uint32) { o.Uint("Speed", rpm) })
		})
	}

	acs := new(acstest.ACS)
	acs.Queue(
		&soap.SetParameterValues{ParameterList: []soap.ParameterValue{{Name: "Device.X_00AB12_Fan.Mode", Value: "Quiet"}}},
		&soap.GetParameterValues{ParameterNames: []string{"Device.X_00AB12_Fan."}},
	)
	server := httptest.NewServer(acs)
	defer server.Close()

	config := agent.DefaultConfig()
	config.ACS.URL = server.URL
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", "00AB12", "Box"
	config.Jitter.BootMax = 0

	// A real box takes its Box from platform/linux and its Store from state.Open.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	box, err := agent.New(ctx, &config, agent.Deps{
		Box: sim.New("SN1"), Store: state.InMemory(), Parts: []datamodel.Part{fan},
		OnSession: func(agent.SessionReport) { stop() },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	box.Run(ctx)

	for _, p := range acs.Sessions()[0].Replies[1].(*soap.GetParameterValuesResponse).ParameterList {
		fmt.Println(p.Name, "=", p.Value)
	}
	// Output:
	// the fan's mode is now Quiet
	// Device.X_00AB12_Fan.Mode = Quiet
	// Device.X_00AB12_Fan.Speed = 1200
}
