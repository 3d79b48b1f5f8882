package mtp

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxOffered is how many of a broker's subscribe-topic properties are followed.
const maxOffered = 16

// CheckTopic refuses a name that cannot be published to (MQTT 5 1.5.4 and 4.7).
func CheckTopic(name string) error {
	switch {
	case name == "":
		return errors.New("the topic is empty")
	case strings.ContainsAny(name, "+#"):
		return errors.New("a topic must not hold the wildcards + and #")
	case len(name) > math.MaxUint16 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a topic must be text of at most 65535 bytes, without control characters")
	}
	return nil
}

// chooseTopics returns the Response Topic (R-MQTT.21) and the filters to subscribe
// to (R-MQTT.15). Those with wildcards come first, since they may cover the others.
func chooseTopics(server Server, responseInformation string, offered []string) (response string, filters []string) {
	offered = offered[:min(len(offered), maxOffered)]
	for _, candidate := range slices.Concat([]string{responseInformation, server.Topic}, offered) {
		if CheckTopic(candidate) == nil {
			response = candidate
			break
		}
	}
	filters = slices.Concat(offered, []string{server.Filter, response, server.Topic})
	filters = slices.DeleteFunc(filters, func(filter string) bool { return filter == "" })
	slices.SortStableFunc(filters, func(a, b string) int {
		return cmp.Or(strings.Count(b, "#")-strings.Count(a, "#"), strings.Count(b, "+")-strings.Count(a, "+"))
	})
	return response, slices.Compact(filters)
}

// isShared reports a filter on which No Local is an error (MQTT 5 3.8.3.1).
func isShared(filter string) bool { return strings.HasPrefix(filter, "$share/") }

// isCovered reports whether one of others matches every topic that filter matches.
func isCovered(filter string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		wide, narrow := strings.Split(other, "/"), strings.Split(filter, "/")
		for i, level := range wide {
			switch {
			case level == "#":
				return true
			case i == len(narrow), narrow[i] == "#", level != "+" && level != narrow[i]:
				return false
			}
		}
		return len(wide) == len(narrow)
	})
}
