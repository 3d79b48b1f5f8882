package datamodel

import "strings"

// Caller is who makes a request. Callers are compared with ==.
type Caller interface {
	// Permit returns nil if the caller may do action on path, and otherwise why not.
	Permit(action Action, path string) *Error
}

// Action is what a Caller asks for.
type Action uint8

// The actions. Write covers values, rows and attributes.
const (
	Read Action = iota
	Write
	Execute
)

// Role is a Caller whose rules are built in.
type Role uint8

// The roles.
const (
	// Agent is the agent itself.
	Agent Role = iota
	// ACS is the operator's CWMP server.
	ACS
	// Owner is software on the box that runs as root or as the agent's user.
	Owner
	// ControlGroup is any other software that can open the control socket.
	ControlGroup
)

// String names the role in the log.
func (r Role) String() string { return [...]string{"agent", "acs", "owner", "control_group"}[r] }

// AgentLogName follows the vendor's prefix in the name of the object that holds the agent's log.
const AgentLogName = "AgentLog"

// IsAgentLog reports whether a path lies in that object.
func IsAgentLog(path string) bool {
	object, _, _ := strings.Cut(strings.TrimPrefix(path, RootPath), ".")
	return strings.HasSuffix(object, "_"+AgentLogName)
}

// Permit keeps the control group from commands, and from the objects that say
// how the box reports to its operator. Who could write a bulk data profile could
// have its password, and any parameter, sent to a collector of their own. The
// group may read those objects, but not where a server is or who logs in,
// nor the settings of XMPP and USP or the agent's log, which name the servers.
func (r Role) Permit(action Action, path string) *Error {
	if r != ControlGroup {
		return nil
	}
	isOperators := Path(RootPath+"ManagementServer.").Selects(path) || Path(RootPath+"BulkData.").Selects(path)
	isAccess := strings.HasSuffix(path, "URL") || strings.HasSuffix(path, "Username") || strings.HasSuffix(path, "Password")
	isXMPP := Path(RootPath+"XMPP.").Selects(path) || isOperators && strings.Contains(path, "JabberID")
	isUSP := Path(RootPath+"LocalAgent.").Selects(path) || Path(RootPath+"CWMPManagementServer.").Selects(path)
	if action == Execute || IsAgentLog(path) || isXMPP || isUSP || isOperators && (action == Write || isAccess) {
		return &Error{Path: path, Reason: Denied, Detail: "only the agent's own user may do this"}
	}
	return nil
}

// isSubscriber reports whether access lists apply to the caller (TR-069 A.3.2.4).
func isSubscriber(caller Caller) bool { return caller == Owner || caller == ControlGroup }

// Permit returns nil if the model's caller may do action on path, and otherwise why not.
func (m *Model) Permit(action Action, path string) *Error { return m.caller.Permit(action, path) }

// permit returns the refusal of the first path that the caller may not act on.
func (m *Model) permit(action Action, paths ...string) error {
	for _, path := range paths {
		if refusal := m.caller.Permit(action, path); refusal != nil {
			return refusal
		}
	}
	return nil
}
