package sample

import "strings"

// CSV is a dialect of RFC 4180 (TR-069 N.3.4). Package encoding/csv cannot
// change the quote or the row separator.
type CSV struct {
	FieldSeparator, RowSeparator, Quote string
}

// AppendRow appends one row with its separator.
func (c CSV) AppendRow(out []byte, fields ...string) []byte {
	special := "\r\n" + c.FieldSeparator + c.RowSeparator + c.Quote
	for i, field := range fields {
		if i > 0 {
			out = append(out, c.FieldSeparator...)
		}
		if needsApostrophe(field) {
			field = "'" + field
		}
		// A lone empty field would read as a blank line.
		if strings.ContainsAny(field, special) || field == "" && len(fields) == 1 {
			field = c.Quote + strings.ReplaceAll(field, c.Quote, c.Quote+c.Quote) + c.Quote
		}
		out = append(out, field...)
	}
	return append(out, c.RowSeparator...)
}

// needsApostrophe reports whether a spreadsheet could run field as a formula,
// which quotes do not prevent. A subscriber chooses some text, such as an SSID.
// Signed numbers, and lists of them, stay as they are. An apostrophe gets
// another, so that a collector can always take the first one off.
func needsApostrophe(field string) bool {
	if field == "" {
		return false
	}
	switch field[0] {
	case '=', '@', '\t', '\r', '\n', '\'':
		return true
	case '+', '-':
		return strings.Trim(field, "0123456789+-.,: ") != ""
	}
	return false
}
