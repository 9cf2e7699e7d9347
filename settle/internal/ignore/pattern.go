package ignore

import "strings"

const byteOrderMark = "\xef\xbb\xbf"

// pattern is one line of an ignore file. git-pkgs/gitignore v1.4.0 could not stand in: it took
// half a stat for each file (710 ns to our 21, on 163 lines), and differs from git on "[a/b]".
type pattern struct {
	folders     []segment // the way from the file's folder to the entry's
	name        segment
	negated     bool
	foldersOnly bool
}

// parsePatterns leaves out malformed lines, which match nothing in git.
// With ignoreCase the patterns expect names in lower case.
func parsePatterns(text string, ignoreCase bool) []pattern {
	var patterns []pattern
	for line := range strings.SplitSeq(strings.TrimPrefix(text, byteOrderMark), "\n") {
		line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
		if line == "" || line[0] == '#' {
			continue
		}
		if p, ok := parsePattern(trimUnescapedSpaces(line), ignoreCase); ok {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

func parsePattern(line string, ignoreCase bool) (p pattern, ok bool) {
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.foldersOnly = strings.CutSuffix(line, "/")
	anchored := strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if !anchored {
		p.folders = []segment{{anyDepth: true}}
	}
	for more := true; more; {
		if p.name, line, more, ok = parseSegment(line, ignoreCase); !ok {
			return p, false
		}
		// A final "**" stands for any folders and then any name.
		repeated := p.name.anyDepth && len(p.folders) > 0 && p.folders[len(p.folders)-1].anyDepth
		if (more || p.name.anyDepth) && !repeated {
			p.folders = append(p.folders, p.name)
		}
	}
	return p, true
}

// parseSegment parses up to the next slash; more reports that there was one.
func parseSegment(text string, ignoreCase bool) (s segment, rest string, more, ok bool) {
	untilSlash, _, _ := strings.Cut(text, "/")
	current, stars := make(run, 0, len(untilSlash)), 0
	for text != "" && !more {
		next := atom{literal: text[0]}
		text = text[1:]
		switch next.literal {
		case '*':
			if stars++; len(current) > 0 || len(s.runs) == 0 {
				s.runs, current = append(s.runs, current), current[len(current):]
			}
			continue
		case '?':
			next.set = &anyByte
		case '[':
			if next.set, text = parseBracket(text, ignoreCase); next.set == nil {
				return s, "", false, false
			}
		case '\\':
			if text == "" {
				return s, "", false, false
			}
			next.literal, text = text[0], text[1:]
		default:
			if ignoreCase {
				next.literal = lower(next.literal)
			}
		}
		if more = next.literal == '/'; !more {
			current = append(current, next)
		}
	}
	s.runs = append(s.runs, current)
	s.anyDepth = stars >= 2 && len(s.runs) == 2 && len(s.runs[0]) == 0 && len(current) == 0
	return s, text, more, true
}

// parseBracket parses what follows "[". The set is nil if it is malformed.
// As in git, ignoreCase folds ranges and classes but not single letters.
func parseBracket(text string, ignoreCase bool) (set *byteSet, rest string) {
	set = new(byteSet)
	addRange := func(low, high byte) {
		for b := int(low); b <= int(high); b++ {
			set.add(byte(b))
			if ignoreCase {
				set.add(lower(byte(b)))
			}
		}
	}
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	for first := true; first || !strings.HasPrefix(text, "]"); first = false {
		if name, after, isClass := cutClass(text); isClass {
			ranges := classRanges(name)
			if ranges == "" {
				return nil, ""
			}
			for i := 0; i < len(ranges); i += 2 {
				addRange(ranges[i], ranges[i+1])
			}
			text = after
			continue
		}
		low, after, ok := cutEscaped(text)
		if !ok {
			return nil, ""
		}
		set.add(low)
		text = after
		if len(text) > 1 && text[0] == '-' && text[1] != ']' {
			var high byte
			if high, text, ok = cutEscaped(text[1:]); !ok {
				return nil, ""
			}
			addRange(low, high)
		}
	}
	if negated {
		for i := range set {
			set[i] = ^set[i]
		}
	}
	return set, text[1:]
}

func cutEscaped(text string) (b byte, rest string, ok bool) {
	if text = strings.TrimPrefix(text, `\`); text == "" {
		return 0, "", false
	}
	return text[0], text[1:], true
}

// cutClass takes a leading "[:name:]".
func cutClass(text string) (name, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, "[:"); !ok {
		return "", "", false
	}
	name, rest, closed := strings.Cut(text, "]")
	name, ok = strings.CutSuffix(name, ":")
	return name, rest, ok && closed
}

// classRanges returns the first and last byte of each range in a POSIX class.
func classRanges(name string) string {
	return map[string]string{
		"alnum":  "09AZaz",
		"alpha":  "AZaz",
		"blank":  "\t\t  ",
		"cntrl":  "\x00\x1f\x7f\x7f",
		"digit":  "09",
		"graph":  "!~",
		"lower":  "az",
		"print":  " ~",
		"punct":  "!/:@[`{~",
		"space":  "\t\n\r\r  ",
		"upper":  "AZ",
		"xdigit": "09AFaf",
	}[name]
}

// lower folds ASCII only, as git does.
func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}
