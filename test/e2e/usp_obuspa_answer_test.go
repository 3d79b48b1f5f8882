//go:build interop && !omit_usp && !omit_simulator && !omit_bulkdata

package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// statements is an answer or a notification as lines that two agents can agree on.
// It leaves out the texts of errors, and the names that only one of the agents has.
type statements struct {
	// common has the objects, parameters, commands and events of both agents, with {i} for rows.
	common map[string]bool
	lines  []string
}

func (s *statements) say(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func (s *statements) isCommon(path string) bool { return s.common[datamodel.Path(path).Generic()] }

// ownValues are the parameters whose values say which program runs, where and when.
func ownValues() []string {
	return []string{"UpTime", "SoftwareVersion", "HardwareVersion", "ModelName", "CreationDate", "SupportedProtocols", "Port"}
}

func (s *statements) values(label, object string, params wire.Params) {
	for _, p := range params {
		switch {
		case !s.isCommon(object + p.Name):
		case slices.Contains(ownValues(), p.Name):
			s.say("%s%s%s", label, object, p.Name)
		default:
			s.say("%s%s%s=%s", label, object, p.Name, p.Value)
		}
	}
}

func (s *statements) pathErrors(object string, errs []wire.PathError) {
	for _, err := range errs {
		s.say("%d for %s%s", err.Code, object, err.Path)
	}
}

// outcome reports whether an entry of a request has succeeded.
func (s *statements) outcome(requested string, failure *wire.Failure) bool {
	if failure == nil || failure.Code == 0 {
		s.say("%s: ok", requested)
		return true
	}
	s.say("%s: %d", requested, failure.Code)
	return false
}

func (s *statements) message(body wire.Body) {
	switch m := body.(type) {
	case *wire.Error:
		s.say("Error %d", m.Code)
		s.pathErrors("", m.ParamErrs)
	case *wire.GetSupportedProtocolResp:
		for version := range strings.SplitSeq(m.AgentVersions, ",") {
			s.say("speaks %s", version)
		}
	case *wire.GetResp:
		s.get(m)
	case *wire.GetInstancesResp:
		s.instances(m)
	case *wire.GetSupportedDMResp:
		s.supported(m)
	case *wire.SetResp:
		s.set(m)
	case *wire.AddResp:
		s.add(m)
	case *wire.DeleteResp:
		s.delete(m)
	case *wire.OperateResp:
		s.operate(m)
	case *wire.Notify:
		s.say("Notify for %q, send_resp=%t", m.SubscriptionID, m.SendResp)
		s.notification(m.Notification)
	default:
		s.say("%T", m)
	}
}

func (s *statements) get(m *wire.GetResp) {
	for _, result := range m.Results {
		s.outcome(result.RequestedPath, &wire.Failure{Code: result.Code})
		for _, object := range result.Objects {
			s.values("", object.Path, object.Params)
		}
	}
}

func (s *statements) instances(m *wire.GetInstancesResp) {
	for _, result := range m.Results {
		s.outcome(result.RequestedPath, &wire.Failure{Code: result.Code})
		for _, row := range result.Instances {
			if s.isCommon(row.Path) {
				s.say("row %s", row.Path)
				s.values("key ", row.Path, row.UniqueKeys)
			}
		}
	}
}

func (s *statements) supported(m *wire.GetSupportedDMResp) {
	for _, result := range m.Results {
		s.outcome(result.RequestedPath, &wire.Failure{Code: result.Code})
		for _, object := range result.Objects {
			if s.common[object.Path] {
				s.supportedObject(object)
			}
		}
	}
}

func (s *statements) supportedObject(o wire.SupportedObject) {
	access := map[wire.ObjectAccess]string{wire.ObjectReadOnly: "read-only", wire.ObjectAddDelete: "add-delete", wire.ObjectAddOnly: "add", wire.ObjectDeleteOnly: "delete"}
	s.say("%s is %s, table=%t", o.Path, access[o.Access], o.IsMultiInstance)
	for _, p := range o.Params {
		if s.common[o.Path+p.Name] {
			s.say("%s%s has type %d", o.Path, p.Name, p.Type)
			s.say("%s%s writable=%t", o.Path, p.Name, p.Access != wire.ParamReadOnly)
		}
	}
	for _, command := range o.Commands {
		if s.common[o.Path+command.Name] {
			s.say("%s%s async=%t in %v out %v", o.Path, command.Name, command.Type == wire.CommandAsync, inOrder(command.InputArgs), inOrder(command.OutputArgs))
		}
	}
	for _, event := range o.Events {
		if s.common[o.Path+event.Name] {
			s.say("%s%s", o.Path, event.Name)
			for _, argument := range event.Args {
				s.say("%s%s has %s", o.Path, event.Name, argument)
			}
		}
	}
	for _, key := range o.UniqueKeySets {
		s.say("%s has the key %v", o.Path, inOrder(key.Names))
	}
}

func inOrder(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (s *statements) set(m *wire.SetResp) {
	for _, result := range m.Results {
		s.outcome(result.RequestedPath, result.Failure)
		for _, object := range result.Objects {
			s.values("set ", object.Path, object.Params)
			s.pathErrors(object.Path, object.ParamErrs)
		}
	}
}

func (s *statements) add(m *wire.AddResp) {
	for _, result := range m.Results {
		if s.outcome(result.RequestedPath, result.Failure) && result.Path != "" {
			s.say("added %s", result.Path)
			s.values("key ", result.Path, result.UniqueKeys)
			s.pathErrors(result.Path, result.ParamErrs)
		}
	}
}

func (s *statements) delete(m *wire.DeleteResp) {
	for _, result := range m.Results {
		s.outcome(result.RequestedPath, result.Failure)
		for _, row := range result.AffectedPaths {
			s.say("deleted %s", row)
		}
		s.pathErrors("", result.Unaffected)
	}
}

func (s *statements) operate(m *wire.OperateResp) {
	for _, result := range m.Results {
		if s.outcome(result.ExecutedCommand, result.Failure) {
			s.say("request %q, outputs %v", result.RequestPath, result.OutputArgs)
		}
	}
}

func (s *statements) notification(notification wire.Notification) {
	switch n := notification.(type) {
	case *wire.ObjectCreation:
		s.say("created %s", n.Path)
		s.values("key ", n.Path, n.UniqueKeys)
	case *wire.OperationComplete:
		s.outcome(fmt.Sprintf("%s%s with the key %q", n.ObjectPath, n.CommandName, n.CommandKey), n.Failure)
	case *wire.OnBoardRequest:
		s.say("on board %s %s %s", n.OUI, n.ProductClass, n.SerialNumber)
	case *wire.Event:
		s.say("event %s%s", n.ObjectPath, n.Name)
		for _, p := range n.Params {
			s.say("%s=%s", p.Name, p.Value)
		}
	default:
		s.say("%T %+v", n, n)
	}
}
