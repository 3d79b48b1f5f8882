package report

import (
	"strings"
	"text/tabwriter"
)

// Table has a name in its first column and figures in the others.
type Table struct {
	Columns []string
	Rows    [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Text aligns the columns with spaces.
func (t *Table) Text() string {
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Columns}, t.Rows...) {
		_, _ = aligned.Write([]byte(join(row, "\t", Printable) + "\n")) // a Builder cannot fail
	}
	_ = aligned.Flush()
	return out.String()
}

// Markdown returns a GitHub table.
func (t *Table) Markdown() string {
	markup := strings.NewReplacer("|", `\|`, "<", "&lt;")
	line := func(row []string) string {
		return "| " + join(row, " | ", func(cell string) string { return markup.Replace(Printable(cell)) }) + " |\n"
	}
	var out strings.Builder
	out.WriteString(line(t.Columns) + "|---|" + strings.Repeat("--:|", len(t.Columns)-1) + "\n")
	for _, row := range t.Rows {
		out.WriteString(line(row))
	}
	return out.String()
}

func join(cells []string, separator string, escape func(string) string) string {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = escape(cell)
	}
	return strings.Join(escaped, separator)
}
