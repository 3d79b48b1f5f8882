package configs

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/internal/redact"
)

func (d *decoder) decodeScalar(s slot, n *node) {
	if n.kind != scalarNode {
		d.fail(s.key, n, "expected a single value; one that has brackets, braces or a colon and a space must be in quotes")
		return
	}
	if s.secret && strings.HasSuffix(n.text, "\n") {
		// Nothing would ever show why the login fails.
		d.fail(s.key, n, "the value ends in a line break; write it on one line, without | or >")
		return
	}
	err := setScalar(s, n.text)
	switch {
	case err == nil:
	case !s.secret:
		d.fail(s.key, n, fmt.Sprintf("%.100q: %s", redact.URL(n.text), explain(err)))
	case isText(s.value.Type()):
		d.fail(s.key, n, "the value is not valid") // Another package's error may quote it.
	default:
		d.fail(s.key, n, err.Error())
	}
}

func setScalar(s slot, text string) error {
	if tag := s.tag.Get("oneof"); tag != "" {
		choices := strings.Split(tag, ",")
		chosen := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(text)) })
		if chosen < 0 {
			return errors.New("expected one of " + strings.Join(choices, ", "))
		}
		text = choices[chosen]
	}
	value := s.value
	switch {
	case isText(value.Type()):
		value.Set(newValue(value.Type())) // The default may share a slice or a map.
		return value.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case value.Kind() == reflect.String:
		value.SetString(text)
		return nil
	case value.Kind() == reflect.Bool:
		truth, err := declared.ParseBool(text)
		value.SetBool(truth)
		return err
	case value.Type() == reflect.TypeFor[time.Duration]():
		return setDuration(s, text)
	case value.CanInt():
		top := int64(1)<<(value.Type().Bits()-1) - 1
		number, err := parseWithin(s, text, strconv.ParseInt, -top-1, top)
		value.SetInt(number)
		return err
	case value.CanUint():
		number, err := parseWithin(s, text, strconv.ParseUint, 0, ^uint64(0)>>(64-value.Type().Bits()))
		value.SetUint(number)
		return err
	}
	return fmt.Errorf("a setting cannot have the type %s", value.Type())
}

// parseWithin reads a whole number between the limits of its tags or else of its
// type. A leading zero does not make it octal.
func parseWithin[N int64 | uint64](s slot, text string, parse func(string, int, int) (N, error), low, high N) (N, error) {
	if limit, err := parse(s.tag.Get("min"), 10, 64); err == nil {
		low = limit
	}
	if limit, err := parse(s.tag.Get("max"), 10, 64); err == nil {
		high = limit
	}
	digits, base := strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), "+"), 10
	if len(digits) > 2 && digits[0] == '0' && digits[1] > '9' {
		base = 0
	}
	number, err := parse(strings.TrimSuffix(digits, ".0"), base, 64) // As programs that write JSON may spell it.
	if err != nil || number < low || number > high {
		return 0, fmt.Errorf("expected a whole number from %d to %d", low, high)
	}
	return number, nil
}

func setDuration(s slot, text string) error {
	spelt := strings.TrimSpace(text)
	if strings.Trim(spelt, "0123456789._+-") == "" {
		spelt = strings.ReplaceAll(spelt, "_", "") + "s"
	}
	// Spaces may stand around a unit, but "1 30s" is not 130 seconds.
	words := strings.Fields(spelt)
	duration, err := time.ParseDuration(strings.Join(words, ""))
	for i := 1; i < len(words); i++ {
		if before := words[i-1]; before[len(before)-1] <= '9' && words[i][0] <= '9' {
			err = strconv.ErrSyntax
		}
	}
	if err != nil {
		return errors.New("expected seconds, or a duration such as 500ms, 90s, 15m or 1h30m")
	}
	low, high := cmp.Or(s.tag.Get("min"), "0s"), s.tag.Get("max")
	if limit, _ := time.ParseDuration(low); duration < limit {
		return errors.New("expected at least " + low)
	}
	if limit, err := time.ParseDuration(high); err == nil && duration > limit {
		return errors.New("expected at most " + high)
	}
	s.value.SetInt(int64(duration))
	return nil
}
