package configs

const notInThisBuild = "not in this build"

// Section is a top-level section that belongs to an optional feature. The
// program passes it to Load, so that this package imports no feature.
type Section struct {
	key string
	// config is nil if the feature is left out.
	config any
}

// Optional is the section of a feature that this build has. Load reads it into
// config, a struct that already holds the defaults.
func Optional[T any](key string, config *T) Section { return Section{key: key, config: config} }

// LeftOut is the section of a feature that this build lacks. It may be empty,
// but a key or a variable in it is an error.
func LeftOut(key string) Section { return Section{key: key} }

// hasControllers reports whether the section names a server that can manage the box in place of an ACS.
func (s Section) hasControllers() bool {
	config, ok := s.config.(interface{ HasControllers() bool })
	return ok && config.HasControllers()
}
