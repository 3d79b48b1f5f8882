package wire

// Get asks for the values of parameters.
type Get struct {
	Paths []string
	// MaxDepth limits the levels of objects. Zero means all.
	MaxDepth uint32
}

// GetResp has a result for each path of a Get.
type GetResp struct{ Results []GetResult }

// GetResult holds the objects that one path led to, or an error.
type GetResult struct {
	RequestedPath string
	Code          Code
	Message       string
	Objects       []ResolvedObject
}

// ResolvedObject is an object with parameters, which are named relative to it.
type ResolvedObject struct {
	Path   string
	Params Params
}

// GetInstances asks for the rows of tables.
type GetInstances struct {
	Paths          []string
	FirstLevelOnly bool
}

// GetInstancesResp has a result for each path of a GetInstances.
type GetInstancesResp struct{ Results []InstancesResult }

// InstancesResult holds the rows that one path led to, or an error.
type InstancesResult struct {
	RequestedPath string
	Code          Code
	Message       string
	Instances     []Instance
}

// Instance is a row of a table.
type Instance struct {
	Path       string
	UniqueKeys Params
}

func (g *Get) fields(c *coder) {
	c.strings(1, &g.Paths)
	fixed32(c, 2, &g.MaxDepth)
}

func (g *GetResp) fields(c *coder) { list(c, 1, &g.Results, (*GetResult).fields) }

func (r *GetResult) fields(c *coder) {
	c.pathAndError(&r.RequestedPath, &r.Code, &r.Message)
	list(c, 4, &r.Objects, (*ResolvedObject).fields)
}

func (o *ResolvedObject) fields(c *coder) {
	c.string(1, &o.Path)
	c.params(2, &o.Params)
}

func (g *GetInstances) fields(c *coder) {
	c.strings(1, &g.Paths)
	c.bool(2, &g.FirstLevelOnly)
}

func (g *GetInstancesResp) fields(c *coder) { list(c, 1, &g.Results, (*InstancesResult).fields) }

func (r *InstancesResult) fields(c *coder) {
	c.pathAndError(&r.RequestedPath, &r.Code, &r.Message)
	list(c, 4, &r.Instances, (*Instance).fields)
}

func (i *Instance) fields(c *coder) {
	c.string(1, &i.Path)
	c.params(2, &i.UniqueKeys)
}
