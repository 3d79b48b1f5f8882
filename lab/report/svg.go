package report

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

const (
	svgWidth, svgHeight = 820, 320
	plotLeft, plotRight = 84.0, 792.0
	plotTop, plotBottom = 40.0, 270.0
	mostPoints          = 700
)

// colour follows Okabe and Ito's palette, which colour-blind readers can tell apart.
func colour(series int) string {
	palette := [...]string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}
	return palette[series%len(palette)]
}

// drawing holds a chart while its SVG is written.
type drawing struct {
	strings.Builder
	*Chart
	top float64
}

// SVG returns the chart as an image that also stands alone as a file.
func (c *Chart) SVG() string {
	length, top := c.extent()
	d := &drawing{Chart: c}
	fmt.Fprintf(d, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#465162">`+
		"\n<title>%s</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n", svgWidth, svgHeight, escape(c.YLabel))
	d.yAxis(top)
	if len(c.Categories) > 0 {
		d.bars()
	} else {
		d.lines(length)
	}
	d.text((plotLeft+plotRight)/2, svgHeight-8, "middle", c.XLabel)
	d.WriteString("</svg>\n")
	return d.String()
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
	return plotBottom - d.height(value, d.top)*(plotBottom-plotTop)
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
	for _, tick := range ticks {
		fmt.Fprintf(d, `<path d="M%g %.1fH%g" stroke="#e1e5eb"/>`+"\n", plotLeft, d.y(tick), plotRight)
		d.text(plotLeft-8, d.y(tick)+4, "end", tickLabel(tick))
	}
	fmt.Fprintf(d, `<text transform="translate(13 %g) rotate(-90)" text-anchor="middle">%s</text>`+"\n", (plotTop+plotBottom)/2, escape(d.YLabel))
}

func (d *drawing) bars() {
	width := (plotRight - plotLeft) / float64(len(d.Categories))
	for i, value := range d.Series[0].Values {
		left := plotLeft + float64(i)*width
		fmt.Fprintf(d, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n",
			left+width*0.1, d.y(value), width*0.8, plotBottom-d.y(value), colour(0))
		d.text(left+width/2, d.y(value)-5, "middle", tickLabel(value))
		d.text(left+width/2, plotBottom+18, "middle", d.Categories[i])
	}
}

func (d *drawing) lines(length int) {
	span := float64(length) * d.Step
	x := func(value float64) float64 { return plotLeft + min(1, value/span)*(plotRight-plotLeft) }
	for tick, step := 0.0, roundStep(span, 8); tick <= span; tick += step {
		fmt.Fprintf(d, `<path d="M%.1f %gv4" stroke="#8993a3"/>`+"\n", x(tick), plotBottom)
		d.text(x(tick), plotBottom+18, "middle", tickLabel(tick))
	}
	legend := plotLeft
	draw := func(name, path, stroke string) {
		fmt.Fprintf(d, `<path d="%sM%.1f 16h22" fill="none" stroke-linejoin="round" %s/>`+"\n", path, legend, stroke)
		d.text(legend+28, 20, "start", name)
		legend += 46 + textWidth(name)
	}
	every := (length + mostPoints - 1) / mostPoints
	for i, series := range d.Series {
		var path strings.Builder
		fmt.Fprintf(&path, "M%g %g", plotLeft, plotBottom)
		for j, value := range peaks(series.Values, every) {
			fmt.Fprintf(&path, "V%.1fH%.1f", d.y(value), x(float64((j+1)*every)*d.Step))
		}
		draw(series.Name, path.String(), `stroke-width="1.8" stroke="`+colour(i)+`"`)
	}
	if d.Limit > 0 {
		draw(d.LimitName, fmt.Sprintf("M%g %.1fH%g", plotLeft, d.y(d.Limit), plotRight), `stroke="#1c2430" stroke-dasharray="5 4"`)
	}
}
