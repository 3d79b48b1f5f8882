// Package wire holds the records and messages of USP (TR-369) as plain Go types,
// and turns them into protocol buffers and back. The names follow the Broadband
// Forum's usp-record-1-4.proto and usp-msg-1-4.proto.
package wire

const (
	// Version is the version of USP that a record of ours names.
	Version = "1.4"
	// SupportedVersions is the answer to GetSupportedProtocol.
	SupportedVersions = "1.0,1.1,1.2,1.3,1.4"
)

// Record is what a transport carries from one endpoint to another.
type Record struct {
	Version, ToID, FromID string
	Body                  RecordBody
}

// RecordBody is a *Msg, which travels without a session context, or a pointer to
// WebSocketConnect, MQTTConnect, STOMPConnect, UDSConnect, Disconnect or SessionContext.
type RecordBody interface {
	recordField() number
	fields(*coder)
}

// WebSocketConnect is an agent's first record on a WebSocket.
type WebSocketConnect struct{}

// MQTTConnect is an agent's first record after it has connected to a broker.
type MQTTConnect struct {
	Version         MQTTVersion
	SubscribedTopic string
}

// MQTTVersion is the version of MQTT that an agent speaks to its broker.
type MQTTVersion uint8

// The versions of MQTT.
const (
	MQTT311 MQTTVersion = iota
	MQTT5
)

// Disconnect says why the sender is about to close the connection.
type Disconnect struct {
	Reason string
	Code   Code
}

// SessionContext is a record of an end-to-end session. Its content is not read.
type SessionContext struct{}

// STOMPConnect is an agent's first record over STOMP. Its content is not read.
type STOMPConnect struct{}

// UDSConnect is an agent's first record on a Unix socket.
type UDSConnect struct{}
