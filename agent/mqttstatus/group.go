package mqttstatus

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/mqtt"
)

const (
	// maxGroupBytes leaves room in a packet for JSON's escapes.
	maxGroupBytes = 48 << 10
	maxPayload    = mqtt.MaxPacket - 4<<10

	// connectionRequestURLPath is never published, since the URL's random path
	// is what keeps strangers from the connection request port.
	connectionRequestURLPath = datamodel.RootPath + "ManagementServer.ConnectionRequestURL"
)

// group is one topic.
type group struct {
	name       string
	references []sample.Reference
	// values is the last reading as a JSON object, nil before the first.
	values    []byte
	truncated bool
	// sent is set while the linked broker has values.
	sent bool
}

func newGroup(name string, paths []string) *group {
	g := &group{name: name, references: []sample.Reference{{Path: connectionRequestURLPath, Exclude: true}}}
	for _, path := range paths {
		g.references = append(g.references, sample.Reference{Path: path})
	}
	return g
}

// read keeps the last reading of a group whose sources do not answer within limit.
func (p *publisher) read(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	type reading struct {
		group *group
		found sample.Sample
	}
	readings := make(chan reading, len(p.groups))
	for _, g := range p.groups {
		go func() {
			if found := sample.Collect(ctx, p.Model, g.references, maxGroupBytes); ctx.Err() == nil {
				readings <- reading{g, found}
			}
		}()
	}
	for range p.groups {
		select {
		case r := <-readings:
			r.group.update(r.found)
		case <-ctx.Done():
			return
		}
	}
}

func (g *group) update(found sample.Sample) {
	values := sample.AppendFlat(nil, found.Values)
	for len(values) > maxPayload {
		found.Values = found.Values[:len(found.Values)/2]
		found.Truncated = true
		values = sample.AppendFlat(nil, found.Values)
	}
	if !slices.Equal(values, g.values) || found.Truncated != g.truncated {
		g.values = values
		g.truncated = found.Truncated
		g.sent = false
	}
}

func (p *publisher) groupMessage(g *group, reason Reason) mqtt.Message {
	m := mqtt.Message{Box: p.id, Group: g.name, Stamp: p.stamp(), Reason: string(reason)}
	out := fmt.Appendf(nil, `{"boot":%d,"seq":%d`, m.Stamp.Boot, m.Stamp.Seq)
	if p.Box.ClockTrusted() {
		out = fmt.Appendf(out, `,"time":"%s"`, datetime.Format(p.Box.Now()))
	}
	if reason != "" {
		quoted, _ := json.Marshal(reason) // Any string can be encoded.
		out = fmt.Appendf(out, `,"reason":%s`, quoted)
	}
	if g.truncated {
		out = append(out, `,"truncated":true`...)
	}
	m.Payload = fmt.Appendf(out, `,"values":%s}`, g.values)
	return m
}

// onlineMessage says "true" if there is no reason to be offline.
func (p *publisher) onlineMessage(reason Reason) mqtt.Message {
	payload := "true"
	if reason != "" {
		payload = "false"
	}
	return mqtt.Message{Box: p.id, Group: mqtt.Online, Payload: []byte(payload), Stamp: p.stamp(), Reason: string(reason)}
}
