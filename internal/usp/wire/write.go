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
