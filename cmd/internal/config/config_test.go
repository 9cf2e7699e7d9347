package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/fsclock/fsclock/settle"
)

const sample = `trust = "none"
gitignore = true
exclude = ["büild/**", "*.log"]

[cache]
enabled = false
require_cacheable = true
remote = "../team-cache"
max_size = "1.5 GiB"
max_age = "2w"
ignore_env = ["BUILD_ID"]
`

func sampleConfig() Config {
	return Config{
		Trust:     settle.TrustNone,
		Gitignore: true,
		Exclude:   []string{"büild/**", "*.log"},
		Cache:     Cache{RequireCacheable: true, Remote: "../team-cache", RemoteFromFile: true, MaxSize: 3 << 29, MaxAge: 14 * 24 * time.Hour, IgnoreEnv: []string{"BUILD_ID"}},
	}
}

// load reads a root that holds text as its settle.toml, with only the given variables set.
func load(t *testing.T, text string, variables map[string]string) (Config, error) {
	t.Helper()
	for _, variable := range new(Config).variables() {
		t.Setenv(variable.name, variables[variable.name])
	}
	root := t.TempDir()
	if text != "" {
		if err := os.WriteFile(filepath.Join(root, fileName), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return Load(root)
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{"", "[cache]\n"} {
		got, err := load(t, text, nil)
		if diff := cmp.Diff(Config{Cache: Cache{Enabled: true}}, got); err != nil || diff != "" {
			t.Errorf("%q: error %v, diff:\n%s", text, err, diff)
		}
	}
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":     sample,
		"CRLF":      crlf,
		"BOM":       "\uFEFF" + crlf,
		"UTF-16 LE": utf16(unicode.LittleEndian),
		"UTF-16 BE": utf16(unicode.BigEndian),
	} {
		got, err := load(t, text, nil)
		if diff := cmp.Diff(sampleConfig(), got); err != nil || diff != "" {
			t.Errorf("%s: error %v, diff:\n%s", name, err, diff)
		}
	}
}

func TestVariablesBeatTheFile(t *testing.T) {
	got, err := load(t, sample, map[string]string{
		"SETTLE_TRUST":             "stamps",
		"SETTLE_GITIGNORE":         "0",
		"SETTLE_CACHE":             "on",
		"SETTLE_REQUIRE_CACHEABLE": "False",
		"SETTLE_REMOTE":            "elsewhere",
		"SETTLE_MAX_SIZE":          "500mb",
		"SETTLE_MAX_AGE":           "1h30m",
	})
	want := Config{
		Trust:   settle.TrustStamps,
		Exclude: sampleConfig().Exclude,
		Cache:   Cache{Enabled: true, Remote: "elsewhere", MaxSize: 500e6, MaxAge: 90 * time.Minute, IgnoreEnv: []string{"BUILD_ID"}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, diff:\n%s", err, diff)
	}
}

func TestErrorsNameTheCauseAndTheLine(t *testing.T) {
	for _, test := range []struct{ text, line, cause string }{
		{"\ngitignor = true", ":2:", `"gitignor"`},
		{"[cache]\n\nmaxsize = 1", ":3:", `"cache.maxsize"`},
		{"\n[cahce]\nenabled = true", ":2:", "cahce"},
		{"\ntrust = 'always'", ":2:", "always"},
		{"\ntrust = 1", ":2:", "trust"},
		{"\ngitignore = 'yes'", ":2:", "gitignore"},
		{"\ntrace = 'no'", ":2:", "true, without quotes"},
		{"[cache]\nignore = true", ":2:", `["**/*.log"]`},
		{"exclude = [\n'a',\n'b[',\n]", ":3:", "b["},
		{"[cache]\nmax_age = 30", ":2:", "30d"},
		{"[cache]\nmax_size = '1,5GB'", ":2:", "1,5GB"},
		{"[cache]\nmax_size = -1", ":2:", "max_size"},
		{"[cache]\nmax_size = '-1GB'", ":2:", "-1GB"},
		{"[cache]\nmax_size = '9999999999TB'", ":2:", "size"},
		{"\n\ntrust = \"none", ":3:", "string"},
		{"\nexclude = ['/x.log']", ":2:", `leave out the first "/"`},
		{"\nremote = “x”", ":2:", "U+201C"},
		{"\ntrust\u00a0= 'auto'", ":2:", "U+00A0"},
		{"\ntrust =\u00a0'auto'", ":2:", "U+00A0"},
		{strings.Repeat("#", maxFileSize+1), "", "limit"},
	} {
		_, err := load(t, test.text, nil)
		if err == nil || !strings.Contains(err.Error(), fileName+test.line) || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%.40q: got %v, want line %s and %s", test.text, err, test.line, test.cause)
		}
	}
	_, err := load(t, "", map[string]string{"SETTLE_CACHE": "maybe"})
	if err == nil || !strings.Contains(err.Error(), "SETTLE_CACHE") {
		t.Errorf("got %v, want the variable's name", err)
	}
}

func TestSizeAsABareNumber(t *testing.T) {
	got, err := load(t, "[cache]\nmax_size = 1_000_000", nil)
	if err != nil || got.Cache.MaxSize != 1e6 {
		t.Errorf("got %d, %v", got.Cache.MaxSize, err)
	}
}
