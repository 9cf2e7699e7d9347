package probecmd

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
)

const (
	pageWidth  = 78
	labelWidth = 22
)

// A page gathers headings, each with indented lines below it.
type page struct{ strings.Builder }

func (p *page) heading(path string) {
	if p.Len() > 0 {
		p.blank()
	}
	p.WriteString(terminal.Printable(path) + "\n")
}

func (p *page) blank() {
	p.WriteString("\n")
}

func (p *page) line(text string) {
	p.WriteString("  " + text + "\n")
}

func (p *page) field(label, value string) {
	p.line(fmt.Sprintf("%-*s%s", labelWidth, label, value))
}

// sentence wraps text under a bullet.
func (p *page) sentence(text string) {
	line := "-"
	for word := range strings.FieldsSeq(text) {
		if utf8.RuneCountInString(line+word) >= pageWidth {
			p.line(line)
			line = " "
		}
		line += " " + word
	}
	p.line(line)
}
