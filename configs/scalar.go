package configs

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/internal/configschema"
	"github.com/stbagent/stbagent/internal/redact"
)

// scalarValue returns nil after a mistake.
func (l *loader) scalarValue(e entry) any {
	text := e.node.Value
	switch value, err := parseScalar(e.Field, text); {
	case e.node.Kind != yaml.ScalarNode:
		l.fail(e, "expected a single value; one that has brackets, braces or a colon and a space must be in quotes")
	case e.secret && strings.HasSuffix(text, "\n"): // Nothing would ever show why the login fails.
		l.fail(e, "the value ends in a line break; write it on one line, without | or >")
	case err == nil:
		return value
	case !e.secret:
		l.fail(e, fmt.Sprintf("%.100q: %s", redact.URL(text), explain(err)))
	case e.IsText:
		l.fail(e, "the value is not valid") // Another package's error may quote it.
	default:
		l.fail(e, err.Error())
	}
	return nil
}

func parseScalar(field *configschema.Field, text string) (any, error) {
	if field.Choices != nil {
		chosen := slices.IndexFunc(field.Choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(text)) })
		if chosen < 0 {
			return nil, field.NotAChoice()
		}
		text = field.Choices[chosen]
	}
	switch {
	case field.IsText:
		value := reflect.New(field.Type)
		err := value.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		return value.Elem().Interface(), err
	case field.Type.Kind() == reflect.String:
		return text, nil
	case field.Type.Kind() == reflect.Bool:
		return declared.ParseBool(text)
	case field.IsDuration():
		duration, err := parseDuration(text)
		if err != nil {
			return nil, errors.New("expected seconds, or a duration such as 500ms, 90s, 15m or 1h30m")
		}
		return duration, field.CheckNumber(int64(duration))
	}
	number, err := parseWholeNumber(text)
	if err != nil {
		return nil, field.NotInRange()
	}
	return number, field.CheckNumber(number)
}

// parseWholeNumber takes 0x50, but a leading zero does not make a number octal.
func parseWholeNumber(text string) (int64, error) {
	digits := strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), "+")
	digits = strings.TrimSuffix(digits, ".0") // As programs that write JSON may spell it.
	if len(digits) > 2 && digits[0] == '0' && digits[1] > '9' {
		return strconv.ParseInt(digits, 0, 64)
	}
	return strconv.ParseInt(digits, 10, 64)
}

func parseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.Trim(text, "0123456789._+-") == "" {
		text = strings.ReplaceAll(text, "_", "") + "s"
	}
	// Spaces may stand around a unit, but "1 30s" is not 130 seconds.
	words := strings.Fields(text)
	for i := 1; i < len(words); i++ {
		if before := words[i-1]; before[len(before)-1] <= '9' && words[i][0] <= '9' {
			return 0, strconv.ErrSyntax
		}
	}
	return time.ParseDuration(strings.Join(words, ""))
}
