package rpc

import (
	"cmp"
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// subscriber is the one access list entry that TR-069 defines.
const subscriber = "Subscriber"

// Parameters serves the RPCs on the data model.
type Parameters struct {
	// Model is the tree as the ACS sees it.
	Model *datamodel.Model
	// Addressing is asked for each request, since the one before may have changed it.
	Addressing func() management.Addressing
	// Lightweight allows the notification levels 3 to 6.
	Lightweight bool
}

// Methods lists the RPCs.
func (p Parameters) Methods() []Method {
	return []Method{
		Handle(p.getNames), Handle(p.getValues), Handle(p.setValues),
		Handle(p.getAttributes), Handle(p.setAttributes), Handle(p.addObject), Handle(p.deleteObject),
	}
}

// Value is a parameter as CWMP carries it, but for the name that RenameValues gives it.
func Value(naming *datamodel.Naming, p *datamodel.Param) soap.ParameterValue {
	return soap.ParameterValue{Name: p.Path, Value: naming.Value(p), Type: p.Type.String()}
}

// RenameValues puts aliases into the names where they are due.
func RenameValues(naming *datamodel.Naming, list []soap.ParameterValue) []soap.ParameterValue {
	return datamodel.Rename(naming, list, func(entry *soap.ParameterValue) *string { return &entry.Name })
}

func (p Parameters) naming(ctx context.Context, paths ...string) *datamodel.Naming {
	return p.Model.Naming(ctx, paths, p.Addressing().ByAlias)
}

func (p Parameters) getNames(ctx context.Context, r *soap.GetParameterNames) (*soap.GetParameterNamesResponse, error) {
	naming := p.naming(ctx, r.ParameterPath)
	names, err := naming.Names(ctx, r.ParameterPath, r.NextLevel)
	list := make([]soap.ParameterInfo, len(names))
	for i, name := range names {
		list[i] = soap.ParameterInfo{Name: name.Path, Writable: name.Writable}
	}
	list = datamodel.Rename(naming, list, func(entry *soap.ParameterInfo) *string { return &entry.Name })
	return &soap.GetParameterNamesResponse{ParameterList: list}, err
}

func (p Parameters) getValues(ctx context.Context, r *soap.GetParameterValues) (*soap.GetParameterValuesResponse, error) {
	var list []soap.ParameterValue
	naming := p.naming(ctx, r.ParameterNames...)
	err := naming.Get(ctx, r.ParameterNames, func(param *datamodel.Param) { list = append(list, Value(naming, param)) })
	return &soap.GetParameterValuesResponse{ParameterList: RenameValues(naming, list)}, err
}

// withKey returns the model for a write that also sets ParameterKey.
func (p Parameters) withKey(key string) (*datamodel.Model, error) {
	note := datamodel.Change{Path: management.ParameterKeyPath, Value: key}
	return p.Model.WithNote(note), checkKey("ParameterKey", key)
}

func (p Parameters) setValues(ctx context.Context, r *soap.SetParameterValues) (*soap.SetParameterValuesResponse, error) {
	model, err := p.withKey(r.ParameterKey)
	if err != nil {
		return nil, err
	}
	requests := make([]datamodel.Request, len(r.ParameterList))
	for i, given := range r.ParameterList {
		requests[i].Change = datamodel.Change{Path: given.Name, Value: given.Value}
		// A type that is absent or made up leaves String, and the value speaks for itself.
		_ = requests[i].SentAs.UnmarshalText([]byte(given.Type))
	}
	if p.Addressing().AutoCreate {
		model = model.WithAutoCreate()
	}
	changes, err := model.Set(ctx, requests)
	response := &soap.SetParameterValuesResponse{}
	if model.HasDeferred(changes) {
		response.Status = 1 // Committed, but not yet applied (TR-069 A.3.2.1).
	}
	return response, err
}

func (p Parameters) getAttributes(ctx context.Context, r *soap.GetParameterAttributes) (*soap.GetParameterAttributesResponse, error) {
	var list []soap.ParameterAttribute
	open := []string{subscriber}
	naming := p.naming(ctx, r.ParameterNames...)
	err := naming.Describe(ctx, r.ParameterNames, func(param *datamodel.Param) {
		level, operatorOnly := p.Model.AttributesOf(param)
		level = cmp.Or(p.Model.LightweightLevel(param.Path), level)
		entry := soap.ParameterAttribute{Name: param.Path, Notification: int(level)}
		if !operatorOnly {
			entry.AccessList = open
		}
		list = append(list, entry)
	})
	list = datamodel.Rename(naming, list, func(entry *soap.ParameterAttribute) *string { return &entry.Name })
	return &soap.GetParameterAttributesResponse{ParameterList: list}, err
}

func (p Parameters) setAttributes(ctx context.Context, r *soap.SetParameterAttributes) (*soap.SetParameterAttributesResponse, error) {
	highest := datamodel.Active
	if p.Lightweight {
		highest = datamodel.PassiveAndActiveLightweight
	}
	changes := make([]datamodel.AttributeChange, len(r.ParameterList))
	for i, given := range r.ParameterList {
		changes[i].Path = given.Name
		if given.NotificationChange {
			if given.Notification < int(datamodel.Off) || given.Notification > int(highest) {
				return nil, soap.Faultf(soap.InvalidArguments, "%s: Notification must be from 0 to %d", given.Name, highest)
			}
			changes[i].Notification = new(datamodel.Notification(given.Notification))
		}
		if given.AccessListChange {
			changes[i].OperatorOnly = new(!slices.Contains(given.AccessList, subscriber))
		}
	}
	return &soap.SetParameterAttributesResponse{}, p.Model.SetAttributes(ctx, changes)
}

func (p Parameters) addObject(ctx context.Context, r *soap.AddObject) (*soap.AddObjectResponse, error) {
	model, err := p.withKey(r.ParameterKey)
	if err != nil {
		return nil, err
	}
	number, err := model.AddRow(ctx, r.ObjectName)
	return &soap.AddObjectResponse{InstanceNumber: number}, err
}

func (p Parameters) deleteObject(ctx context.Context, r *soap.DeleteObject) (*soap.DeleteObjectResponse, error) {
	model, err := p.withKey(r.ParameterKey)
	if err != nil {
		return nil, err
	}
	return &soap.DeleteObjectResponse{}, model.DeleteRow(ctx, r.ObjectName)
}
