// Package environ decides which variables a command gets, and which of them
// count in its key.
package environ

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Withheld names the variables that differ between shells, containers and CI
// runs. Keyed, they would make every run a miss; passed unkeyed, they could make
// a replay stale. So the command does not get them. A final * matches any ending.
const Withheld = `
	_ SHLVL OLDPWD
	WINDOWID TMUX TMUX_PANE STY TERM_SESSION_ID ITERM_SESSION_ID WT_SESSION GNOME_TERMINAL_*
	SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID
	HOSTNAME INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID
	GITHUB_* ACTIONS_* RUNNER_NAME RUNNER_TRACKING_ID COMPUTERNAME
	CI_JOB_* CI_PIPELINE_* CI_COMMIT_* CI_RUNNER_* CI_CONCURRENT_*
	SETTLE_*`

// Spared names the exceptions to Withheld: they are constant for a project, or
// set on purpose.
const Spared = `GITHUB_ACTIONS GITHUB_REPOSITORY GITHUB_WORKSPACE GITHUB_TOKEN`

// Base names what a command still gets, unkeyed, when variables are named.
const Base = `
	PATH HOME TMPDIR USER LOGNAME
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA`

// Policy chooses variables. The zero value passes and keys all that are not withheld.
type Policy struct {
	// Named holds NAME, PREFIX* or NAME=value for each variable to pass and key.
	Named []string
	// OnlyNamed applies Named even when it is empty.
	OnlyNamed bool
}

// Variable is one keyed variable.
type Variable struct{ Name, Value string }

// Environment is the outcome of a Policy.
type Environment struct {
	Passed []string   // NAME=value
	Keyed  []Variable // sorted by name
}

// Check rejects a name that could never match, as it would key nothing in silence.
func (p Policy) Check() error {
	for _, named := range p.Named {
		name, _, assigns := strings.Cut(named, "=")
		if !assigns {
			name = strings.TrimSuffix(name, "*")
		}
		if name == "" || strings.ContainsAny(name, "*?$, \t") {
			return fmt.Errorf("--env %q: want NAME, PREFIX* or NAME=value, one to a flag", named)
		}
	}
	return nil
}

// Apply filters inherited, as os.Environ gives it, for a command that runs in dir.
func (p Policy) Apply(inherited []string, dir string) Environment {
	values := map[string]string{}
	spellings := map[string]string{}
	patterns := make([]string, len(p.Named))
	for i, named := range p.Named {
		name, _, _ := strings.Cut(named, "=")
		patterns[i] = fold(name)
	}
	for _, pair := range slices.Concat(inherited, p.Named) {
		// Windows keeps each drive's folder under a name that starts with "=".
		if name, value, found := strings.Cut(pair, "="); found && name != "" {
			values[fold(name)], spellings[fold(name)] = value, name
		}
	}
	// A command can ask for its folder anyway, and makefiles expect to find it here.
	values["PWD"], spellings["PWD"] = dir, "PWD"

	onlyNamed := p.OnlyNamed || len(p.Named) > 0
	withheld, spared, base := strings.Fields(Withheld), strings.Fields(Spared), strings.Fields(Base)
	var result Environment
	for _, name := range slices.Sorted(maps.Keys(values)) {
		keyed := matches(patterns, name)
		if !onlyNamed {
			keyed = name != "PWD" && (!matches(withheld, name) || matches(spared, name))
		}
		if keyed {
			result.Keyed = append(result.Keyed, Variable{name, values[name]})
		}
		if keyed || name == "PWD" || matches(base, name) {
			result.Passed = append(result.Passed, spellings[name]+"="+values[name])
		}
	}
	return result
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, open := strings.CutSuffix(pattern, "*"); open {
			return strings.HasPrefix(name, prefix)
		}
		return name == pattern
	})
}

func fold(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
