package notify

import (
	"context"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
)

// maxReferences bounds the items of one ReferenceList.
const maxReferences = 64

// splitList leaves whole what is in quotes, which is a search's constant.
func splitList(list string) (items []string) {
	start, inQuotes := 0, false
	for i, c := range list + "," {
		switch {
		case c == '"':
			inQuotes = !inQuotes
		case c == ',' && (!inQuotes || i == len(list)):
			if item := strings.TrimSpace(list[start:i]); item != "" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

func parseReferences(list string) (paths []search.Path, err error) {
	items := splitList(list)
	if len(items) > maxReferences {
		return nil, fmt.Errorf("expected at most %d paths", maxReferences)
	}
	for i, item := range items {
		if len(item) > datamodel.MaxPathLength {
			return nil, fmt.Errorf("path %d: expected at most %d characters", i+1, datamodel.MaxPathLength)
		}
		path, refusal := search.Parse(item)
		if refusal != nil {
			return nil, fmt.Errorf("path %d: %s", i+1, refusal.Message)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// checkReferenceLists judges the writes to ReferenceList and NotifType, which must suit each other.
func (s *Service) checkReferenceLists(changes []datamodel.Change) (rejection datamodel.Rejection) {
	c := newColumns()
	after := datamodel.After(changes, s.Model)
	for _, change := range changes {
		row, _ := datamodel.Path(change.Path).Split()
		list, _ := after.Stored(row + c.references.Path)
		kind, _ := after.Stored(row + c.kind.Path)
		if err := s.checkReferences(notifType(kind), list); err != nil {
			rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: err.Error()})
		}
	}
	return rejection
}

// checkReferences refuses a path that can never cause a notification. kind is empty until it is chosen.
func (s *Service) checkReferences(kind notifType, list string) error {
	paths, err := parseReferences(list)
	if err != nil {
		return err
	}
	ctx := context.Background()
	model := s.Model.WithWait(datamodel.Wait{Length: datamodel.NoWait})
	for i, result := range search.ResolveAll(ctx, model, paths, 0) {
		path := paths[i]
		// The box's software may publish values and raise events that it has not declared.
		mayBeUndeclared := strings.Contains(path.String(), ".X_") && !path.NeedsReading()
		switch {
		case result.Err != nil && !mayBeUndeclared:
			return fmt.Errorf("path %d: %s", i+1, result.Err.Message)
		case !suits(ctx, model, kind, path):
			return fmt.Errorf("path %d: %s does not apply to %s", i+1, kind, path)
		}
	}
	return nil
}

func suits(ctx context.Context, model *datamodel.Model, kind notifType, path search.Path) bool {
	switch kind {
	case valueChange:
		return path.IsObject() || path.IsParam()
	case operationComplete:
		return path.IsObject() || path.IsCommand()
	case event:
		return path.IsObject() || path.IsEvent()
	case objectCreation, objectDeletion:
		pattern, isWhole := path.Pattern()
		generic := search.Generic(pattern)
		node, isKnown := model.Nodes(ctx, generic)[generic]
		return path.IsObject() && (!isWhole || !isKnown || node.Kind != datamodel.ObjectKind)
	}
	return true
}
