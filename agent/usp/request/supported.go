package request

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// dataModelURI names the root data model, in the version that RootDataModelVersion gives.
const dataModelURI = "urn:broadband-forum-org:tr-181-2-17-0-usp"

// GetSupportedDM describes what can exist at and below each path.
func GetSupportedDM(ctx context.Context, model *datamodel.Model, request *wire.GetSupportedDM) (*wire.GetSupportedDMResp, *wire.Error) {
	if len(request.Paths) > maxPaths {
		return nil, tooManyPaths()
	}
	d := &description{request: request, results: make([]wire.SupportedResult, len(request.Paths)), positions: map[resultObject]int{}}
	var generics, parents []string
	var index search.Index[int]
	for i, text := range request.Paths {
		generic, err := genericOf(text)
		if err != nil {
			d.results[i] = wire.SupportedResult{Code: err.Code, Message: err.Message}
			continue
		}
		generics = append(generics, generic)
		index.Add(generic, i)
		if !datamodel.Path(generic).IsObject() {
			parent, _ := datamodel.Path(generic).Split()
			parents = append(parents, parent)
		}
	}
	d.objects = model.Nodes(ctx, parents...)
	// The error only says that some of the paths are unknown.
	nodes, _ := model.Schema(ctx, generics...)
	for _, node := range nodes {
		if node.Kind == datamodel.TableKind || model.Permit(datamodel.Read, node.Path) != nil {
			continue
		}
		for i, below := range index.Within(node.Path, d.isNear) {
			d.add(i, node, below)
		}
		if d.isSpent() {
			return nil, tooLarge()
		}
	}
	for i, text := range request.Paths {
		result := &d.results[i]
		result.RequestedPath = text
		switch {
		case result.Objects != nil:
			result.DataModelURI = dataModelURI
		case result.Code == 0:
			result.Code, result.Message = wire.InvalidPath, "the data model has no such name"
		}
	}
	return &wire.GetSupportedDMResp{Results: d.results}, nil
}

// genericOf returns a path of the supported or the instantiated data model as the schema has it.
func genericOf(text string) (string, *wire.Error) {
	path, err := search.Parse(strings.ReplaceAll(text, string(datamodel.AnyRow), string(datamodel.Wildcard)))
	if err != nil {
		return "", err
	}
	pattern, isWhole := path.Pattern()
	if !isWhole {
		return "", wire.Errorf(wire.InvalidPath, "the supported data model has no references to follow")
	}
	return search.Generic(pattern), nil
}

// objectSize is what an object of the response takes beyond another entry.
const objectSize = 192

// description sorts the schema's nodes into the results of a GetSupportedDM.
type description struct {
	budget
	request *wire.GetSupportedDM
	results []wire.SupportedResult
	// objects has those that have been met, and the parents of the other names that were asked for.
	objects   map[string]datamodel.Node
	positions map[resultObject]int
}

// isNear reports whether a result takes a node that lies so far below its path.
func (d *description) isNear(below string) bool {
	return !d.request.FirstLevelOnly || levelsIn(below) <= 1
}

// add takes a node that lies so far below the path of one result.
func (d *description) add(result int, node datamodel.Node, below string) {
	isBare := d.request.FirstLevelOnly && levelsIn(below) > 0
	if datamodel.Path(node.Path).IsObject() {
		d.objects[node.Path] = node
		object := d.object(result, node)
		if d.request.ReturnUniqueKeySets && !isBare {
			for _, key := range node.Keys {
				d.spend(entrySize)
				object.UniqueKeySets = append(object.UniqueKeySets, wire.UniqueKeySet{Names: key.Columns})
			}
		}
		return
	}
	parent, name := datamodel.Path(node.Path).Split()
	// A path that names the node itself gets it whatever the flags say.
	if owner, isReadable := d.objects[parent]; isReadable && !isBare && (below == "" || d.returns(node.Kind)) {
		d.spend(len(name))
		d.describe(d.object(result, owner), name, node)
	}
}

func (d *description) returns(kind datamodel.Kind) bool {
	switch kind {
	case datamodel.CommandKind:
		return d.request.ReturnCommands
	case datamodel.EventKind:
		return d.request.ReturnEvents
	}
	return d.request.ReturnParams
}

// object returns a result's entry for an object, which it adds at first.
func (d *description) object(result int, node datamodel.Node) *wire.SupportedObject {
	objects := &d.results[result].Objects
	position, isListed := d.positions[resultObject{result, node.Path}]
	if !isListed {
		position = len(*objects)
		d.positions[resultObject{result, node.Path}] = position
		d.spend(objectSize + len(node.Path))
		object := wire.SupportedObject{Path: node.Path, IsMultiInstance: node.Kind == datamodel.RowKind}
		if node.Writable {
			object.Access = wire.ObjectAddDelete
		}
		*objects = append(*objects, object)
	}
	return &(*objects)[position]
}

func (d *description) describe(object *wire.SupportedObject, name string, node datamodel.Node) {
	switch node.Kind {
	case datamodel.CommandKind:
		command := wire.SupportedCommand{Name: name, InputArgs: d.namesOf(node.Command.Inputs), OutputArgs: d.namesOf(node.Command.Outputs), Type: wire.CommandSync}
		if node.Command.Async {
			command.Type = wire.CommandAsync
		}
		object.Commands = append(object.Commands, command)
	case datamodel.EventKind:
		object.Events = append(object.Events, wire.SupportedEvent{Name: name, Args: d.namesOf(node.Event.Arguments)})
	default:
		param := wire.SupportedParam{Name: name, Type: valueType(node.Type), ValueChange: wire.ValueChangeAllowed}
		if node.Writable || node.Claimable {
			param.Access = wire.ParamReadWrite
		}
		if node.IgnoresValueChange() {
			param.ValueChange = wire.ValueChangeWillIgnore
		}
		object.Params = append(object.Params, param)
	}
}

func (d *description) namesOf(arguments []datamodel.Definition) (names []string) {
	for _, argument := range arguments {
		d.spend(len(argument.Path))
		names = append(names, argument.Path)
	}
	return names
}

func valueType(kind datamodel.Type) wire.ValueType {
	return [...]wire.ValueType{
		datamodel.String:       wire.ValueString,
		datamodel.Boolean:      wire.ValueBoolean,
		datamodel.Int:          wire.ValueInt,
		datamodel.UnsignedInt:  wire.ValueUnsignedInt,
		datamodel.Long:         wire.ValueLong,
		datamodel.UnsignedLong: wire.ValueUnsignedLong,
		datamodel.DateTime:     wire.ValueDateTime,
		datamodel.Base64:       wire.ValueBase64,
		datamodel.HexBinary:    wire.ValueHexBinary,
	}[kind]
}
