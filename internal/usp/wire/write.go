package wire

// Set changes parameters.
type Set struct {
	AllowPartial bool
	Objects      []ObjectSettings
}

// Add creates rows.
type Add struct {
	AllowPartial bool
	Objects      []ObjectSettings
}

// ObjectSettings holds the values for the objects that a path leads to, or for a new row of a table.
type ObjectSettings struct {
	Path     string
	Settings []Setting
}

// Setting is a value for a parameter, which is named relative to its object.
type Setting struct {
	Param, Value string
	// Required makes the whole object fail if this parameter does.
	Required bool
}

// SetResp has a result for each entry of a Set.
type SetResp struct{ Results []SetResult }

// SetResult is the outcome of one entry of a Set.
type SetResult struct {
	RequestedPath string
	// Failure is nil on success.
	Failure *Failure
	// Objects are those that were updated or, with a Failure, those that failed.
	Objects []UpdatedObject
}

// UpdatedObject is the outcome for one object of a Set.
type UpdatedObject struct {
	Path      string
	ParamErrs []PathError
	// Params holds the new values. It is not sent with a Failure.
	Params Params
}

// AddResp has a result for each row that an Add asked for.
type AddResp struct{ Results []AddResult }

// AddResult is the outcome for one new row.
type AddResult struct {
	RequestedPath string
	// Failure is nil on success. The fields after it are sent only then.
	Failure    *Failure
	Path       string
	ParamErrs  []PathError
	UniqueKeys Params
}

// Delete removes rows.
type Delete struct {
	AllowPartial bool
	Paths        []string
}

// DeleteResp has a result for each path of a Delete.
type DeleteResp struct{ Results []DeleteResult }

// DeleteResult is the outcome for one path of a Delete.
type DeleteResult struct {
	RequestedPath string
	// Failure is nil on success. The fields after it are sent only then.
	Failure       *Failure
	AffectedPaths []string
	Unaffected    []PathError
}

// The members of the oneof in a result's status.
const (
	fieldFailure number = 1
	fieldSuccess number = 2
)

func (s *Set) fields(c *coder) {
	c.bool(1, &s.AllowPartial)
	list(c, 2, &s.Objects, (*ObjectSettings).fields)
}

func (a *Add) fields(c *coder) { (*Set)(a).fields(c) }

func (o *ObjectSettings) fields(c *coder) {
	c.string(1, &o.Path)
	list(c, 2, &o.Settings, (*Setting).fields)
}

func (s *Setting) fields(c *coder) {
	c.string(1, &s.Param)
	c.string(2, &s.Value)
	c.bool(3, &s.Required)
}

func (s *SetResp) fields(c *coder) { list(c, 1, &s.Results, (*SetResult).fields) }

func (r *SetResult) fields(c *coder) {
	c.string(1, &r.RequestedPath)
	c.message(2, func(c *coder) {
		if !c.failed(&r.Failure, fieldFailure, fieldSuccess) {
			c.message(fieldSuccess, func(c *coder) { list(c, 1, &r.Objects, (*UpdatedObject).fields) })
			return
		}
		c.message(fieldFailure, func(c *coder) {
			r.Failure.fields(c)
			list(c, 3, &r.Objects, (*UpdatedObject).failureFields)
		})
	})
}

func (o *UpdatedObject) failureFields(c *coder) {
	c.string(1, &o.Path)
	list(c, 2, &o.ParamErrs, (*PathError).fields)
}

func (o *UpdatedObject) fields(c *coder) {
	o.failureFields(c)
	c.params(3, &o.Params)
}

func (a *AddResp) fields(c *coder) { list(c, 1, &a.Results, (*AddResult).fields) }

func (r *AddResult) fields(c *coder) {
	c.string(1, &r.RequestedPath)
	c.message(2, func(c *coder) {
		c.outcome(&r.Failure, fieldFailure, fieldSuccess, func(c *coder) {
			c.string(1, &r.Path)
			list(c, 2, &r.ParamErrs, (*PathError).fields)
			c.params(3, &r.UniqueKeys)
		})
	})
}

func (d *Delete) fields(c *coder) {
	c.bool(1, &d.AllowPartial)
	c.strings(2, &d.Paths)
}

func (d *DeleteResp) fields(c *coder) { list(c, 1, &d.Results, (*DeleteResult).fields) }

func (r *DeleteResult) fields(c *coder) {
	c.string(1, &r.RequestedPath)
	c.message(2, func(c *coder) {
		c.outcome(&r.Failure, fieldFailure, fieldSuccess, func(c *coder) {
			c.strings(1, &r.AffectedPaths)
			list(c, 2, &r.Unaffected, (*PathError).fields)
		})
	})
}
