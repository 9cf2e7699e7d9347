package cli

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A script runs the program with one of these and the words up to the cursor. The answer is a
// line for each candidate, with a tab before its description, and then a fallback. This is
// Cobra's protocol, so the scripts that users have saved keep working.
const (
	askCompletions     = "__complete"
	askBareCompletions = "__completeNoDesc"
)

// fallback is what the shell should offer when there is no candidate.
type fallback string

const (
	files   fallback = ":0"
	nothing fallback = ":4"
	folders fallback = ":16"
)

//go:embed scripts
var scripts embed.FS

func (c *Command) newCompletionCommand() *Command {
	cmd := &Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, fish, powershell or zsh",
		Example: strings.ReplaceAll(`  source <(PROGRAM completion bash)      in ~/.bashrc
  source <(PROGRAM completion zsh)       in ~/.zshrc, after compinit
  PROGRAM completion fish | source       in ~/.config/fish/config.fish
  PROGRAM completion powershell | Out-String | Invoke-Expression`, "PROGRAM", c.name()),
		choices: []string{"bash", "fish", "powershell", "zsh"},
	}
	bare := cmd.Bool("no-descriptions", false, "complete without descriptions")
	cmd.Run = func(_ *Command, args []string) error {
		if len(args) == 0 {
			return cmd.printHelp()
		}
		script, err := scripts.ReadFile("scripts/" + args[0])
		if err != nil || len(args) > 1 {
			return errors.New("completion takes one of " + strings.Join(cmd.choices, ", "))
		}
		ask := askCompletions
		if *bare {
			ask = askBareCompletions
		}
		_, err = strings.NewReplacer("PROGRAM", c.name(), "REQUEST", ask).WriteString(c.Stdout, string(script))
		return err
	}
	return cmd
}

func (c *Command) printCompletions(words []string, described bool) error {
	last := words[len(words)-1]
	candidates, otherwise := c.complete(words[:len(words)-1], last)
	var answer strings.Builder
	for _, candidate := range candidates {
		if !described {
			candidate, _, _ = strings.Cut(candidate, "\t")
		}
		if strings.HasPrefix(candidate, last) {
			answer.WriteString(candidate + "\n")
			otherwise = nothing
		}
	}
	fmt.Fprintln(&answer, otherwise)
	_, err := io.WriteString(c.Stdout, answer.String())
	return err
}

func (c *Command) complete(before []string, last string) (candidates []string, otherwise fallback) {
	cmd, before, err := c.find(before)
	if err != nil {
		return nil, files
	}
	if name, _, joined := strings.Cut(last, "="); joined && strings.HasPrefix(name, "-") {
		before = append(slices.Clip(before), name)
	}
	err = cmd.parse(before)
	switch name, _ := errors.AsType[missingValue](err); {
	case slices.Contains(cmd.folders, string(name)):
		return nil, folders
	case err != nil || cmd.Dash >= 0:
		return nil, files
	case strings.HasPrefix(last, "-"):
		for _, f := range cmd.shownFlags() {
			if candidates = append(candidates, f.name+"\t"+f.usage); f.letter != "" {
				candidates = append(candidates, f.letter+"\t"+f.usage)
			}
		}
		return candidates, nothing
	case len(cmd.args) > 0:
		return nil, files
	}
	for _, name := range cmd.commandNames() {
		candidates = append(candidates, name+"\t"+cmd.Commands[name]().Short)
	}
	return append(candidates, cmd.choices...), files
}
