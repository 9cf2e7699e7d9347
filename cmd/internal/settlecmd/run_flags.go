package settlecmd

import (
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle/command"
)

// runFlags are the flags of run and each.
type runFlags struct {
	tree                                       treeFlags
	command                                    command.Command
	facts, remote                              string
	remoteReadOnly, json                       bool
	force, verify, dryRun, explain, pin, unpin bool
	quiet                                      bool
	// Only each sets these.
	jobs    int
	perFile bool
}

func (f *runFlags) register(cmd *cli.Command) {
	f.tree.register(cmd)
	registerFacts(cmd, &f.facts)
	line := &f.command
	cmd.ListVar(&line.Inputs, "input", "depend on what `GLOB` matches (repeatable)")
	cmd.Letter('i', "input")
	cmd.ListVar(&line.Outputs, "output", "store and restore what `GLOB` matches (repeatable; '!GLOB' leaves out)")
	cmd.Letter('o', "output")
	cmd.BoolVar(&line.NoTrace, "no-trace", false, "go by -i, -o and --depfile alone, not by what the command is seen to do")
	cmd.BoolVar(&line.Clean, "clean", false, "remove the command's own outputs before it runs, so that every result is clean")
	cmd.StringVar(&line.Depfile, "depfile", "", "depend on what the command lists in `FILE`, as cc -MD does")
	cmd.ListVar(&line.Env, "env", "pass and key only the variable `NAME` (repeatable; also PREFIX* or NAME=value)")
	cmd.ListVar(&line.IgnoreEnv, "ignore-env", "pass the variable `NAME`, but leave it out of the key (repeatable; also PREFIX*)")
	cmd.BoolVar(&line.KeyStdin, "stdin", false, "read all of standard input, key it and pass it on")
	cmd.BoolVar(&line.Pure, "pure", false, "the result holds on any machine: pass only named variables, and share it")
	cmd.StringVar(&f.remote, "remote", "", "share --pure results through `PLACE`, a folder or an http(s) URL")
	cmd.BoolVar(&f.remoteReadOnly, "remote-read-only", false, "take results from the remote, but send none")
	cmd.BoolVar(&line.CacheFailures, "cache-failures", false, "store and replay failing runs too")
	cmd.BoolVar(&f.force, "force", false, "run anyway, and store the result")
	cmd.BoolVar(&f.verify, "verify", false, "run anyway, and fail if the stored exit code or outputs differ")
	cmd.BoolVar(&f.dryRun, "dry-run", false, "print 'run' or 'replay', and do neither")
	cmd.Letter('n', "dry-run")
	cmd.BoolVar(&f.explain, "explain", false, "say what caused a miss, or what a hit rests on")
	cmd.BoolVar(&f.json, "json", false, "explain in full, as a line of JSON on stderr")
	cmd.BoolVar(&f.quiet, "quiet", false, "do not say on a terminal that a result was replayed")
	cmd.Letter('q', "quiet")
	cmd.BoolVar(&f.pin, "pin", false, "keep this result whatever the size and age caps")
	cmd.BoolVar(&f.unpin, "unpin", false, "leave this result to the caps again")
	cmd.Exclusive("force", "verify")
	cmd.Exclusive("verify", "no-cache")
	cmd.Exclusive("pin", "unpin", "dry-run")
}
