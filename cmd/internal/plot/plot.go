// Package plot draws a measured clock: file time against system time.
package plot

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/fsclock/fsclock/clockprobe"
	"github.com/fsclock/fsclock/internal/duration"
)

const (
	panelWidth, panelHeight = 460, 390
	panelColumns            = 2
	legendHeight            = 36

	// The chart's edges within its panel.
	chartLeft, chartRight = 62, 440
	chartTop, chartBottom = 66, 338

	inkColor    = "#1f2933"
	faintColor  = "#616e7c"
	gridColor   = "#e4e7eb"
	fileColor   = "#0b62b8"
	unsafeColor = "#fbd0b4"

	longestTitle = 48
)

var errNothingToPlot = errors.New("no clock was measured, so there is nothing to plot")

// SVG draws a panel for each measured report: the staircase of
// file time against system time, with the unsafe window shaded.
func SVG(reports ...clockprobe.Report) ([]byte, error) {
	var panels []*panel
	for _, report := range reports {
		if s, ok := staircaseOf(report); ok {
			panels = append(panels, &panel{report: report, staircase: s})
		}
	}
	if len(panels) == 0 {
		return nil, errNothingToPlot
	}
	columns := min(len(panels), panelColumns)
	rows := (len(panels) + columns - 1) / columns
	width, height := columns*panelWidth, rows*panelHeight+legendHeight

	svg := new(canvas)
	svg.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="12" fill="%s" role="img">`, width, height, inkColor)
	svg.add(`<title>File time against system time</title>`)
	svg.add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	for i, p := range panels {
		svg.add(`<g transform="translate(%d %d)">`, i%columns*panelWidth, i/columns*panelHeight)
		p.draw(svg)
		svg.add(`</g>`)
	}
	drawLegend(svg, (width-panelWidth)/2+chartLeft, height-legendHeight/2)
	svg.add(`</svg>`)
	return svg.Bytes(), nil
}

type canvas struct{ bytes.Buffer }

func (c *canvas) add(format string, args ...any) {
	fmt.Fprintf(c, format+"\n", args...)
}

func (c *canvas) text(x, y float64, attributes, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" %s>`, x, y, attributes)
	_ = xml.EscapeText(c, []byte(text)) // a buffer takes every write
	c.add(`</text>`)
}

func (c *canvas) line(x1, y1, x2, y2 float64, attributes string) {
	c.add(`<path d="M%.1f %.1fL%.1f %.1f" %s/>`, x1, y1, x2, y2, attributes)
}

const (
	fileStyle   = `fill="none" stroke="` + fileColor + `" stroke-width="2.5" stroke-linejoin="round"`
	systemStyle = `stroke="` + inkColor + `" stroke-width="1.2" stroke-dasharray="5 4"`
	gridStyle   = `stroke="` + gridColor + `"`
	faintText   = `fill="` + faintColor + `"`
	middleText  = faintText + ` text-anchor="middle"`
)

func drawLegend(svg *canvas, left, middle int) {
	x, y := float64(left), float64(middle)
	svg.line(x, y, x+24, y, systemStyle)
	svg.text(x+30, y+4, faintText, "true time")
	svg.line(x+105, y, x+129, y, fileStyle)
	svg.text(x+135, y+4, faintText, "time given to a file")
	svg.add(`<rect x="%.1f" y="%.1f" width="24" height="12" fill="%s"/>`, x+262, y-6, unsafeColor)
	svg.text(x+292, y+4, faintText, "unsafe window")
}

type panel struct {
	report clockprobe.Report
	staircase
}

func (p *panel) x(system time.Duration) float64 {
	return chartLeft + (chartRight-chartLeft)*float64(system)/float64(p.span)
}

func (p *panel) y(t time.Duration) float64 {
	const margin = 6
	return chartBottom - margin - (chartBottom-chartTop-margin)*float64(t-p.low)/float64(p.high-p.low)
}

func (p *panel) draw(svg *canvas) {
	svg.text(chartLeft, 28, `font-size="15" font-weight="bold"`, p.title())
	svg.text(chartLeft, 47, faintText, p.subtitle())
	p.drawAxes(svg)

	stairs := p.stairsPath()
	svg.add(`<path d="%sV%.1fL%.1f %.1fZ" fill="%s"/>`, stairs, p.y(p.span), p.x(0), p.y(0), unsafeColor)
	svg.line(p.x(0), p.y(0), p.x(p.span), p.y(p.span), systemStyle)
	svg.add(`<path d="%s" %s/>`, stairs, fileStyle)
}

func (p *panel) title() string {
	path := []rune(p.report.Path)
	if len(path) > longestTitle {
		path = append([]rune("…"), path[len(path)-longestTitle:]...)
	}
	return string(path)
}

func (p *panel) subtitle() string {
	filesystem := "unknown filesystem"
	if mount := p.report.Mount; mount != nil {
		filesystem = cmp.Or(mount.Type, filesystem)
	}
	clock := p.report.Clock
	if clock.Continuous || clock.Tick == 0 {
		return filesystem + ": no tick seen" + p.shiftNote()
	}
	return fmt.Sprintf("%s: tick %s, unsafe window %s%s",
		filesystem, duration.Format(clock.Tick), duration.Format(clock.Window()), p.shiftNote())
}

func (p *panel) stairsPath() string {
	var path strings.Builder
	level := p.points[0].file
	fmt.Fprintf(&path, "M%.1f %.1f", p.x(0), p.y(level))
	for _, next := range p.points[1:] {
		if next.file == level {
			continue
		}
		level = next.file
		if p.continuous {
			fmt.Fprintf(&path, "L%.1f %.1f", p.x(next.system), p.y(level))
		} else {
			fmt.Fprintf(&path, "H%.1fV%.1f", p.x(next.system), p.y(level))
		}
	}
	fmt.Fprintf(&path, "H%.1f", p.x(p.span))
	return path.String()
}

func (p *panel) drawAxes(svg *canvas) {
	interval := gridInterval(p.high - p.low)
	unit, unitName := duration.Unit(p.span)
	label := func(t time.Duration) string {
		return strconv.FormatFloat(float64(t)/float64(unit), 'f', -1, 64)
	}
	for t := time.Duration(0); t <= p.span; t += interval {
		svg.line(p.x(t), chartTop, p.x(t), chartBottom, gridStyle)
		svg.text(p.x(t), chartBottom+17, middleText, label(t))
	}
	for t := p.low.Truncate(interval); t <= p.high; t += interval {
		svg.line(chartLeft, p.y(t), chartRight, p.y(t), gridStyle)
		svg.text(chartLeft-8, p.y(t)+4, faintText+` text-anchor="end"`, label(t))
	}
	svg.add(`<path d="M%d %dV%dH%d" fill="none" stroke="%s"/>`, chartLeft, chartTop, chartBottom, chartRight, faintColor)
	svg.text((chartLeft+chartRight)/2, chartBottom+37, middleText, "system time of the write ("+unitName+")")
	svg.text(-(chartTop+chartBottom)/2, 22, middleText+` transform="rotate(-90)"`, "file time ("+unitName+")")
}

// gridInterval returns 1, 2 or 5 times a power of ten, so that a range gets at most seven lines.
func gridInterval(extent time.Duration) time.Duration {
	least := max(float64(extent)/7, 1)
	power := math.Pow10(int(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return time.Duration(factor * power)
		}
	}
	return time.Duration(10 * power)
}
