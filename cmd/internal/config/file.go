package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fsclock/fsclock/settle"
)

const (
	fileName    = "settle.toml"
	maxFileSize = 1 << 20
	knownKeys   = "the keys are trust, trace, gitignore and exclude, and under [cache]: " +
		"enabled, require_cacheable, remote, max_size, max_age, ignore and ignore_env"
)

// document is the file's layout. Values check themselves as they are decoded,
// so that the decoder can name the line of a bad one.
type document struct {
	Trust     trust     `toml:"trust"`
	Trace     bool      `toml:"trace"`
	Gitignore bool      `toml:"gitignore"`
	Exclude   []pattern `toml:"exclude"`
	Cache     struct {
		Enabled          bool         `toml:"enabled"`
		RequireCacheable bool         `toml:"require_cacheable"`
		Remote           string       `toml:"remote"`
		MaxSize          sizeOnDisk   `toml:"max_size"`
		MaxAge           ageOnDisk    `toml:"max_age"`
		IgnoreEnv        []string     `toml:"ignore_env"`
		Ignore           []anyPattern `toml:"ignore"`
		Trace            bool         `toml:"trace"` // where it is as likely to be put
	} `toml:"cache"`
}

// As structs, these keep the decoder from storing a bare number or string unchecked.
type (
	trust      struct{ settle.Trust }
	sizeOnDisk struct{ Size }
	ageOnDisk  struct{ Age }
	pattern    struct{ glob string }
	anyPattern struct{ glob string } // it may lie outside the root
)

func (p *anyPattern) UnmarshalText(text []byte) error {
	p.glob = string(text)
	return settle.CheckGlob(p.glob)
}

func (p *pattern) UnmarshalText(text []byte) error {
	if p.glob = string(text); strings.HasPrefix(p.glob, "/") { // as in .gitignore
		return fmt.Errorf(`%q: a glob starts at the root already, so leave out the first "/"`, p.glob)
	}
	return settle.CheckGlob(p.glob)
}

func (c *Config) readFile(root string) error {
	path := filepath.Join(root, fileName)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileSize:
		return fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return c.parse(path, data)
}

func (c *Config) parse(path string, data []byte) error {
	var doc document
	doc.Cache.Enabled, doc.Cache.Trace, doc.Trace = c.Cache.Enabled, true, true
	if err := toml.NewDecoder(asUTF8(data)).DisallowUnknownFields().Decode(&doc); err != nil {
		return locate(path, data, err)
	}
	c.Trust = doc.Trust.Trust
	c.Gitignore = doc.Gitignore
	for _, pattern := range doc.Exclude {
		c.Exclude = append(c.Exclude, pattern.glob)
	}
	c.Cache = Cache{
		Enabled:          doc.Cache.Enabled,
		RequireCacheable: doc.Cache.RequireCacheable,
		Remote:           doc.Cache.Remote,
		RemoteFromFile:   doc.Cache.Remote != "",
		MaxSize:          int64(doc.Cache.MaxSize.Size),
		MaxAge:           time.Duration(doc.Cache.MaxAge.Age),
		IgnoreEnv:        doc.Cache.IgnoreEnv,
		NoTrace:          !doc.Trace || !doc.Cache.Trace,
	}
	for _, pattern := range doc.Cache.Ignore {
		c.Cache.Ignore = append(c.Cache.Ignore, pattern.glob)
	}
	return nil
}

func asUTF8(data []byte) io.Reader {
	return transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
}

// locate puts the line and the key in front of a decoder's error.
func locate(path string, data []byte, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return fmt.Errorf("%s:%d: unknown key %q; %s", path, line, strings.Join(first.Key(), "."), knownKeys)
	}
	var bad *toml.DecodeError
	if !errors.As(err, &bad) && !errors.As(firstNonString(data), &bad) {
		return fmt.Errorf("%s: %w", path, err)
	}
	line, column := bad.Position()
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if char := charAt(data, line, column); char >= utf8.RuneSelf { // the decoder would name only its first byte
		cause = fmt.Sprintf("unexpected %#U; type plain quotes and spaces", char)
	}
	if key := bad.Key(); len(key) > 0 {
		if example, known := examples(key[len(key)-1]); known && strings.HasPrefix(cause, "cannot decode") {
			cause = "want a value like " + example
		}
		cause = strings.Join(key, ".") + ": " + cause
	}
	if strings.Contains(cause, "escape") {
		cause += "; put a value that holds a backslash in 'single quotes'"
	}
	return fmt.Errorf("%s:%d: %s", path, line, cause)
}

// charAt takes a position as the decoder gives it: from 1, and in bytes.
func charAt(data []byte, line, column int) rune {
	text, _ := io.ReadAll(asUTF8(data)) // the decoder has read it
	lines := bytes.Split(text, []byte("\n"))
	if line > len(lines) || column > len(lines[line-1]) {
		return 0
	}
	char, _ := utf8.DecodeRune(lines[line-1][column-1:])
	return char
}

// examples stands in for the decoder's account of a wrong type, which names Go's types.
func examples(key string) (string, bool) {
	switch key {
	case "exclude", "ignore":
		return `["**/*.log"]`, true
	case "trace", "gitignore", "enabled", "require_cacheable":
		return "true, without quotes", true
	case "ignore_env":
		return `["BUILD_ID"]`, true
	case "remote":
		return `"/mnt/cache"`, true
	}
	return "", false
}

// firstNonString finds the place of a number or boolean that checked itself and
// failed: the decoder gives none for those, but does for a plain mismatch of types.
func firstNonString(data []byte) error {
	var neverNumbers struct {
		Trust   string
		Exclude []string
		Cache   struct {
			MaxAge string `toml:"max_age"`
		}
	}
	if err := toml.NewDecoder(asUTF8(data)).Decode(&neverNumbers); err != nil {
		return err
	}
	var size struct {
		Cache struct {
			MaxSize string `toml:"max_size"`
		}
	}
	return toml.NewDecoder(asUTF8(data)).Decode(&size)
}
