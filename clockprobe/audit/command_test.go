//go:build unix

package audit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/clockprobe/internal/lab"
)

func shellLine(line string) []string { return []string{"sh", "-c", line} }

func TestOutsideTools(t *testing.T) {
	tools := []struct {
		name    string
		command Command
		// staleIn is a hazard that the tool misses; it sees through freshIn.
		staleIn, freshIn string
	}{
		{"git", Command{Setup: "git init -q", Args: shellLine("git add src && git write-tree")}, "two-edits-backdated", "older-file"},
		{"make", Command{
			Setup: `echo "out: src/input; cp src/input out" >Makefile`,
			Args:  shellLine("make -s && cat out"),
		}, "older-file", ""},
		{"ninja", Command{
			Setup: `printf 'rule cp\n command = cp $in $out\nbuild out: cp src/input\n' >build.ninja`,
			Args:  shellLine("ninja >&2 && cat out"),
		}, "mtime-put-back", ""},
	}
	for _, tool := range tools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(tool.name); err != nil {
				t.Skipf("needs %s", tool.name)
			}
			dir := t.TempDir()
			if tool.name == "git" {
				// A git built to compare nanoseconds would see this edit on a finer mount.
				dir = lab.Dir(t, "ext4-1s")
			}
			const tries = 2
			table, err := Run(t.Context(), dir, Options{
				Subjects: []Subject{tool.command.Subject(tool.name)},
				Hazards:  hazardsNamed(t, strings.Fields(tool.staleIn+" "+tool.freshIn)...),
				Tries:    tries,
				Age:      toolAge,
			})
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range table.Rows {
				if stale := row.Counts[0].Stale; (stale > 0) != (row.Hazard.Name == tool.staleIn) {
					t.Errorf("%s: stale in %d of %d tries", row.Hazard.Name, stale, tries)
				}
			}
			if table.Unedited[0].Stale > 0 {
				t.Error("stale with no edit")
			}
			requireEmpty(t, dir)
		})
	}
}

func TestUnfitCommandsAreRefused(t *testing.T) {
	for want, command := range map[string]Command{
		"no command":                    {},
		"executable file not found":     {Args: []string{"no-such-program"}},
		"setup: exit status 3\nbroken":  {Setup: "echo broken >&2; exit 3", Args: []string{"true"}},
		"input is src/input: exit":      {Args: []string{"cat", "other"}},
		"derived from the file src":     {Args: []string{"echo", "constant"}},
		"on the time or on its folder":  {Args: shellLine("cat src/input; pwd")},
		"still running after 50ms":      {Args: shellLine("sleep 60 & wait"), Timeout: 50 * time.Millisecond},
		"printed more than 16 MiB":      {Args: []string{"cat", "/dev/zero"}},
		"changed its input, src/input":  {Args: shellLine("head -n 1 src/input; echo more >>src/input")},
		"for two different inputs; it ": {Setup: "mkdir -p locked/in && chmod 500 locked", Args: []string{"true"}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			_, err := Run(t.Context(), dir, Options{Subjects: []Subject{command.Subject("tool")}, Tries: 1, Age: brief})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			requireEmpty(t, dir)
		})
	}
}

func TestOutputIsWholeThoughADaemonHoldsThePipe(t *testing.T) {
	t.Parallel()
	site := Site{Dir: t.TempDir()} // the daemon ends with this folder
	tool := Command{Args: shellLine(`while [ -d "$PWD" ]; do sleep 0.05; done & head -c 300000 /dev/zero`)}
	if output, err := tool.execute(t.Context(), site, tool.tool(site), runPlain); err != nil || output != string(make([]byte, 300000)) {
		t.Errorf("got %d bytes, %v", len(output), err)
	}
}

func TestGitCannotReachTheEnclosingRepository(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	repository := t.TempDir()
	lab.Run(t, "git", "init", "-q", repository)
	t.Setenv("GIT_DIR", filepath.Join(repository, ".git"))

	forgotSetup := Command{Args: shellLine("git add src && cat src/input")}
	if _, err := Run(t.Context(), repository, Options{Subjects: []Subject{forgotSetup.Subject("git")}, Tries: 1}); err == nil {
		t.Error("git found a repository")
	}
	if _, err := os.Stat(filepath.Join(repository, ".git", "index")); err == nil {
		t.Error("git wrote to the user's index")
	}
}
