package ignore

import (
	"errors"
	"fmt"
	"strings"
)

// setting is one line of a git configuration file.
type setting struct {
	key        string // "section.name" in lower case
	subsection string
	value      string
}

func parseConfig(text string) ([]setting, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
	var settings []setting
	var section, subsection string
	for rest := text; ; {
		if rest = strings.TrimLeft(rest, " \t\r\n"); rest == "" {
			return settings, nil
		}
		offset := len(text) - len(rest)
		var err error
		switch rest[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case '[':
			section, subsection, rest, err = cutHeader(rest[1:])
		default:
			var name, value string
			name, value, rest, err = cutSetting(rest)
			settings = append(settings, setting{strings.ToLower(section + "." + name), subsection, value})
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:offset], "\n"), err)
		}
	}
}

func cutHeader(text string) (section, subsection, rest string, err error) {
	end := strings.IndexAny(text, "]\"\n")
	if end >= 0 && text[end] == ']' {
		return text[:end], "", text[end+1:], nil
	}
	if end >= 0 && text[end] == '"' {
		var quoted []byte
		for i := end + 1; i+1 < len(text) && text[i] != '\n'; i++ {
			if strings.HasPrefix(text[i:], `"]`) {
				return strings.TrimSpace(text[:end]), string(quoted), text[i+2:], nil
			}
			if text[i] == '\\' {
				i++
			}
			quoted = append(quoted, text[i])
		}
	}
	return "", "", "", errors.New("unclosed section header")
}

func cutSetting(text string) (name, value, rest string, err error) {
	end := strings.IndexAny(text, "=\n#;")
	if end < 0 {
		end = len(text)
	}
	name = strings.TrimSpace(text[:end])
	rest, hasValue := strings.CutPrefix(text[end:], "=")
	if !hasValue {
		return name, "true", rest, nil
	}
	value, rest, err = cutValue(strings.TrimLeft(rest, " \t"))
	return name, value, rest, err
}

func cutValue(text string) (value, rest string, err error) {
	var bytes []byte
	kept, quoted := 0, false // kept leaves out trailing blanks
	for text != "" && text[0] != '\n' && (quoted || text[0] != '#' && text[0] != ';') {
		b := text[0]
		text = text[1:]
		switch {
		case b == '"':
			quoted = !quoted
		case b == '\\' && text != "":
			escape := strings.IndexByte("ntb\\\"", text[0])
			if escape >= 0 {
				bytes = append(bytes, "\n\t\b\\\""[escape])
			} else if text[0] != '\n' {
				return "", "", fmt.Errorf("unknown escape \\%c", text[0])
			}
			text = text[1:]
		default:
			bytes = append(bytes, b)
		}
		if quoted || b != ' ' && b != '\t' {
			kept = len(bytes)
		}
	}
	if quoted {
		return "", "", errors.New("unclosed quote")
	}
	return string(bytes[:kept]), text, nil
}
