// Package mqtt holds the MQTT 5 connection that USP and the status feature share.
// It is also what a box and a relay must agree on: where a box's status topics
// live, what they are called, and which of two copies is newer.
package mqtt

import (
	"net/url"
	"strings"
	"time"
)

// Online is the topic, beside a box's groups, that holds "true" or "false".
const Online = "online"

// BoxID spells OUI-serial so that it is one topic level, whatever it holds.
func BoxID(ouiAndSerial string) string {
	return strings.ReplaceAll(url.QueryEscape(ouiAndSerial), "+", "%20")
}

const topicRoot = "stb/"

func topic(box, group string) string { return topicRoot + box + "/" + group }

// Stamp orders a box's messages without a wall clock.
type Stamp struct {
	Boot uint32
	Seq  uint64
}

// Before reports whether s is older than other.
func (s Stamp) Before(other Stamp) bool {
	return s.Boot < other.Boot || s.Boot == other.Boot && s.Seq < other.Seq
}

// Message is the retained copy of one topic.
type Message struct {
	Box, Group string
	// Payload is empty to withdraw the copy.
	Payload []byte
	Stamp   Stamp
	// Reason is why the box is offline.
	Reason string
	// Age is how long the broker had held a message that was received.
	Age time.Duration
}
