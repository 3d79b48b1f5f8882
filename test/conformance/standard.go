// Package conformance holds a data model against the Broadband Forum's XML
// definitions.
package conformance

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

const (
	servicesPath = datamodel.RootPath + "Services."
	anyRow       = string(datamodel.AnyRow)
)

// Standard is one data model, as a "full" XML file defines it. Its paths start
// at the root object, also for a service, and have {i} for instance numbers.
type Standard struct {
	// Name is the model's name and version, such as Device:2.17.
	Name string
	// Protocol says which of the model's two variants this is.
	Protocol datamodel.Protocol

	// mount is what comes before the file's own paths.
	mount      string
	objects    map[string]objectRule
	parameters map[string]*parameterRule
	operations map[string]*operationRule
	profiles   map[string]*element
}

type objectRule struct {
	editable, deleted bool
	// counter is the name of a table's NumberOfEntries parameter.
	counter string
	keys    []datamodel.Key
}

type parameterRule struct {
	syntax
	writable, deleted bool
	activeNotify      string
	// mandatory is set on an argument that must be given.
	mandatory bool
}

// element is any element of the file.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []*element `xml:",any"`
}

func (e *element) attribute(name string) string {
	for _, a := range e.Attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (e *element) all(tag string) (found []*element) {
	for _, child := range e.Children {
		if child.XMLName.Local == tag {
			found = append(found, child)
		}
	}
	return found
}

func (e *element) byName(tag string) map[string]*element {
	named := map[string]*element{}
	for _, child := range e.all(tag) {
		named[child.attribute("name")] = child
	}
	return named
}

func (e *element) deleted() bool { return e.attribute("status") == "deleted" }

func (e *element) keys() (keys []datamodel.Key) {
	for _, declared := range e.all("uniqueKey") {
		key := datamodel.Key{Functional: declared.attribute("functional") != "false"}
		for _, column := range declared.all("parameter") {
			key.Columns = append(key.Columns, column.attribute("ref"))
		}
		keys = append(keys, key)
	}
	return keys
}

// Read parses a "full" file, one whose imports are already resolved.
func Read(file io.Reader) (*Standard, error) {
	var document element
	if err := xml.NewDecoder(file).Decode(&document); err != nil {
		return nil, err
	}
	models := document.all("model")
	if len(models) != 1 {
		return nil, errors.New("expected exactly one model element")
	}
	model, types := models[0], document.byName("dataType")
	s := &Standard{
		Name:       model.attribute("name"),
		objects:    map[string]objectRule{},
		parameters: map[string]*parameterRule{},
		operations: map[string]*operationRule{},
		profiles:   model.byName("profile"),
		Protocol:   datamodel.CWMP,
	}
	if strings.HasSuffix(document.attribute("spec"), "-usp") {
		s.Protocol = datamodel.USP
	}
	if model.attribute("isService") == "true" {
		s.mount = servicesPath
	}
	if err := s.addMembers(s.mount, model, types); err != nil {
		return nil, err
	}
	for name, object := range model.byName("object") {
		s.objects[s.mount+name] = objectRule{
			editable: object.attribute("access") == "readWrite",
			deleted:  object.deleted(),
			counter:  object.attribute("numEntriesParameter"),
			keys:     object.keys(),
		}
		if err := s.addMembers(s.mount+name, object, types); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Standard) addMembers(path string, object *element, types map[string]*element) error {
	rules, err := readRules(path, object.byName("parameter"), types)
	if err != nil {
		return err
	}
	for name, rule := range rules {
		s.parameters[path+name] = rule
	}
	return s.addOperations(path, object, types)
}

// readRules reads the parameters of an object, or the arguments of an operation.
func readRules(owner string, parameters, types map[string]*element) (map[string]*parameterRule, error) {
	rules := map[string]*parameterRule{}
	for name, parameter := range parameters {
		rule := &parameterRule{
			writable:     parameter.attribute("access") != "readOnly",
			deleted:      parameter.deleted(),
			activeNotify: parameter.attribute("activeNotify"),
			mandatory:    parameter.attribute("mandatory") == "true",
		}
		for _, declared := range parameter.all("syntax") {
			if err := rule.read(declared, types); err != nil {
				return nil, fmt.Errorf("%s%s: %w", owner, name, err)
			}
		}
		rules[name] = rule
	}
	return rules, nil
}

// governs reports whether the path is this standard's to define. A root model
// leaves Device.Services. to the service models.
func (s *Standard) governs(path string) bool {
	if s.mount == "" {
		return path == servicesPath || !strings.HasPrefix(path, servicesPath)
	}
	service, _, _ := strings.Cut(s.Name, ":")
	return strings.HasPrefix(path, s.mount+service)
}

// IsVendor reports whether a path is, or lies inside, a vendor extension (TR-106 3.3).
func IsVendor(path string) bool { return strings.Contains(path, ".X_") }
