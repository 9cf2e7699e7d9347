package known

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func quoted(list string) string { return "`" + strings.Join(strings.Fields(list), "` `") + "`" }

func (v Variables) row() string {
	counts := map[Counts]string{
		Never:       "Nothing",
		IfSet:       "Whether it is set",
		Untraced:    "Traced, whether it is set. Untraced, its value, even under an ignored prefix",
		LessOptions: "All but " + quoted(v.Patterns),
		LessFolder:  "Not the path of a folder named " + quoted(v.Patterns) + ", here or in any other variable",
	}[v.Counts]
	if v.Beside != "" {
		counts += ", given " + quoted(v.Beside)
	}
	return fmt.Sprintf("| %s | %s | %s |", quoted(v.Names), counts, v.Reason)
}

func TestThePageShowsTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/known-tools.md")
	if err != nil {
		t.Fatal(err)
	}
	var want, got []string
	for _, line := range Environment {
		want = append(want, line.row())
	}
	want = append(want, quoted(BaseVariables), quoted(Placeholders))
	for _, line := range slices.Concat(Churn, Restless, HostFiles) {
		want = append(want, fmt.Sprintf("| %s | %s |", quoted(line.Globs), line.Reason))
	}
	want = append(want, quoted(TimeCopiers), quoted(Archives), quoted(DependencyFolders), quoted(TimedCallers), quoted(Compilers), quoted(Walkers), quoted(Settings))
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "| `") || strings.HasPrefix(line, "`") && strings.HasSuffix(line, "`\n") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-table +page:\n%s\nThe page should have:\n%s", diff, strings.Join(want, "\n"))
	}
}

func TestEveryLineIsWellFormed(t *testing.T) {
	seen := map[string]bool{}
	for _, line := range Environment {
		if takesPatterns := line.Counts == LessOptions || line.Counts == LessFolder; line.Counts == Wholly ||
			line.Reason == "" || takesPatterns != (line.Patterns != "") {
			t.Errorf("incomplete: %+v", line)
		}
		for pattern := range strings.FieldsSeq(line.Patterns) {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
		}
		for name := range strings.FieldsSeq(line.Names) {
			// Windows' names are looked up in capitals, and a prefix would take in names not yet invented.
			if seen[name] || name != strings.ToUpper(name) || strings.Contains(name, "*") {
				t.Errorf("%s is repeated, or is not a whole name in capitals", name)
			}
			seen[name] = true
		}
	}
}
