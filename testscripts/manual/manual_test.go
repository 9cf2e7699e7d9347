// Package manual follows the README as a newcomer would, and keeps the manual's code and links true.
package manual

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const repository = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// blocks returns a page's fenced code in one language.
func blocks(t *testing.T, page, language string) (code []string) {
	for _, rest := range strings.Split(read(t, page), "```"+language+"\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		code = append(code, block)
	}
	if len(code) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return code
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestTheReadmeWorksAsWritten(t *testing.T) {
	if runtime.GOOS == "windows" || testing.Short() {
		t.Skip("it builds the commands, and needs a POSIX shell")
	}
	commands := blocks(t, "README.md", "sh")
	sum, install, use := commands[0], commands[2], commands[3] // the second runs this very test
	bin, state := t.TempDir(), t.TempDir()
	t.Setenv("GOBIN", bin)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("SETTLE_DIR", state)
	if output := shell(t, repository, sum); !regexp.MustCompile(`(?m)^[0-9a-f]{64}\nfiles=[1-9]`).MatchString(output) {
		t.Errorf("%s printed:\n%s", sum, output)
	}
	shell(t, repository, install)

	// A module of the user's own, with the README's program and the other public packages.
	checkout, err := filepath.Abs(repository)
	if err != nil {
		t.Fatal(err)
	}
	const module = "github.com/fsclock/fsclock"
	project := t.TempDir()
	for name, content := range map[string]string{
		"go.mod": strings.Replace(read(t, "go.mod"), module, "example.com/user", 1) +
			"\nrequire " + module + " v0.0.0\nreplace " + module + ` => "` + checkout + "\"\n",
		"go.sum":   read(t, "go.sum"),
		"main.go":  blocks(t, "README.md", "go")[0],
		"other.go": "package main\nimport (\n_ \"" + module + "/fsmodel\"\n_ \"" + module + "/settle/cache\"\n)\n",
	} {
		if err := os.WriteFile(filepath.Join(project, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := shell(t, project, "go run ."), shell(t, project, "settle sum main.go other.go"); got != strings.ReplaceAll(want, "  ", " ") {
		t.Errorf("the program printed:\n%s\nand settle sum:\n%s", got, want)
	}
	// Without its imports, or `go vet` would analyse all that they bring in. The extra space is for gofmt to find.
	if err := os.WriteFile(filepath.Join(project, "other.go"), []byte("package  main\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if output := shell(t, project, use); !strings.Contains(output, "A main.go\nA other.go\nother.go\n") {
		t.Errorf("the commands printed:\n%s", output)
	}
}

func TestTheLibraryGuideQuotesItsExamples(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := squeeze(read(t, "settle/example_test.go"))
	for _, block := range blocks(t, "docs/library.md", "go") {
		for paragraph := range strings.SplitSeq(block, "\n\n") {
			if !strings.Contains(examples, squeeze(paragraph)) {
				t.Errorf("no Example holds:\n%s", paragraph)
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	unanchored, code := regexp.MustCompile(`[^\w -]`), regexp.MustCompile("(?s)```.*?```")
	docs, _ := fs.Glob(os.DirFS(repository), "docs/*.md")
	for _, page := range append(docs, "README.md", "testscripts/README.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target, found := page, match[2] == ""
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			if !found {
				for _, title := range heading.FindAllStringSubmatch(read(t, target), -1) {
					anchor := strings.ReplaceAll(unanchored.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
					found = found || "#"+anchor == match[2]
				}
			}
			if !found {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}
