// Package soap reads and writes CWMP envelopes, for both the CPE and the ACS.
// It sends what the schemas allow and accepts what real servers send.
package soap

import (
	"reflect"
	"strings"
)

// Message is the body of an envelope: a pointer to one of this package's RPC
// structs, a *Fault or an *Unknown.
type Message interface {
	// Method is the name of the message's element, such as "InformResponse".
	Method() string
	describe(c *codec)
}

// Unknown is a message that this package has no struct for. Its arguments are dropped.
type Unknown struct {
	Name string
}

// Method implements Message.
func (m *Unknown) Method() string { return m.Name }

func (*Unknown) describe(*codec) {}

// IsRequest reports whether m is neither a response nor a fault.
func IsRequest(m Message) bool {
	_, isFault := m.(*Fault)
	return m != nil && !isFault && !strings.HasSuffix(m.Method(), "Response")
}

// New returns an empty request or response of the given name, or an *Unknown.
func New(method string) Message {
	for _, m := range [...]Message{
		(*Inform)(nil), (*InformResponse)(nil),
		(*GetRPCMethods)(nil), (*GetRPCMethodsResponse)(nil),
		(*Reboot)(nil), (*RebootResponse)(nil),
		(*FactoryReset)(nil), (*FactoryResetResponse)(nil),
		(*ScheduleInform)(nil), (*ScheduleInformResponse)(nil),
		(*GetParameterValues)(nil), (*GetParameterValuesResponse)(nil),
		(*SetParameterValues)(nil), (*SetParameterValuesResponse)(nil),
		(*GetParameterNames)(nil), (*GetParameterNamesResponse)(nil),
		(*GetParameterAttributes)(nil), (*GetParameterAttributesResponse)(nil),
		(*SetParameterAttributes)(nil), (*SetParameterAttributesResponse)(nil),
		(*AddObject)(nil), (*AddObjectResponse)(nil),
		(*DeleteObject)(nil), (*DeleteObjectResponse)(nil),
		(*Download)(nil), (*DownloadResponse)(nil),
		(*ScheduleDownload)(nil), (*ScheduleDownloadResponse)(nil),
		(*Upload)(nil), (*UploadResponse)(nil),
		(*CancelTransfer)(nil), (*CancelTransferResponse)(nil),
		(*GetAllQueuedTransfers)(nil), (*GetAllQueuedTransfersResponse)(nil),
		(*TransferComplete)(nil), (*TransferCompleteResponse)(nil),
		(*AutonomousTransferComplete)(nil), (*AutonomousTransferCompleteResponse)(nil),
		(*ChangeDUState)(nil), (*ChangeDUStateResponse)(nil),
		(*DUStateChangeComplete)(nil), (*DUStateChangeCompleteResponse)(nil),
	} {
		if m.Method() == method {
			return reflect.New(reflect.TypeOf(m).Elem()).Interface().(Message)
		}
	}
	return &Unknown{Name: method}
}
