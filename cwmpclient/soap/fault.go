package soap

import (
	"fmt"

	"github.com/beevik/etree"
)

// FaultCode is a CWMP fault code (TR-069 A.5).
type FaultCode uint32

// The faults of an ACS.
const (
	ACSMethodNotSupported FaultCode = 8000 + iota
	ACSRequestDenied
	ACSInternalError
	ACSInvalidArguments
	ACSResourcesExceeded
	ACSRetryRequest
	ACSVersionIncompatible
)

// The faults of a CPE.
const (
	MethodNotSupported        FaultCode = 9000
	RequestDenied             FaultCode = 9001
	InternalError             FaultCode = 9002
	InvalidArguments          FaultCode = 9003
	ResourcesExceeded         FaultCode = 9004
	InvalidParameterName      FaultCode = 9005
	InvalidParameterType      FaultCode = 9006
	InvalidParameterValue     FaultCode = 9007
	NonWritableParameter      FaultCode = 9008
	NotificationRejected      FaultCode = 9009
	DownloadFailure           FaultCode = 9010
	UploadFailure             FaultCode = 9011
	TransferAuthentication    FaultCode = 9012
	UnsupportedProtocol       FaultCode = 9013
	MulticastJoinFailure      FaultCode = 9014
	FileServerUnreachable     FaultCode = 9015
	FileNotAccessible         FaultCode = 9016
	DownloadIncomplete        FaultCode = 9017
	FileCorrupted             FaultCode = 9018
	FileAuthenticationFailure FaultCode = 9019
	TimeWindowsMissed         FaultCode = 9020
	CancelNotPermitted        FaultCode = 9021
	InvalidUUID               FaultCode = 9022
	UnknownEnvironment        FaultCode = 9023
	DisabledEnvironment       FaultCode = 9024
	EnvironmentMismatch       FaultCode = 9025
	DuplicateUnit             FaultCode = 9026
	SystemResourcesExceeded   FaultCode = 9027
	UnknownUnit               FaultCode = 9028
	InvalidUnitState          FaultCode = 9029
	DowngradeNotPermitted     FaultCode = 9030
	VersionNotSpecified       FaultCode = 9031
	VersionExists             FaultCode = 9032
)

// maxFaultString is the schema's limit in TransferComplete. Other faults keep
// to it too, since their text may quote the peer.
const maxFaultString = 256

// Fault is the answer to a request that failed.
type Fault struct {
	Code       FaultCode
	String     string
	Parameters []ParameterFault // only for SetParameterValues
}

// ParameterFault is one SetParameterValuesFault.
type ParameterFault struct {
	Name   string
	Code   FaultCode
	String string
}

// Faultf makes a fault with a formatted text.
func Faultf(code FaultCode, format string, args ...any) *Fault {
	return &Fault{Code: code, String: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string {
	return fmt.Sprintf("fault %d: %s", f.Code, clip(f.String, maxFaultString))
}

// Method implements Message.
func (*Fault) Method() string { return "Fault" }

func (f *Fault) describe(c *codec) {
	c.fault(&f.Code, &f.String)
	parameters := &f.Parameters
	if c.writing {
		parameters = new(limitFaults(f.Parameters))
	}
	repeated(c, "SetParameterValuesFault", parameters, func(p *ParameterFault, c *codec) {
		c.text("ParameterName", &p.Name, unlimited, optional)
		c.fault(&p.Code, &p.String)
	})
}

// limitFaults drops the faults past about 2 MB of text. They echo names from a
// request, which escaping can make several times larger.
func limitFaults(faults []ParameterFault) []ParameterFault {
	budget := 2 << 20
	for i, fault := range faults {
		budget -= escapedSize(fault.Name) + escapedSize(clip(fault.String, maxFaultString))
		if budget < 0 {
			return faults[:i]
		}
	}
	return faults
}

// escapedSize is an upper bound on the size of text in XML.
func escapedSize(text string) int {
	size := len(text)
	for _, r := range text {
		if r < ' ' || r > '~' || r == '<' || r == '>' || r == '&' {
			size += len("&#65533;")
		}
	}
	return size
}

// wrap adds the SOAP fault to body and returns the parent of the CWMP fault (TR-069 3.5).
func (f *Fault) wrap(body *etree.Element) *etree.Element {
	faultcode := "Server"
	switch f.Code {
	case ACSInvalidArguments, InvalidArguments, InvalidParameterName, InvalidParameterType,
		InvalidParameterValue, NonWritableParameter, TimeWindowsMissed, CancelNotPermitted:
		faultcode = "Client"
	}
	fault := body.CreateElement("soapenv:Fault")
	fault.CreateElement("faultcode").SetText(faultcode)
	fault.CreateElement("faultstring").SetText("CWMP fault")
	return fault.CreateElement("detail")
}

func (c *codec) fault(code *FaultCode, text *string) {
	c.unsigned("FaultCode", (*uint32)(code), required)
	if c.writing {
		c.write("FaultString", clip(*text, maxFaultString))
		return
	}
	c.text("FaultString", text, unlimited, optional)
}

// clip keeps the first characters of text.
func clip(text string, characters int) string {
	for offset := range text {
		if characters == 0 {
			return text[:offset]
		}
		characters--
	}
	return text
}
