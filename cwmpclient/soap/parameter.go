package soap

import "strings"

// ParameterValue is a parameter with its value as text.
type ParameterValue struct {
	Name, Value string
	// Type is a TR-106 name such as "unsignedInt". It is empty if the peer
	// gave none, and empty is sent as "string".
	Type string
}

func (c *codec) parameterValues(list *[]ParameterValue) {
	array(c, "ParameterList", "cwmp:ParameterValueStruct", required, list, (*ParameterValue).describe)
}

func (p *ParameterValue) describe(c *codec) {
	c.path("Name", &p.Name)
	value := c.child("Value", required)
	if value == nil {
		return
	}
	c.content(value, &p.Value)
	if c.writing {
		setAttribute(value, "xsi:type", qualifiedType(p.Type))
	} else {
		p.Type = bareType(value.SelectAttrValue("type", ""))
	}
}

// qualifiedType spells out the common types, to spare an allocation for each value.
func qualifiedType(name string) string {
	switch name {
	case "", "string":
		return "xsd:string"
	case "unsignedInt":
		return "xsd:unsignedInt"
	case "boolean":
		return "xsd:boolean"
	case "base64":
		return "soapenc:base64"
	}
	return "xsd:" + name
}

func bareType(qualified string) string {
	name := strings.TrimSpace(qualified[strings.IndexByte(qualified, ':')+1:])
	switch name {
	case "null": // FreeACS
		return ""
	case "base64Binary":
		return "base64"
	}
	return name
}

// ParameterInfo is one ParameterInfoStruct.
type ParameterInfo struct {
	Name     string
	Writable bool
}

func (p *ParameterInfo) describe(c *codec) {
	c.path("Name", &p.Name)
	c.boolean("Writable", &p.Writable)
}

const maxNotification = 6

// ParameterAttribute is one ParameterAttributeStruct.
type ParameterAttribute struct {
	Name         string
	Notification int
	AccessList   []string
}

func (p *ParameterAttribute) describe(c *codec) {
	c.path("Name", &p.Name)
	c.integer("Notification", &p.Notification, 0, maxNotification, required)
	c.stringArray("AccessList", optional, &p.AccessList)
}

// AttributeChange is one SetParameterAttributesStruct.
type AttributeChange struct {
	Name               string
	NotificationChange bool
	Notification       int
	AccessListChange   bool
	AccessList         []string
}

func (a *AttributeChange) describe(c *codec) {
	c.path("Name", &a.Name)
	c.boolean("NotificationChange", &a.NotificationChange)
	// GenieACS leaves Notification empty when it does not apply.
	c.integer("Notification", &a.Notification, 0, maxNotification, presence(a.NotificationChange))
	c.boolean("AccessListChange", &a.AccessListChange)
	c.stringArray("AccessList", presence(a.AccessListChange), &a.AccessList)
}
