package sample

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// AppendFlat appends a JSON object with a member for each value (TR-069 N.3.5.4).
func AppendFlat(out []byte, values []Value) []byte {
	out = append(out, '{')
	for _, v := range values {
		out = v.appendJSON(appendKey(out, v.Name))
	}
	return append(out, '}')
}

// AppendNested appends a JSON object that branches at each dot in a name
// (TR-069 N.3.5.3).
func AppendNested(out []byte, values []Value) []byte {
	index := make(map[string]int, len(values))
	names := make([]string, len(values))
	for i, v := range values {
		index[v.Name] = i
		names[i] = v.Name
	}
	slices.Sort(names) // Names with a common prefix become neighbours.

	var open []string // the names of the objects being written, each with its dot
	out = append(out, '{')
	for _, name := range names {
		start := 0
		for len(open) > 0 {
			if last := open[len(open)-1]; strings.HasPrefix(name, last) {
				start = len(last)
				break
			}
			open = open[:len(open)-1]
			out = append(out, '}')
		}
		for i := start; i < len(name); i++ {
			if name[i] != '.' {
				continue
			}
			// Alternative names can make A a value and A.B another. The dot then stays in the key.
			if _, isValue := index[name[:i]]; !isValue {
				out = append(appendKey(out, name[start:i]), '{')
				open = append(open, name[:i+1])
				start = i + 1
			}
		}
		out = values[index[name]].appendJSON(appendKey(out, name[start:]))
	}
	return append(out, strings.Repeat("}", len(open)+1)...)
}

func appendKey(out []byte, key string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, key), ':')
}

// appendJSON keeps numbers and booleans native (TR-069 N.3.5.5).
func (v Value) appendJSON(out []byte) []byte {
	if v.Type == datamodel.Boolean || v.Type.IsInteger() {
		if canonical, err := (datamodel.Spec{Type: v.Type}).Canonical(v.Text); err == nil {
			return append(out, canonical...)
		}
	}
	return appendString(out, v.Text)
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Any string can be encoded.
	return append(out, quoted...)
}
