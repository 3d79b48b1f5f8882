// Package report shows the results of the planner, the fleet and the benchmark:
// as text, as Markdown, or as one HTML page that needs no other file.
package report

import (
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"
)

//go:embed page.html
var pageTemplate string

// Page is one result, independent of how it is shown.
type Page struct {
	Title string
	// Conclusion is the one sentence for a reader who reads no further.
	Conclusion string
	Summary    string
	Warnings   []string
	Sections   []Section
}

// Section shows, in this order, those of its parts that are set.
type Section struct {
	Heading string
	Note    string
	Items   []string
	Table   *Table
	Chart   *Chart
	Code    string
}

// WriteHTML writes a page without scripts or links.
func (p Page) WriteHTML(w io.Writer) error {
	duration := regexp.MustCompile(`\d (h \d+ min|min \d+ s|ms|s|min|h)\b`)
	joinWords := strings.NewReplacer(" ", "\u00a0").Replace
	page, err := template.New("page").Funcs(template.FuncMap{
		"unbroken": func(text string) string { return duration.ReplaceAllStringFunc(text, joinWords) },
		// A drawing escapes its own text.
		"desktop": func(c *Chart) template.HTML { return template.HTML(c.SVG()) },
		"phone":   func(c *Chart) template.HTML { return template.HTML(c.draw(phoneWidth)) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// WriteText writes the page for a terminal.
func (p Page) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n%s%s", Printable(p.Title), wrap(p.Conclusion), wrap(p.Summary))
	for _, warning := range p.Warnings {
		out.WriteString("\n" + wrap("Warning: "+warning))
	}
	for _, section := range p.Sections {
		fmt.Fprintf(&out, "\n%s\n%s", Printable(section.Heading), wrap(section.Note))
		for _, item := range section.Items {
			lines := strings.TrimSuffix(wrap(item), "\n")
			out.WriteString("- " + strings.ReplaceAll(lines, "\n", "\n  ") + "\n")
		}
		if section.Table != nil {
			out.WriteString(section.Table.Text())
		}
		if section.Chart != nil && section.Table != nil {
			out.WriteString("\n")
		}
		if section.Chart != nil {
			out.WriteString(section.Chart.Text())
		}
		if section.Code != "" {
			out.WriteString("\n" + section.Code)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func wrap(paragraph string) string {
	const width = 100
	var out, line string
	for word := range strings.FieldsSeq(Printable(paragraph)) {
		if line != "" && len(line)+len(word) > width {
			out += line[1:] + "\n"
			line = ""
		}
		line += " " + word
	}
	if line == "" {
		return ""
	}
	return out + line[1:] + "\n"
}
