package settlecmd

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/factview"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/cachefact"
)

type factsFlags struct{ json, dot bool }

func (a *app) newFactsCommand() *cli.Command {
	var f factsFlags
	cmd := &cli.Command{
		Use:   "facts FILE",
		Short: "Show what a cache held, from a stream that --facts wrote",
		Example: `  settle gc --facts /tmp/facts.jsonl && settle facts /tmp/facts.jsonl
  settle facts --json - < facts.jsonl | jq '.results[].field'
  settle facts --dot facts.jsonl | dot -Tsvg > cache.svg`,
		Run: func(cmd *cli.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("facts needs one FILE that --facts wrote, or - for standard input")
			}
			return a.facts(f, args[0])
		},
	}
	cmd.BoolVar(&f.json, "json", false, "print the whole state as JSON")
	cmd.BoolVar(&f.dot, "dot", false, "print the dependency graph for Graphviz")
	cmd.Exclusive("json", "dot")
	return cmd
}

func (a *app) facts(f factsFlags, name string) error {
	state, err := a.readFacts(name)
	if err != nil {
		return err
	}
	for _, problem := range state.Health.Problems() {
		a.say("warning: %s: %s", name, problem)
	}
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	switch {
	case f.json:
		err = json.NewEncoder(out).Encode(state)
	case f.dot:
		factview.PrintGraph(out, state)
	default:
		factview.PrintSummary(out, state)
	}
	return errors.Join(err, out.Flush())
}

func (a *app) readFacts(name string) (*cachefact.State, error) {
	stream := os.Stdin
	if name != "-" {
		file, err := os.Open(a.fromRoot(name))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stream = file
	}
	state, err := cachefact.Read(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return state, nil
}

func registerFacts(cmd *cli.Command, path *string) {
	cmd.StringVar(path, "facts", "", "write what the cache holds and does to `FILE`, as JSON Lines")
}

// openFacts gives opts a fact stream, if a file is named.
func (a *app) openFacts(name string, opts *cache.Options) (close func(), err error) {
	if name == "" {
		return func() {}, nil
	}
	file, err := os.Create(a.fromRoot(name))
	if err != nil {
		return nil, fmt.Errorf("--facts: %w", err)
	}
	opts.Facts = cachefact.JSONLines(file)
	return func() { file.Close() }, nil
}
