package probecmd

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// launchers only run the tool, and so are not to blame for it.
	launchers = []string{"sh", "bash", "dash", "zsh", "cmd", "pwsh", "powershell", "env", "exec"}
	plainWord = regexp.MustCompile(`^\w[\w.+-]*$`)
)

// toolName guesses which tool a command runs: the first word that is no launcher, option or variable.
func toolName(words []string) string {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(word, ";")), ".exe")
		switch {
		case len(words) > 0 && slices.Contains([]string{"-c", "-ec", "/c", "-Command"}, word):
			words = strings.Fields(words[0])
		case len(words) > 0 && (word == "-u" || word == "cd"):
			words = words[1:]
		case slices.Contains(launchers, name), word == "&&", strings.HasPrefix(word, "-"), strings.Contains(word, "="):
		case plainWord.MatchString(name):
			return name
		default:
			return "command"
		}
	}
	return "command"
}
