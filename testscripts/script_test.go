// Package testscripts runs the scripts that drive the real commands. See README.md.
package testscripts

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fsclock/fsclock/cmd/entry"
	"github.com/fsclock/fsclock/fsmodel"
)

func TestMain(m *testing.M) {
	if runtime.GOOS == "linux" { // where processes are cheap, and the time goes in waiting for clocks
		flag.Set("test.parallel", fmt.Sprint(max(6, runtime.GOMAXPROCS(0))))
	}
	testscript.Main(m, map[string]func(){
		"settle":     func() { os.Exit(entry.Settle()) },
		"clockprobe": func() { os.Exit(entry.Clockprobe()) },
		"tool":       toolMain,
	})
}

func TestScripts(t *testing.T) {
	t.Run("temp", func(t *testing.T) { runOnMount(t, os.TempDir()) })

	lab := os.Getenv("SETTLE_TEST_MOUNTS")
	if lab == "" {
		t.Run("lab", func(t *testing.T) { t.Skip("SETTLE_TEST_MOUNTS is not set; run under testscripts/with-mounts") })
		return
	}
	mounts, err := os.ReadDir(lab)
	if err != nil {
		t.Fatal(err)
	}
	for _, mount := range mounts {
		t.Run(mount.Name(), func(t *testing.T) { runOnMount(t, filepath.Join(lab, mount.Name())) })
	}
}

func runOnMount(t *testing.T, mount string) {
	t.Parallel()
	root, err := os.MkdirTemp(mount, "scripts")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { removeAll(t, root) })
	abilities := abilitiesOfMount(t, root)
	testscript.Run(t, testscript.Params{
		Dir:         "scripts",
		WorkdirRoot: root,
		Cmds:        commands(),
		Condition:   abilities.condition,
		Setup: func(env *testscript.Env) error {
			env.Values[worldKey{}] = newRealWorld(root, abilities["reuse"])
			return moveSurroundingsOut(env)
		},
	})
}

// TestHazardsOnModel runs the hazard scripts again on every simulated filesystem.
func TestHazardsOnModel(t *testing.T) {
	scripts, err := filepath.Glob("scripts/hazard_*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no hazard scripts:", err)
	}
	for _, profile := range fsmodel.Profiles() {
		t.Run(profile.Name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files:     scripts,
				Cmds:      commands(),
				Condition: abilitiesOfProfile(profile).condition,
				Setup: func(env *testscript.Env) (err error) {
					if err := moveSurroundingsOut(env); err != nil {
						return err
					}
					env.Values[worldKey{}], err = newModelWorld(profile, env.WorkDir)
					return err
				},
			})
		})
	}
}

// moveSurroundingsOut puts the home and temp folders on the machine's own temp
// mount. Inside $WORK they would be scanned, and would hide a probe of the wrong mount.
func moveSurroundingsOut(env *testscript.Env) error {
	outside, err := os.MkdirTemp("", "surroundings")
	if err != nil {
		return err
	}
	env.Defer(func() { os.RemoveAll(outside) })
	for folder, variables := range map[string][]string{
		"home": {"HOME", "USERPROFILE", "LocalAppData"},
		"tmp":  {"TMPDIR", "TMP", "TEMP"},
	} {
		for _, variable := range variables {
			env.Setenv(variable, filepath.Join(outside, folder))
		}
		if err := os.Mkdir(filepath.Join(outside, folder), 0o777); err != nil {
			return err
		}
	}
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	env.Setenv("SETTLE_TRACE", "false")
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	if root := os.Getenv("SystemRoot"); root != "" {
		env.Setenv("SystemRoot", root)
	}
	return os.Remove(filepath.Join(env.WorkDir, ".tmp"))
}

// removeAll also removes what a script left read-only.
func removeAll(t *testing.T, root string) {
	filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			os.Chmod(path, 0o777)
		}
		return nil
	})
	if err := os.RemoveAll(root); err != nil {
		t.Error(err)
	}
}
