package cli

import (
	"fmt"
	"strings"
	"testing"
)

// execute runs a small program, in whose line _ stands for an empty word. It returns the output, or the error.
func execute(t *testing.T, line string) string {
	var folder string
	newRun := func() *Command {
		var inputs []string
		cmd := &Command{Use: "run [FILE...]", Short: "Run it"}
		quiet, dry := cmd.Bool("quiet", false, "say less"), cmd.Bool("dry", false, "do nothing")
		cmd.Bool("force", false, "")
		cmd.ListVar(&inputs, "input", "read `GLOB`")
		cmd.Letter('q', "quiet")
		cmd.Letter('n', "dry")
		cmd.Letter('i', "input")
		cmd.Exclusive("dry", "force")
		cmd.Hide("force")
		cmd.Run = func(_ *Command, args []string) error {
			_, err := fmt.Fprintf(cmd.Stdout, "%s %v %v %q %q %d", folder, *quiet, *dry, inputs, args, cmd.Dash)
			return err
		}
		return cmd
	}
	newGC := func() *Command {
		return &Command{Use: "gc", NoArgs: true, Run: func(*Command, []string) error { return nil }}
	}
	program := &Command{
		Use: "tool COMMAND", Version: func() string { return "v1" },
		Commands: map[string]func() *Command{"run": newRun, "gc": newGC},
		Shared: func(cmd *Command) {
			cmd.FolderVar(&folder, "directory", ".", "work in `DIR`")
			cmd.Letter('C', "directory")
		},
	}
	args := strings.Fields(line)
	for i := range args {
		if args[i] == "_" {
			args[i] = ""
		}
	}
	var out strings.Builder
	if err := program.Execute(t.Context(), args, &out, &out); err != nil {
		return "error: " + err.Error()
	}
	return out.String()
}

func TestWholeAnswers(t *testing.T) {
	for line, want := range map[string]string{
		"run":                              `. false false [] [] -1`,
		"run -qnia,b -i=c -i= -i -q":       `. true true ["a,b" "c" "=" "-q"] [] -1`,
		"run --input=a=b --input -- x":     `. false false ["a=b" "--"] ["x"] -1`,
		"run --input= -q --quiet=false":    `. false false [""] [] -1`,
		"run -nq=0 a - _ --quiet false":    `. true true [] ["a" "-" "" "false"] -1`,
		"run a -- -q -- --help":            `. false false [] ["a" "-q" "--" "--help"] 1`,
		"run --":                           `. false false [] [] 0`,
		"-C run run run":                   `run false false [] ["run"] -1`,
		"-Cx -i gc --directory=y -qn run":  `y true true ["gc"] [] -1`,
		"run --help=false":                 `. false false [] [] -1`,
		"-v":                               "tool version v1\n",
		"__complete _":                     "completion\tPrint the completion script for bash, fish, powershell or zsh\ngc\t\nhelp\tShow the help of a command\nrun\tRun it\n:4\n",
		"__complete -C x run --i":          "--input\tread GLOB\n:4\n",
		"__completeNoDesc run a --d":       "--directory\n--dry\n:4\n",
		"__completeNoDesc help r":          "run\n:4\n",
		"__completeNoDesc completion z":    "zsh\n:4\n",
		"__completeNoDesc run --fo":        ":4\n",
		"__completeNoDesc run -qC _":       ":16\n",
		"__completeNoDesc --directory=sub": ":16\n",
		"__completeNoDesc run -i _":        ":0\n",
		"__completeNoDesc run _":           ":0\n",
		"__completeNoDesc run -- rm -":     ":0\n",
	} {
		if got := execute(t, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestHelpAndErrors(t *testing.T) {
	for line, want := range map[string]string{
		"":                                  "  run          Run it\n",
		"help":                              "-v, --version",
		"help run":                          "Usage:\n  tool run [FILE...]\n",
		"run x -qh":                         "  -C, --directory DIR   work in DIR (default .)\n  -n, --dry             do nothing\n  -h,",
		"completion bash":                   "-F _tool_complete tool",
		"completion fish --no-descriptions": " __completeNoDesc ",
		"completion csh":                    "error: completion takes one of bash,",
		"rum":                               `error: unknown command "rum": choose from completion, gc, help, run`,
		"help rum":                          `error: unknown command "rum"`,
		"gc x":                              `error: unexpected "x"`,
		"run --qui":                         "error: unknown flag: --qui (see 'tool run --help')",
		"run --version":                     "error: unknown flag: --version",
		"run -qé":                           "error: unknown shorthand flag: 'é'",
		"run -q=":                           "error: unknown shorthand flag: '='",
		"run -qi":                           "error: flag needs an argument: --input",
		"run --quiet=maybe":                 `error: invalid argument "maybe" for --quiet`,
		"run --force -n":                    "error: --dry and --force cannot be used together",
	} {
		if got := execute(t, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", line, got, want)
		}
	}
}
