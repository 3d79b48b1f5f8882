package e2e

import (
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

// The box is killed as soon as it has answered, and comes back as the released agent.
func TestUSPWritesToVendorParametersOutlastAKillAndARollback(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	c := usptest.Start(t, (&net.ListenConfig{}).Listen, "127.0.0.1:0")
	withUSP := fmt.Sprintf("usp: {controllers: [{id: %q, websocket: %q}]}", usptest.ID, c.URL)
	b := newBox(t, url, panelVendor, withUSP)
	writeFile(t, b.path("apply"), applyScript)
	b.start()
	c.NextConnect(t)
	acs.Next(t)

	add := &wire.Add{}
	for _, text := range []string{"one", "two", "three"} {
		add.Objects = append(add.Objects, wire.ObjectSettings{Path: slots, Settings: []wire.Setting{{Param: "Text", Value: text}}})
	}
	usptest.Do[*wire.AddResp](t, c, add)
	c.Subscribe(t, "slots", "ObjectCreation", slots, "Persistent=true")
	c.Set(t, "Device.X_00AB12_Panel.Level=7", slots+`[Text=="three"].Text=last`)
	c.Delete(t, slots+`[Text=="two"].`)
	b.kill()
	level, err := os.ReadFile(b.path("apply.done"))
	must(t, err)
	expectEqual(t, "what the hook got", string(level), "7")

	want := map[string]string{slots + "1.Text": "one", slots + "3.Text": "last"}
	b.configure(url, panelVendor)
	b.command = []string{releasedProgram(t, "stbagent")}
	acs.Queue(getValues(slots), setValues(slots+"1.Text", "first"))
	b.reboot()
	expectEqual(t, "rows after the rollback", valuesIn(acs.Next(t).Replies[0]), want)
	b.stop()

	want[slots+"1.Text"] = "first"
	b.configure(url, panelVendor, withUSP)
	b.command = []string{program(t, "stbagent")}
	b.reboot()
	c.NextConnect(t)
	expectEqual(t, "rows after the upgrade", c.Get(t, slots), want)
	const subscription = "Device.LocalAgent.Subscription.1.ID"
	expectEqual(t, "the subscription", c.Get(t, subscription), map[string]string{subscription: "slots"})
}
