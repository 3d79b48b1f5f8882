package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Chart plots values that are not negative against a common x axis.
type Chart struct {
	XLabel, YLabel string
	// Step is the distance on the x axis between two values of a series.
	Step float64
	// Timed means that Step is in seconds. The axis then takes the unit that suits its length.
	Timed bool
	// Categories, if set, name each value of the first series, drawn as bars.
	Categories []string
	// Logarithmic spreads the y axis by powers of ten, from Least or else 1.
	// Zero is drawn at its foot.
	Logarithmic bool
	Least       float64
	// Limit, if above zero, is marked by a line named LimitName.
	Limit     float64
	LimitName string
	Series    []Series
}

// Series is one line of a chart. Value i covers i*Step to (i+1)*Step.
type Series struct {
	Name   string
	Values []float64
}

// Counts makes a series from whole numbers.
func Counts(name string, counts []int) Series {
	values := make([]float64, len(counts))
	for i, count := range counts {
		values[i] = float64(count)
	}
	return Series{name, values}
}

// extent returns the length of the longest series and the highest value.
func (c *Chart) extent() (length int, top float64) {
	length, top = 1, max(1, c.Limit)
	for _, series := range c.Series {
		length = max(length, len(series.Values))
		for _, value := range series.Values {
			top = max(top, value)
		}
	}
	return length, top
}

// xAxis returns the label of an axis of so many values, and its end in the unit that the label names.
func (c *Chart) xAxis(length int) (label string, end float64) {
	end = float64(length) * c.Step
	switch {
	case !c.Timed:
		return c.XLabel, end
	case end > 3*3600:
		return c.XLabel + ", hours", end / 3600
	case end > 3*60:
		return c.XLabel + ", minutes", end / 60
	}
	return c.XLabel + ", seconds", end
}

func (c *Chart) least() float64 { return cmp.Or(c.Least, 1) }

// height returns how far up an axis that ends at top a value lies, from 0 to 1.
func (c *Chart) height(value, top float64) float64 {
	if c.Logarithmic {
		const foot = 0.5 // decades below the least, which set it apart from 0
		return max(0, math.Log10(value/c.least())+foot) / (math.Log10(top/c.least()) + foot)
	}
	return value / top
}

// peaks keeps the highest of every so many values, so that no spike is lost.
func peaks(values []float64, every int) []float64 {
	var kept []float64
	for chunk := range slices.Chunk(values, every) {
		kept = append(kept, slices.Max(chunk))
	}
	return kept
}

// Text draws one row of blocks for each series, or one bar for each category.
func (c *Chart) Text() string {
	const columns = 64
	length, top := c.extent()
	if len(c.Categories) > 0 {
		table := Table{Columns: []string{c.XLabel, c.YLabel}}
		for i, value := range c.Series[0].Values {
			bar := strings.Repeat("█", int(math.Ceil(value/top*columns*3/4)))
			table.Add(c.Categories[i], strings.TrimSpace(bar+" "+Count(int(value))))
		}
		return table.Text()
	}
	every, blocks := (length+columns-1)/columns, []rune(" ▁▂▃▄▅▆▇█")
	label, end := c.xAxis(length)
	scale := fmt.Sprintf("%s, 0 to %s; height 0 to %s", label, Rate(end), Rate(top))
	if c.Logarithmic {
		scale += ", logarithmic"
	}
	table := Table{Columns: []string{"", scale}}
	for _, series := range c.Series {
		var row []rune
		for _, value := range peaks(series.Values, every) {
			row = append(row, blocks[int(math.Ceil(c.height(value, top)*8))])
		}
		table.Add(series.Name, string(row))
	}
	return table.Text()
}
