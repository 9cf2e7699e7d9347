package vet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	// testdata imports these, and go mod tidy does not look there.
	_ "github.com/spf13/cobra"
	_ "github.com/spf13/pflag"
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/fsclock/fsclock/cmd/internal/vet"
	"github.com/fsclock/fsclock/internal/effort"
)

const asTool = "SETTLEVET_TEST_AS_TOOL"

// TestMain lets the test binary stand in for settlevet, which saves building it.
func TestMain(m *testing.M) {
	if os.Getenv(asTool) != "" {
		singlechecker.Main(vet.NewAnalyzer())
	}
	os.Exit(m.Run())
}

var (
	wantComment = regexp.MustCompile(`/[/*] want (.*?)( \*/.*)?\r?$`)
	diagnostic  = regexp.MustCompile(`(?m)(\w+\.go:\d+):\d+: (.*)$`)
)

// wants maps file:line to the text that the line's one diagnostic must hold.
func wants(t *testing.T) map[string]string {
	sources, err := filepath.Glob("testdata/rules/*.go")
	if err != nil || len(sources) == 0 {
		t.Fatalf("no sources: %v", err)
	}
	wanted := map[string]string{}
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if match := wantComment.FindStringSubmatch(line); match != nil {
				wanted[fmt.Sprintf("%s:%d", filepath.Base(source), i+1)] = match[1]
			}
		}
	}
	return wanted
}

func runTool(t *testing.T, name string, args ...string) (output string, err error) {
	if _, err := exec.LookPath("go"); err != nil || effort.Quick() {
		t.Skip("needs the go command, and analyses much of the standard library")
	}
	command := exec.Command(name, args...)
	command.Env = append(os.Environ(), asTool+"=1", "GOGC=400") // which saves a quarter of the time
	out, err := command.CombinedOutput()
	return string(out), err
}

func tool(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindingsThroughGoVet(t *testing.T) {
	output, err := runTool(t, "go", "vet", "-vettool="+tool(t), "./testdata/rules")
	if err == nil {
		t.Error("go vet succeeded")
	}
	wanted := wants(t)
	for _, match := range diagnostic.FindAllStringSubmatch(output, -1) {
		place, message := match[1], match[2]
		if want, ok := wanted[place]; !ok || !strings.Contains(message, want) {
			t.Errorf("%s: got %q, want %q", place, message, want)
		}
		delete(wanted, place)
	}
	for place, want := range wanted {
		t.Errorf("%s: nothing reported, want %q", place, want)
	}
	if t.Failed() {
		t.Log(output)
	}
}

func TestPackageWithoutRulesPasses(t *testing.T) {
	if output, err := runTool(t, "go", "vet", "-vettool="+tool(t), "./testdata/helper"); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// It is here, and not with the other tests of the release, since each new tool has go vet analyse the standard library again.
func TestARuleWrittenForTheRelease(t *testing.T) {
	output, err := runTool(t, "go", "vet", "-vettool="+tool(t), "../../../testscripts/released/testdata/vetted")
	if err == nil || !strings.Contains(output, `rule "links" reaches files`) || strings.Contains(output, "the clock") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestOnItsOwnWithDynamicCallsSilenced(t *testing.T) {
	output, err := runTool(t, tool(t), "-dynamic=false", "./testdata/rules")
	if err == nil || !strings.Contains(output, "helper.Load → helper.read") || strings.Contains(output, "dynamic call") {
		t.Errorf("%v\n%s", err, output)
	}
}
