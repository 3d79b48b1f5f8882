package soap

import (
	"strings"
	"time"

	"github.com/beevik/etree"
)

// OperationType is the xsi:type of an Operation, without its prefix.
type OperationType string

// The types (TR-069 Table 70).
const (
	InstallOperation   OperationType = "InstallOpStruct"
	UpdateOperation    OperationType = "UpdateOpStruct"
	UninstallOperation OperationType = "UninstallOpStruct"
)

// ChangeDUState installs, updates and uninstalls deployment units (TR-069 A.4.1.10).
type ChangeDUState struct {
	Operations []Operation
	CommandKey string
}

// Method implements Message.
func (*ChangeDUState) Method() string { return "ChangeDUState" }

func (m *ChangeDUState) describe(c *codec) {
	if c.writing {
		// The members differ in their children, so they cannot share one element as those of other lists do.
		for _, operation := range m.Operations {
			element := c.child("Operations", required)
			setAttribute(element, "xsi:type", "cwmp:"+string(operation.Type))
			c.enter(element, func() { operation.describe(c) })
		}
	} else {
		m.readOperations(c)
	}
	c.key("CommandKey", &m.CommandKey)
}

// readOperations takes the schema's form, in which each Operations element has a
// type, and also one Operations element that is an array of them.
func (m *ChangeDUState) readOperations(c *codec) {
	for _, element := range c.element.SelectElements("Operations") {
		members := []*etree.Element{element}
		if operationTypeOf(element) == "" {
			members = element.ChildElements()
		}
		for _, member := range members {
			operation := Operation{Type: operationTypeOf(member)}
			c.enter(member, func() { operation.describe(c) })
			m.Operations = append(m.Operations, operation)
		}
	}
	if len(m.Operations) == 0 {
		c.reject("Operations", "is missing")
	}
}

// operationTypeOf reads the type from xsi:type or else the element's name. It is empty if neither is one.
func operationTypeOf(element *etree.Element) OperationType {
	declared := element.SelectAttrValue("type", "")
	for _, name := range []string{declared[strings.IndexByte(declared, ':')+1:], element.Tag} {
		switch found := OperationType(strings.TrimSpace(name)); found {
		case InstallOperation, UpdateOperation, UninstallOperation:
			return found
		}
	}
	return ""
}

// ChangeDUStateResponse answers ChangeDUState.
type ChangeDUStateResponse struct{}

// Method implements Message.
func (*ChangeDUStateResponse) Method() string { return "ChangeDUStateResponse" }

func (*ChangeDUStateResponse) describe(*codec) {}

// Operation is one OperationStruct. Each type has some of the fields (TR-069 Tables 71 to 73).
type Operation struct {
	Type                    OperationType
	UUID, Version           string
	URL, Username, Password string
	ExecutionEnvRef         string
}

// describe leaves a missing or malformed argument to the operation's own fault.
func (o *Operation) describe(c *codec) {
	argument := func(name string, value *string, limit int) {
		if *value != "" || !c.writing { // The schema has no empty UUID.
			c.text(name, value, limit, optional)
		}
	}
	switch o.Type {
	case InstallOperation:
		c.text("URL", &o.URL, maxURL, optional)
		argument("UUID", &o.UUID, maxName)
		argument("Username", &o.Username, maxName)
		argument("Password", &o.Password, maxName)
		argument("ExecutionEnvRef", &o.ExecutionEnvRef, maxName)
	case UpdateOperation:
		argument("UUID", &o.UUID, maxName)
		argument("Version", &o.Version, maxName)
		argument("URL", &o.URL, maxURL)
		argument("Username", &o.Username, maxName)
		argument("Password", &o.Password, maxName)
	case UninstallOperation:
		argument("UUID", &o.UUID, maxName)
		argument("Version", &o.Version, maxName)
		argument("ExecutionEnvRef", &o.ExecutionEnvRef, maxName)
	default:
		c.reject("Operations", "has a member that is no %s, %s or %s", InstallOperation, UpdateOperation, UninstallOperation)
	}
}

// DUStateChangeComplete reports how each operation of a ChangeDUState ended (TR-069 A.4.2.3).
type DUStateChangeComplete struct {
	Results    []OperationResult
	CommandKey string
}

// Method implements Message.
func (*DUStateChangeComplete) Method() string { return "DUStateChangeComplete" }

func (m *DUStateChangeComplete) describe(c *codec) {
	repeated(c, "Results", &m.Results, (*OperationResult).describe)
	c.key("CommandKey", &m.CommandKey)
}

// DUStateChangeCompleteResponse answers DUStateChangeComplete.
type DUStateChangeCompleteResponse struct{}

// Method implements Message.
func (*DUStateChangeCompleteResponse) Method() string { return "DUStateChangeCompleteResponse" }

func (*DUStateChangeCompleteResponse) describe(*codec) {}

// OperationResult is one OpResultStruct.
type OperationResult struct {
	UUID                 string
	DeploymentUnitRef    string
	Version              string
	CurrentState         string // Installed, Uninstalled or Failed
	Resolved             bool
	ExecutionUnitRefList string
	StartTime            time.Time // zero if unknown
	CompleteTime         time.Time
	FaultCode            FaultCode // 0 for success
	FaultString          string
}

func (r *OperationResult) describe(c *codec) {
	c.text("UUID", &r.UUID, maxName, optional)
	c.text("DeploymentUnitRef", &r.DeploymentUnitRef, unlimited, optional)
	c.text("Version", &r.Version, maxName, optional)
	c.text("CurrentState", &r.CurrentState, maxType, required)
	c.boolean("Resolved", &r.Resolved)
	c.text("ExecutionUnitRefList", &r.ExecutionUnitRefList, unlimited, optional)
	c.period(&r.StartTime, &r.CompleteTime)
	c.structure("Fault", func() { c.fault(&r.FaultCode, &r.FaultString) })
}
