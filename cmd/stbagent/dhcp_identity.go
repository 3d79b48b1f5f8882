package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/dhcp"
)

// identityTimeout is short, because the box has no address until the command ends.
const identityTimeout = 10 * time.Second

// printDHCPIdentity prints, in hex, the payload of the option by which the box names
// itself to its gateway (TR-069 F.2.5). It needs no running agent, since DHCP starts first.
func printDHCPIdentity(args []string, out io.Writer) error {
	flags := newFlags()
	forV6 := flags.Bool("v6", false, "")
	wirings := features()
	file, _, err := load(flags, args, wirings)
	if err != nil {
		return err
	}
	deps, err := boxDeps(file, wirings)
	if err != nil {
		return err
	}
	store, err := state.Peek(file.StateDir)
	if err != nil {
		return fmt.Errorf("state_dir: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), identityTimeout)
	defer cancel()
	serial, err := agent.Serial(ctx, &file.Agent, deps.Box, store)
	if err != nil {
		return err
	}

	option := dhcp.VendorIdentifying
	if *forV6 {
		option = dhcp.VendorOptionsV6
	}
	device := &file.Agent.Device
	payload, err := dhcp.DevicePayload(option, dhcp.Identity{OUI: string(device.OUI), SerialNumber: serial.Value, ProductClass: device.ProductClass})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%x\n", payload)
	return err
}
