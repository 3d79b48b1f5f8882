package declared

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/platform"
)

const (
	defaultTimeout      = 3 * time.Second
	defaultApplyTimeout = 10 * time.Second
)

// Config is the section "vendor". The zero Config declares nothing.
type Config struct {
	Parameters []Parameter `key:"parameters"`
	Objects    []Object    `key:"objects"`
	WriteHooks []WriteHook `key:"write_hooks"`
	// Events, if any are listed, are the only ones that can be raised.
	Events           []string `key:"events"`
	InformParameters []string `key:"inform_parameters"`
	// Timeout bounds one reading. All those of a request share twice as long.
	Timeout      time.Duration `key:"timeout" min:"100ms" max:"10s"`
	ApplyTimeout time.Duration `key:"apply_timeout" min:"100ms" max:"25s"`
	// NetworkTimeout is how long the ACS may be out of reach before a network change is undone.
	NetworkTimeout time.Duration `key:"network_timeout" min:"1s" max:"24h"`
}

// DefaultConfig gives a reading 3 s, a write 10 s and a network change 5 minutes.
func DefaultConfig() Config {
	return Config{Timeout: defaultTimeout, ApplyTimeout: defaultApplyTimeout, NetworkTimeout: trial.DefaultTimeout}
}

// Parameter declares one parameter, or with {i} in its name one column.
type Parameter struct {
	Name      string         `key:"name" required:"true"`
	Type      datamodel.Type `key:"type"`
	Min       *int64         `key:"min"`
	Max       *int64         `key:"max"`
	MaxLength int            `key:"max_length" min:"0"`
	Enum      []string       `key:"enum"`
	Writable  bool           `key:"writable"`
	Secret    bool           `key:"secret"`
	// Reference marks the path of a row, or a list of them, which the ACS may give and see with aliases.
	Reference bool `key:"reference"`

	// Value is a constant, or what a stored or published parameter starts as.
	Value *string `key:"value" secret_if:"secret"`
	// File holds the value. A write goes to it, unless an Apply takes it.
	File string `key:"file"`
	// Command prints the value.
	Command platform.Command `key:"command"`
	// Published values come over the control socket, and writes go to its claimant.
	Published bool `key:"published"`

	// Apply gets a written value on its standard input, and ApplyFile as its content.
	Apply     platform.Command `key:"apply"`
	ApplyFile string           `key:"apply_file"`
	// ApplyAtStart repeats a stored write whenever the agent starts.
	ApplyAtStart bool `key:"apply_at_start"`
	// Network is as for a WriteHook.
	Network bool `key:"network"`
}

// Object gives the parameters below one object a common source or writer. Both
// commands use lines of NAME=VALUE, with names relative to the object.
type Object struct {
	Name         string           `key:"name" required:"true"`
	Command      platform.Command `key:"command"`
	Apply        platform.Command `key:"apply"`
	ApplyAtStart bool             `key:"apply_at_start"`
	Network      bool             `key:"network"`
	// MaxRows makes a table one whose rows the ACS adds and deletes.
	MaxRows int `key:"max_rows" min:"0" max:"1000"`
	// Alias says what the aliases of a table's rows stay with: "number", or the name
	// of a column. With "none" the agent adds no Alias.
	Alias string `key:"alias"`
}

// WriteHook takes the writes to standard parameters that the box's own software
// owns. Command gets lines of PATH=VALUE, and those that it prints are published.
type WriteHook struct {
	Path    string           `key:"path" required:"true"`
	Command platform.Command `key:"command" required:"true"`
	// Network applies the writes after the session, and undoes them if the ACS is
	// then out of reach.
	Network bool `key:"network"`
	// Steps is for a command that saves and restores the old settings itself. It
	// gets the name of a step as its last argument.
	Steps bool `key:"steps"`
}

// Validate checks all that does not depend on the built-in tree.
func (c Config) Validate() error {
	_, err := c.compile()
	return err
}

// Commands yields every command with its key, so that a check of the
// installation can look for the programs.
func (c Config) Commands(yield func(key string, command platform.Command) bool) {
	going := true
	offer := func(list string, i int, key string, command platform.Command) {
		going = going && (len(command) == 0 || yield(fmt.Sprintf("%s[%d].%s", list, i, key), command))
	}
	for i, p := range c.Parameters {
		offer("parameters", i, "command", p.Command)
		offer("parameters", i, "apply", p.Apply)
	}
	for i, o := range c.Objects {
		offer("objects", i, "command", o.Command)
		offer("objects", i, "apply", o.Apply)
	}
	for i, hook := range c.WriteHooks {
		offer("write_hooks", i, "command", hook.Command)
	}
}

func (p *Parameter) spec() (datamodel.Spec, error) {
	spec := datamodel.Spec{Type: p.Type, MaxLength: p.MaxLength, Secret: p.Secret, Reference: p.Reference}
	if p.Reference && p.Type != datamodel.String {
		return spec, fmt.Errorf("reference does not apply to type %s", p.Type)
	}
	sized := p.Type == datamodel.String || p.Type == datamodel.Base64 || p.Type == datamodel.HexBinary
	if p.MaxLength != 0 && !sized {
		return spec, fmt.Errorf("max_length does not apply to type %s", p.Type)
	}
	if p.Min != nil || p.Max != nil {
		if !p.Type.IsInteger() {
			return spec, fmt.Errorf("min and max do not apply to type %s", p.Type)
		}
		whole := rangeOf(p.Type)
		spec.Range = new(whole)
		if p.Min != nil {
			spec.Range.Min = *p.Min
		}
		if p.Max != nil {
			spec.Range.Max = *p.Max
		}
		if r := spec.Range; r.Min > r.Max || r.Min < whole.Min || r.Max > whole.Max {
			return spec, fmt.Errorf("expected min no greater than max, both from %d to %d", whole.Min, whole.Max)
		}
	}
	var enum []string
	for _, choice := range p.Enum {
		value, err := canonical(spec, choice)
		if err != nil {
			return spec, fmt.Errorf("enum: %q: %w", choice, err)
		}
		enum = append(enum, value)
	}
	spec.Enum = enum
	return spec, nil
}

// ParseBool reads a boolean as people, scripts and the kernel spell it.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("expected true or false")
}

// canonical reads a value from the configuration or a source, which need not
// spell a boolean or a number as an ACS must.
func canonical(spec datamodel.Spec, text string) (string, error) {
	if spec.Type == datamodel.Boolean {
		if truth, err := ParseBool(text); err == nil {
			text = strconv.FormatBool(truth)
		}
	}
	return spec.Canonical(withoutHexPrefix(spec.Type, text))
}

func rangeOf(t datamodel.Type) datamodel.Range {
	switch t {
	case datamodel.Int:
		return datamodel.Range{Min: math.MinInt32, Max: math.MaxInt32}
	case datamodel.UnsignedInt:
		return datamodel.Range{Max: math.MaxUint32}
	case datamodel.UnsignedLong:
		return datamodel.Range{Max: math.MaxInt64}
	default:
		return datamodel.Range{Min: math.MinInt64, Max: math.MaxInt64}
	}
}

// checkKeys refuses combinations of keys that mean nothing.
func (p *Parameter) checkKeys() error {
	hasFile, hasCommand := p.File != "", len(p.Command) > 0
	appliers := count(len(p.Apply) > 0, p.ApplyFile != "")
	switch {
	case count(hasFile, hasCommand, p.Published || p.Value != nil) > 1:
		return errors.New("expected one source: value, file, command or published")
	case appliers > 1:
		return errors.New("expected apply or apply_file, not both")
	case appliers > 0 && !p.Writable:
		return errors.New("apply and apply_file need writable: true")
	case appliers > 0 && p.Published:
		return errors.New("writes to a published parameter go to its claimant or a write hook, not to apply")
	case p.Network && (!p.Writable || appliers == 0 && !hasFile):
		return errors.New("network needs a writable parameter with apply, apply_file or file")
	case p.ApplyAtStart && (appliers == 0 || hasFile || hasCommand):
		return errors.New("apply_at_start needs a stored value with apply or apply_file")
	case strings.Contains(p.Name, anyRow) && (hasFile || hasCommand || appliers > 0):
		return errors.New("a column has no file or command of its own: give one to its table, under objects")
	}
	return nil
}

func count(conditions ...bool) (n int) {
	for _, condition := range conditions {
		if condition {
			n++
		}
	}
	return n
}
