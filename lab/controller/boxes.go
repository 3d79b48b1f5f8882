package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Box is an agent that the controller has heard.
type Box struct {
	ID string `json:"id"`
	// Address is the box's host and port, or its topic.
	Address string `json:"address"`
	// Online is false once the box has sent a Disconnect record or its connection has ended.
	Online   bool      `json:"online"`
	LastSeen time.Time `json:"last_seen"`
}

type box struct {
	route        route
	lastSeen     time.Time
	disconnected bool
}

func (b *box) isOnline() bool {
	select {
	case <-b.route.closed:
		return false
	default:
		return !b.disconnected
	}
}

// noteSender remembers the way to a box that has sent a record with body.
func (c *Controller) noteSender(id string, body wire.RecordBody, from route) error {
	if len(id) > maxName || len(from.address) > maxName {
		return fmt.Errorf("an endpoint ID or a topic is longer than %d bytes", maxName)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	b, known := c.boxes[id]
	if !known {
		if len(c.boxes) == maxBoxes {
			return errors.New("there is no room for another box")
		}
		b = &box{disconnected: true}
		c.boxes[id] = b
		serial := serialOf(id)
		c.bySerial[serial] = append(c.bySerial[serial], id)
	}
	wasOnline := b.isOnline()
	b.lastSeen = time.Now()
	switch body.(type) {
	case *wire.Disconnect:
		// The box may be back already, on another connection.
		b.disconnected = b.disconnected || b.route.closed == from.closed
		return nil
	case *wire.WebSocketConnect, *wire.MQTTConnect:
		c.totals.Connects++
	}
	b.route = from
	b.disconnected = false
	if !wasOnline {
		close(c.connected)
		c.connected = make(chan struct{})
	}
	return nil
}

// Boxes lists the boxes in the order of their IDs.
func (c *Controller) Boxes() []Box {
	c.mu.Lock()
	boxes := make([]Box, 0, len(c.boxes))
	for id, b := range c.boxes {
		boxes = append(boxes, Box{ID: id, Address: b.route.address, Online: b.isOnline(), LastSeen: b.lastSeen})
	}
	c.mu.Unlock()
	slices.SortFunc(boxes, func(a, b Box) int { return strings.Compare(a.ID, b.ID) })
	return boxes
}

// serialOf returns the serial in an endpoint ID (R-ARC.2a). An ID of another form has none, and is returned whole.
func serialOf(id string) string {
	var parts []string
	switch {
	case strings.HasPrefix(id, "os::"): // OUI-Serial
		parts = strings.SplitN(id, "-", 2)
	case strings.HasPrefix(id, "ops::"): // OUI-ProductClass-Serial
		parts = strings.SplitN(id, "-", 3)
	default:
		return id
	}
	serial, err := url.PathUnescape(parts[len(parts)-1])
	if err != nil {
		return id
	}
	return serial
}

// find returns the ID of the box with a name, or "" if there is none yet. The caller holds the lock.
func (c *Controller) find(name string) (id string, err error) {
	if c.boxes[name] != nil {
		return name, nil
	}
	ids := c.bySerial[name]
	if name == "" {
		ids = slices.Collect(maps.Keys(c.boxes))
	}
	switch len(ids) {
	case 0:
		return "", nil
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%q fits both %s and %s; give the whole endpoint ID", name, ids[0], ids[1])
}

// recipient is a box as it stands at one moment.
type recipient struct {
	route
	id     string
	online bool
	// connected is closed when the next box comes online.
	connected <-chan struct{}
}

func (c *Controller) lookUp(name string) (recipient, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, err := c.find(name)
	if id == "" {
		return recipient{connected: c.connected}, err
	}
	return recipient{c.boxes[id].route, id, c.boxes[id].isOnline(), c.connected}, nil
}

// await returns the box with a name as soon as it is online.
func (c *Controller) await(ctx context.Context, name string) (recipient, error) {
	for {
		found, err := c.lookUp(name)
		if found.online || err != nil {
			return found, err
		}
		select {
		case <-found.connected:
		case <-ctx.Done():
			return found, fmt.Errorf("the box is not connected: %w", context.Cause(ctx))
		}
	}
}
