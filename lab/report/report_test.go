package report

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestTextStaysTextInEveryFormat(t *testing.T) {
	const text = "<script>&\x1b[2J|\n\u202e\xff"
	table := &Table{Columns: []string{text, text}, Rows: [][]string{{text, text}}}
	lines := &Chart{XLabel: text, YLabel: text, Step: 1, Limit: 1, LimitName: text, Series: []Series{{text, []float64{1}}}}
	bars := &Chart{Categories: []string{text}, Series: lines.Series}
	page := Page{text, text, text, []string{text}, []Section{{text, text, []string{text}, table, lines, ""}, {Chart: bars}}}
	var html, plain strings.Builder
	if err := page.WriteHTML(&html); err != nil || strings.Contains(html.String(), "<script") {
		t.Errorf("%v\n%s", err, &html)
	}
	if err := page.WriteText(&plain); err != nil || strings.ContainsAny(plain.String(), "\x1b\u202e") {
		t.Errorf("%v\n%q", err, &plain)
	}
	if markdown := table.Markdown(); strings.Count(markdown, "\n") != 3 || strings.Count(markdown, `\|`) != 4 {
		t.Errorf("got %q", markdown)
	}
}

func TestChartsSurviveOddData(t *testing.T) {
	for _, values := range [][]float64{nil, {0}, {0.2, 1e9}, make([]float64, 100_000)} {
		for _, logarithmic := range []bool{false, true} {
			chart := Chart{Step: 0.1, Logarithmic: logarithmic, Series: []Series{{"a", values}}}
			svg := chart.SVG()
			if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || len(svg) > 20_000 {
				t.Errorf("%v\n%.2000s", err, svg)
			}
			if rows := strings.Count(chart.Text(), "\n"); rows != 2 {
				t.Errorf("%d rows of text", rows)
			}
		}
	}
}

func TestALongSeriesKeepsItsSpike(t *testing.T) {
	values := make([]float64, 10_000)
	values[4321] = 7
	if text := (&Chart{Step: 1, Series: []Series{{"a", values}}}).Text(); strings.Count(text, "█") != 1 {
		t.Errorf("got %s", text)
	}
}

func TestFormats(t *testing.T) {
	for want, got := range map[string]string{
		"1,002,003": Count(1002003), "0.42 ms": Seconds(0.00042), "805 ms": Seconds(0.805),
		"2.2 s": Seconds(2.2), "1 h": Seconds(3599.7), "1 min": Seconds(59.96), "40 min 36 s": Seconds(2436),
		"26 h 5 min": Seconds(93_900), "0 to 3 min 44 s": Window(0, 224), "0.25": Rate(0.25), "1,235": Rate(1234.5), "1 box": Boxes(1),
		`机顶盒 "a"\t\xff`: Printable("机顶盒 \"a\"\t\xff"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATimedAxisTakesASuitableUnit(t *testing.T) {
	for seconds, want := range map[int]string{90: "Time, seconds, 0 to 90;", 600: "Time, minutes, 0 to 10;", 18_000: "Time, hours, 0 to 5;"} {
		chart := Chart{XLabel: "Time", Step: 1, Timed: true, Series: []Series{{"a", make([]float64, seconds)}}}
		if text := chart.Text(); !strings.Contains(text, want) {
			t.Errorf("want %q in %s", want, text)
		}
	}
}

func TestADurationStaysOnOneLine(t *testing.T) {
	var html strings.Builder
	const want = "in 2\u00a0min\u00a015\u00a0s or 1\u00a0h, for 3 sessions"
	if err := (Page{Conclusion: "in 2 min 15 s or 1 h, for 3 sessions"}).WriteHTML(&html); err != nil || !strings.Contains(html.String(), want) {
		t.Errorf("%v\n%s", err, &html)
	}
}
