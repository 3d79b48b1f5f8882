package datamodel

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stbagent/stbagent/internal/datetime"
)

// Type is a TR-106 data type.
type Type uint8

// The data types.
const (
	String Type = iota
	Boolean
	Int
	UnsignedInt
	Long
	UnsignedLong
	DateTime
	Base64
	HexBinary
)

// UnknownTime is the dateTime that stands for "not known" (TR-106 3.2.1).
const UnknownTime = "0001-01-01T00:00:00Z"

var typeNames = [...]string{"string", "boolean", "int", "unsignedInt", "long", "unsignedLong", "dateTime", "base64", "hexBinary"}

func (t Type) String() string { return typeNames[t] }

// UnmarshalText reads a type by its TR-106 name.
func (t *Type) UnmarshalText(name []byte) error {
	index := slices.Index(typeNames[:], string(name))
	if index < 0 {
		return fmt.Errorf("expected one of %s", strings.Join(typeNames[:], ", "))
	}
	*t = Type(index)
	return nil
}

// IsInteger reports whether t is one of the four whole-number types.
func (t Type) IsInteger() bool { return t >= Int && t <= UnsignedLong }

// Zero is the type's null value (TR-106 3.2.1), in canonical form.
func (t Type) Zero() string {
	switch {
	case t == Boolean:
		return "false"
	case t == DateTime:
		return UnknownTime
	case t.IsInteger():
		return "0"
	}
	return ""
}

// NotifyRule is the data model's say in a parameter's active notification.
type NotifyRule uint8

// The rules, after TR-106's activeNotify attribute.
const (
	NotifyNormal NotifyRule = iota
	NotifyAlwaysActive
	NotifyDefaultActive
	NotifyNeverActive
)

// Range bounds a number. Both ends are included.
type Range struct{ Min, Max int64 }

// Spec describes the values that a parameter takes. The zero Spec is any string.
type Spec struct {
	Type Type
	// Range is nil if the type's own range applies.
	Range *Range
	// MaxLength counts characters, or bytes for the binary types. Zero is no limit.
	MaxLength int
	Enum      []string
	// Check is a further test of a value that has passed the others.
	Check func(value string) error
	// Secret values read as empty.
	Secret bool
	// WriteOnce marks a setting that USP cannot change once it is stored.
	WriteOnce bool
	// Network marks a setting that can cut the box off although it lies outside
	// the standards' network objects. Ask IsNetworkSetting, which knows both kinds.
	Network bool
	// Reference marks a strong reference, or a list of them (TR-069 3.6.3). Its
	// value has instance numbers, whatever the ACS writes and is shown. A weak one
	// is plain text, for WithNumbers.
	Reference bool
	Notify    NotifyRule
	// Volatile marks a value that changes all the time, but that the ACS may still ask to be notified of.
	Volatile bool
}

// IgnoresValueChange reports whether USP's subscriptions leave the parameter out.
// One of them can cover the whole tree, whereas an ACS chooses each parameter.
func (s Spec) IgnoresValueChange() bool {
	return s.Secret || s.Volatile || s.Notify == NotifyNeverActive
}

// Between is the Spec of an unsignedInt in a range, or of an int if low is negative.
func Between(low, high int64) Spec {
	spec := Spec{Type: UnsignedInt, Range: &Range{Min: low, Max: high}}
	if low < 0 {
		spec.Type = Int
	}
	return spec
}

// Canonical checks text against the spec and returns its one stored spelling.
// The error never quotes the text, which may be a secret.
func (s Spec) Canonical(text string) (string, error) {
	value, length, err := s.Type.parse(text)
	switch {
	case err != nil:
		return "", err
	case s.MaxLength > 0 && length > s.MaxLength:
		return "", fmt.Errorf("expected a length of at most %d", s.MaxLength)
	case s.Enum != nil && !slices.Contains(s.Enum, value):
		return "", fmt.Errorf("expected one of %s", strings.Join(s.Enum, ", "))
	case s.Range != nil:
		// A number beyond int64 saturates, which still compares correctly.
		if n, _ := strconv.ParseInt(value, 10, 64); n < s.Range.Min || n > s.Range.Max {
			return "", fmt.Errorf("expected a number from %d to %d", s.Range.Min, s.Range.Max)
		}
	}
	if s.Check != nil {
		return value, s.Check(value)
	}
	return value, nil
}

func (t Type) parse(text string) (value string, length int, err error) {
	if t == String {
		if !utf8.ValidString(text) {
			return "", 0, errors.New("expected UTF-8 text")
		}
		return text, utf8.RuneCountInString(text), nil
	}
	text = strings.TrimSpace(text)
	bits := 32
	if t == Long || t == UnsignedLong {
		bits = 64
	}
	switch t {
	case Boolean:
		text = strings.ToLower(text)
		if text != "true" && text != "false" && text != "1" && text != "0" {
			return "", 0, errors.New("expected true, false, 1 or 0")
		}
		value = strconv.FormatBool(text == "true" || text == "1")
	case Int, Long:
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		value = strconv.FormatInt(n, 10)
	case UnsignedInt, UnsignedLong:
		var n uint64
		n, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, bits)
		value = strconv.FormatUint(n, 10)
	case DateTime:
		var instant time.Time
		instant, err = datetime.Parse(text)
		value = strings.TrimSuffix(datetime.Format(instant), "Z") + "Z" // A written time always has its zone.
	case Base64:
		var data []byte
		data, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		value, length = base64.StdEncoding.EncodeToString(data), len(data)
	default:
		_, err = hex.DecodeString(text)
		value, length = strings.ToUpper(text), len(text)/2
	}
	if err != nil {
		return "", 0, fmt.Errorf("expected a value of type %s", t)
	}
	return value, length, nil
}
