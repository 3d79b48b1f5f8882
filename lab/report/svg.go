package report

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

// A page holds each chart in both widths, so that a phone shows it whole and its text stays legible.
const (
	desktopWidth, phoneWidth = 820.0, 360.0
	plotHeight               = 230.0
	lineHeight               = 20.0
	mostPoints               = 700
)

// colour follows Okabe and Ito's palette, which colour-blind readers can tell apart.
func colour(series int) string {
	palette := [...]string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}
	return palette[series%len(palette)]
}

// drawing holds a chart while its SVG is written. The plot's upper edge is at y = 0.
type drawing struct {
	strings.Builder
	*Chart
	// top is the value at the end of the y axis.
	top float64
	// left and right are the edges of the plot.
	left, right float64
	// legendX and legendY are where the next entry of the legend goes.
	legendX, legendY float64
}

// SVG returns the chart as an image that also stands alone as a file.
func (c *Chart) SVG() string { return c.draw(desktopWidth) }

func (c *Chart) draw(width float64) string {
	const above = 2 * lineHeight
	length, top := c.extent()
	label, end := c.xAxis(length)
	d := &drawing{Chart: c, right: width - 16, legendY: plotHeight + 2*lineHeight}
	d.text(0, -lineHeight, "start", c.YLabel)
	d.yAxis(top)
	d.text((d.left+d.right)/2, d.legendY, "middle", label)
	if len(c.Categories) > 0 {
		d.bars()
	} else {
		d.lines(length, end)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 %g %g %g" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#465162">`+
		"\n<title>%s</title>\n"+`<rect y="%[1]g" width="100%%" height="100%%" fill="#fff"/>`+"\n%[5]s</svg>\n",
		-above, width, above+d.legendY+lineHeight/2, escape(c.YLabel), d.String())
}

func escape(text string) string { return html.EscapeString(Printable(text)) }

// textWidth estimates generously, since the reader's font is not known.
func textWidth(text string) (width float64) {
	for _, r := range text {
		switch {
		case strings.ContainsRune(" ,.fijlrt", r):
			width += 4.5
		case strings.ContainsRune("mwMW", r):
			width += 12.5
		default:
			width += 8
		}
	}
	return width
}

func (d *drawing) y(value float64) float64 {
	return plotHeight * (1 - d.height(value, d.top))
}

func (d *drawing) text(x, y float64, anchor, text string) {
	fmt.Fprintf(d, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, escape(text))
}

// roundStep returns 1, 2 or 5 times a power of ten that cuts span into at most parts.
func roundStep(span, parts float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/parts)))
	for _, factor := range []float64{1, 2, 5} {
		if power*factor*parts >= span {
			return power * factor
		}
	}
	return power * 10
}

func tickLabel(value float64) string {
	if value >= 1000 {
		return Count(int(value))
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

func (d *drawing) yAxis(highest float64) {
	ticks := []float64{0}
	step := max(1, roundStep(highest, 5))
	for d.top < highest {
		if d.Logarithmic {
			d.top = max(d.least(), d.top*10)
		} else {
			d.top += step
		}
		ticks = append(ticks, d.top)
	}
	d.left = textWidth(tickLabel(d.top)) + 20
	for _, tick := range ticks {
		fmt.Fprintf(d, `<path d="M%g %.1fH%g" stroke="#e1e5eb"/>`+"\n", d.left, d.y(tick), d.right)
		d.text(d.left-8, d.y(tick)+4, "end", tickLabel(tick))
	}
}

func (d *drawing) bars() {
	width := (d.right - d.left) / float64(len(d.Categories))
	labelEvery := int(math.Ceil(textWidth("10,000") / width))
	for i, value := range d.Series[0].Values {
		left := d.left + float64(i)*width
		fmt.Fprintf(d, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n",
			left+width*0.1, d.y(value), width*0.8, plotHeight-d.y(value), colour(0))
		if labelEvery == 1 {
			d.text(left+width/2, d.y(value)-5, "middle", tickLabel(value))
		}
		if i%labelEvery == 0 {
			d.text(left+width/2, plotHeight+18, "middle", d.Categories[i])
		}
	}
}

func (d *drawing) lines(length int, span float64) {
	x := func(value float64) float64 { return d.left + min(1, value/span)*(d.right-d.left) }
	for tick, step := 0.0, roundStep(span, min(8, (d.right-d.left)/45)); tick <= span; tick += step {
		fmt.Fprintf(d, `<path d="M%.1f %gv4" stroke="#8993a3"/>`+"\n", x(tick), plotHeight)
		d.text(x(tick), plotHeight+18, "middle", tickLabel(tick))
	}
	d.legendX = d.right // the legend begins on a new line
	every := (length + mostPoints - 1) / mostPoints
	for i, series := range d.Series {
		var path strings.Builder
		fmt.Fprintf(&path, "M%g %g", d.left, plotHeight)
		for j, value := range peaks(series.Values, every) {
			fmt.Fprintf(&path, "V%.1fH%.1f", d.y(value), x(span*float64((j+1)*every)/float64(length)))
		}
		d.namedLine(series.Name, path.String(), `stroke-width="1.8" stroke="`+colour(i)+`"`)
	}
	if d.Limit > 0 {
		d.namedLine(d.LimitName, fmt.Sprintf("M%g %.1fH%g", d.left, d.y(d.Limit), d.right), `stroke="#1c2430" stroke-dasharray="5 4"`)
	}
}

// namedLine draws a line and its entry in the legend.
func (d *drawing) namedLine(name, path, stroke string) {
	const sample, gap = 28, 18
	if d.legendX+sample+textWidth(name) > d.right {
		d.legendX = d.left
		d.legendY += lineHeight
	}
	fmt.Fprintf(d, `<path d="%sM%.1f %gh22" fill="none" stroke-linejoin="round" %s/>`+"\n", path, d.legendX, d.legendY-4, stroke)
	d.text(d.legendX+sample, d.legendY, "start", name)
	d.legendX += sample + textWidth(name) + gap
}
