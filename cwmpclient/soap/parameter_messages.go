package soap

// GetParameterValues reads parameters (TR-069 A.3.2.2).
type GetParameterValues struct {
	ParameterNames []string
}

// Method implements Message.
func (*GetParameterValues) Method() string { return "GetParameterValues" }

func (m *GetParameterValues) describe(c *codec) {
	c.stringArray("ParameterNames", required, &m.ParameterNames)
}

// GetParameterValuesResponse answers GetParameterValues.
type GetParameterValuesResponse struct {
	ParameterList []ParameterValue
}

// Method implements Message.
func (*GetParameterValuesResponse) Method() string { return "GetParameterValuesResponse" }

func (m *GetParameterValuesResponse) describe(c *codec) { c.parameterValues(&m.ParameterList) }

// SetParameterValues writes parameters, all or none (TR-069 A.3.2.1).
type SetParameterValues struct {
	ParameterList []ParameterValue
	ParameterKey  string
}

// Method implements Message.
func (*SetParameterValues) Method() string { return "SetParameterValues" }

func (m *SetParameterValues) describe(c *codec) {
	c.parameterValues(&m.ParameterList)
	c.key("ParameterKey", &m.ParameterKey)
}

// SetParameterValuesResponse answers SetParameterValues.
type SetParameterValuesResponse struct {
	Status int // 0 if in effect, 1 if not yet
}

// Method implements Message.
func (*SetParameterValuesResponse) Method() string { return "SetParameterValuesResponse" }

func (m *SetParameterValuesResponse) describe(c *codec) { c.status(&m.Status) }

// GetParameterNames lists objects and parameters (TR-069 A.3.2.3).
type GetParameterNames struct {
	ParameterPath string
	NextLevel     bool
}

// Method implements Message.
func (*GetParameterNames) Method() string { return "GetParameterNames" }

func (m *GetParameterNames) describe(c *codec) {
	c.path("ParameterPath", &m.ParameterPath)
	c.boolean("NextLevel", &m.NextLevel)
}

// GetParameterNamesResponse answers GetParameterNames.
type GetParameterNamesResponse struct {
	ParameterList []ParameterInfo
}

// Method implements Message.
func (*GetParameterNamesResponse) Method() string { return "GetParameterNamesResponse" }

func (m *GetParameterNamesResponse) describe(c *codec) {
	array(c, "ParameterList", "cwmp:ParameterInfoStruct", required, &m.ParameterList, (*ParameterInfo).describe)
}

// GetParameterAttributes reads notification levels and access lists (TR-069 A.3.2.5).
type GetParameterAttributes struct {
	ParameterNames []string
}

// Method implements Message.
func (*GetParameterAttributes) Method() string { return "GetParameterAttributes" }

func (m *GetParameterAttributes) describe(c *codec) {
	c.stringArray("ParameterNames", required, &m.ParameterNames)
}

// GetParameterAttributesResponse answers GetParameterAttributes.
type GetParameterAttributesResponse struct {
	ParameterList []ParameterAttribute
}

// Method implements Message.
func (*GetParameterAttributesResponse) Method() string { return "GetParameterAttributesResponse" }

func (m *GetParameterAttributesResponse) describe(c *codec) {
	array(c, "ParameterList", "cwmp:ParameterAttributeStruct", required, &m.ParameterList, (*ParameterAttribute).describe)
}

// SetParameterAttributes writes notification levels and access lists (TR-069 A.3.2.4).
type SetParameterAttributes struct {
	ParameterList []AttributeChange
}

// Method implements Message.
func (*SetParameterAttributes) Method() string { return "SetParameterAttributes" }

func (m *SetParameterAttributes) describe(c *codec) {
	array(c, "ParameterList", "cwmp:SetParameterAttributesStruct", required, &m.ParameterList, (*AttributeChange).describe)
}

// SetParameterAttributesResponse answers SetParameterAttributes.
type SetParameterAttributesResponse struct{}

// Method implements Message.
func (*SetParameterAttributesResponse) Method() string { return "SetParameterAttributesResponse" }

func (*SetParameterAttributesResponse) describe(*codec) {}

// AddObject creates a row of a table (TR-069 A.3.2.6).
type AddObject struct {
	ObjectName   string
	ParameterKey string
}

// Method implements Message.
func (*AddObject) Method() string { return "AddObject" }

func (m *AddObject) describe(c *codec) {
	c.path("ObjectName", &m.ObjectName)
	c.key("ParameterKey", &m.ParameterKey)
}

// AddObjectResponse answers AddObject.
type AddObjectResponse struct {
	InstanceNumber uint32
	Status         int // 0 if in effect, 1 if not yet
}

// Method implements Message.
func (*AddObjectResponse) Method() string { return "AddObjectResponse" }

func (m *AddObjectResponse) describe(c *codec) {
	c.unsigned("InstanceNumber", &m.InstanceNumber, required)
	c.status(&m.Status)
}

// DeleteObject removes a row of a table (TR-069 A.3.2.7).
type DeleteObject struct {
	ObjectName   string
	ParameterKey string
}

// Method implements Message.
func (*DeleteObject) Method() string { return "DeleteObject" }

func (m *DeleteObject) describe(c *codec) {
	c.path("ObjectName", &m.ObjectName)
	c.key("ParameterKey", &m.ParameterKey)
}

// DeleteObjectResponse answers DeleteObject.
type DeleteObjectResponse struct {
	Status int // 0 if in effect, 1 if not yet
}

// Method implements Message.
func (*DeleteObjectResponse) Method() string { return "DeleteObjectResponse" }

func (m *DeleteObjectResponse) describe(c *codec) { c.status(&m.Status) }
