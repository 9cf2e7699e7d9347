package settlecmd

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/fsclock/fsclock/cmd/internal/cli"
)

// listFlags choose how a list of paths is printed.
type listFlags struct{ json, zero bool }

func (f *listFlags) register(cmd *cli.Command) {
	cmd.BoolVar(&f.json, "json", false, "print JSON")
	cmd.BoolVar(&f.zero, "zero", false, "end each line with NUL, and escape nothing")
	cmd.Letter('z', "zero")
	cmd.Exclusive("json", "zero")
}

// listPrinter prints lines that end in a path, or a JSON array of objects that begin with one.
type listPrinter struct {
	listFlags
	out   *bufio.Writer
	count int
}

func (a *app) newListPrinter(flags listFlags) *listPrinter {
	return &listPrinter{listFlags: flags, out: bufio.NewWriterSize(a.stdout, 64<<10)}
}

// line prints lead and path. As in sha256sum, a line whose path is escaped starts with a backslash.
func (p *listPrinter) line(lead []byte, path string) {
	end := byte('\n')
	if p.zero {
		end = 0
	} else if needsEscape(path) {
		p.out.WriteByte('\\')
		path = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(path)
	}
	p.out.Write(lead)
	p.out.WriteString(path)
	p.out.WriteByte(end)
}

func needsEscape(path string) bool {
	return strings.IndexByte(path, '\\') >= 0 || strings.IndexByte(path, '\n') >= 0 || strings.IndexByte(path, '\r') >= 0
}

// object prints the path and then fields, which start with a comma. JSON cannot
// hold a name that is not UTF-8, so such a name is also given in base64.
func (p *listPrinter) object(path string, fields []byte) {
	line := p.out.AvailableBuffer()
	if p.count++; p.count == 1 {
		line = append(line, "[\n"...)
	} else {
		line = append(line, ",\n"...)
	}
	line = append(line, `{"path":`...)
	if isPlainJSON(path) {
		line = append(append(append(line, '"'), path...), '"')
	} else {
		quoted, _ := json.Marshal(path) // a string always marshals
		line = append(line, quoted...)
		if !utf8.ValidString(path) {
			line = append(base64.StdEncoding.AppendEncode(append(line, `,"path_base64":"`...), []byte(path)), '"')
		}
	}
	p.out.Write(append(append(line, fields...), '}'))
}

func isPlainJSON(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// finish ends the list, and reports any failure to write it.
func (p *listPrinter) finish() error {
	switch {
	case p.json && p.count == 0:
		p.out.WriteString("[]\n")
	case p.json:
		p.out.WriteString("\n]\n")
	}
	return p.out.Flush()
}
