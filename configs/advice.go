package configs

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/internal/redact"
)

// nearest returns the candidate that name is probably a typo of, if there is one.
func nearest(name string, candidates []string) (best string) {
	limit := min(1+len(name)/4, 3)
	for _, candidate := range candidates {
		if len(name) > len(candidate)+limit {
			continue
		}
		if distance := editDistance(strings.ToLower(name), strings.ToLower(candidate)); distance <= limit {
			best = candidate
			limit = distance - 1
		}
	}
	return best
}

// editDistance counts a swap of neighbours as one edit.
func editDistance(a, b string) int {
	var twoBack, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(previous[j], row[j-1], twoBack[j-2])
			default:
				row[j] = 1 + min(previous[j], row[j-1], previous[j-1])
			}
		}
		twoBack, previous = previous, row
	}
	return previous[len(b)]
}

// keyAdvice says what an unknown key was probably meant to be, if it can tell.
// It also returns the part of the key that is safe to show.
func keyAdvice(name string, fields []entry) (shown, advice string) {
	// In "password:hunter2" the value has become part of the key.
	if end := strings.IndexAny(name, ":= "); end >= 0 {
		return name[:end] + "...", "expected a colon and a space between key and value"
	}
	if near := nearest(name, namesOf(fields)); near != "" {
		return name, "did you mean " + near + "?"
	}
	// The key may have lost its indentation, or be written with dots.
	var keys []string
	for _, section := range fields {
		for _, field := range section.Fields {
			if section.isSection() && (name == field.Name || name == section.Name+"."+field.Name) {
				keys = append(keys, section.key+"."+field.Name)
			}
		}
	}
	if keys == nil {
		return name, ""
	}
	return name, "did you mean " + strings.Join(keys, " or ") + ", inside its section?"
}

func namesOf(fields []entry) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func commandAdvice(line string, secret bool) string {
	example := strings.Fields(line)
	switch {
	case secret:
		example = []string{"program", "argument"}
	case strings.ContainsAny(line, "|&;<>$`*'\"\\\n"):
		example = []string{"/bin/sh", "-c", line}
	}
	return "expected a list, because no shell reads a command: " + formatList(example)
}

// syntaxAdvice points at a likely cause that a parser's message does not name.
func syntaxAdvice(text string) string {
	lines := strings.Split(text, "\n")
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "{")
	for i, line := range lines {
		var cause string
		switch bare := strings.TrimSpace(line); {
		case strings.HasPrefix(bare, "```"):
			cause = "is a Markdown fence"
		case strings.HasPrefix(bare, "//") || isJSON && strings.HasPrefix(bare, "#"):
			cause = "is a comment that this format does not allow"
		case strings.HasPrefix(bare, "#"):
			continue
		case strings.Contains(line, "\u00A0"):
			cause = "has a no-break space"
		case !isJSON && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			cause = "is indented with a tab, which YAML does not allow"
		case !isJSON && (strings.Contains(line, ": @") || strings.Contains(line, ": %") || strings.Contains(line, ": `")):
			cause = "has a value that begins with @, % or `, which must be in quotes"
		case isJSON && strings.HasSuffix(bare, ",") && i+1 < len(lines) && strings.IndexAny(strings.TrimSpace(lines[i+1]), "]}") == 0:
			cause = "ends in a comma with nothing after it"
		default:
			continue
		}
		return " (line " + strconv.Itoa(i+1) + " " + cause + ")"
	}
	return ""
}

// explain words an error from another package. url.Parse quotes pieces of a
// password that it takes for something else.
func explain(err error) string {
	if bad, ok := errors.AsType[*url.Error](err); ok && redact.URL(bad.URL) != bad.URL {
		return strings.ReplaceAll(err.Error(), bad.Error(), "not a valid URL; percent-encode special characters in its password")
	}
	return err.Error()
}

// redactURLs hides the secrets of each URL in a message, be it a word or in quotes.
func redactURLs(message string) string {
	quotedOrWord := regexp.MustCompile(`"(?:\\.|[^"\\])*"|[^\s"]+`)
	return quotedOrWord.ReplaceAllStringFunc(message, func(token string) string {
		if token[0] == '"' {
			return `"` + redact.URL(token[1:len(token)-1]) + `"`
		}
		return redact.URL(token)
	})
}
