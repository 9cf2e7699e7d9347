package settlecmd

import (
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/watchserver"
)

type sumFlags struct {
	tree   treeFlags
	list   listFlags
	hash   settle.Hash
	whole  bool
	verify bool
}

func (a *app) newSumCommand() *cli.Command {
	var f sumFlags
	cmd := &cli.Command{
		Use:   "sum [PATH|GLOB...]",
		Short: "Print the digest of each file, or of the whole tree",
		Example: `  settle sum > ../SHA256SUMS
  settle sum --tree --gitignore
  settle sum --hash blake3 'src/**/*.c'`,
		Run: func(cmd *cli.Command, args []string) error { return a.sum(cmd, &f, args) },
	}
	f.tree.register(cmd)
	f.list.register(cmd)
	cmd.BoolVar(&f.whole, "tree", false, "print one digest of names, contents, link targets and exec bits")
	cmd.TextVar(&f.hash, "hash", settle.SHA256, "hash with `NAME`: sha256 or blake3")
	cmd.BoolVar(&f.verify, "verify", false, "read everything, and fail if a stamp would have lied")
	cmd.Exclusive("verify", "no-cache")
	return cmd
}

func (a *app) sum(cmd *cli.Command, f *sumFlags, args []string) error {
	s, err := a.settings(cmd, &f.tree)
	if err != nil {
		return err
	}
	opts := a.indexOptions(s)
	opts.Hash, opts.Verify = f.hash, f.verify
	ix, err := settle.Open(a.root, opts)
	if err != nil {
		return err
	}
	sel := a.selection(s, args)
	if answer, ok := watchserver.Ask(ix, watchserver.Query{Selection: sel, Entries: !f.whole}); ok && len(answer.Unmatched) == 0 {
		return a.printSums(s, f, answer.Digest, slices.Values(answer.Entries), answer.Stats)
	}
	snapshot, err := a.scan(cmd.Context, ix, sel)
	lies := ix.Lies()
	for _, path := range lies {
		a.say("the stamp of %s lied: it changed, and its stamp did not", path)
	}
	if err != nil {
		return err
	}
	if unmatched := snapshot.Unmatched(); len(unmatched) > 0 {
		return fmt.Errorf("nothing matches %s", unmatched[0])
	}

	for _, path := range sel.Paths {
		if entry, _ := snapshot.Lookup(path); entry.Kind == settle.Special {
			return fmt.Errorf("%s is not a regular file or a folder", path)
		}
	}

	err = a.printSums(s, f, snapshot.Digest(), snapshot.All(), ix.Stats())
	if err == nil && len(lies) > 0 {
		return exitFinding
	}
	return err
}

func (a *app) printSums(s settings, f *sumFlags, digest settle.Digest, entries iter.Seq[settle.Entry], stats settle.Stats) error {
	defer a.printStats(s, cache.Stats{Stats: stats})
	if !f.whole {
		return a.printFileDigests(f.list, entries)
	}
	line := digest.String() + "\n"
	switch {
	case f.list.json:
		line = fmt.Sprintf(`{"hash":"%s","digest":"%s","files":%d}`+"\n", f.hash, digest, stats.Files)
	case f.list.zero:
		line = digest.String() + "\x00"
	}
	_, err := a.stdout.Write([]byte(line))
	return err
}

func (a *app) printFileDigests(flags listFlags, entries iter.Seq[settle.Entry]) error {
	printer := a.newListPrinter(flags)
	var buf []byte
	for entry := range entries {
		switch {
		case entry.Kind != settle.File:
		case flags.json:
			buf = hex.AppendEncode(append(buf[:0], `,"digest":"`...), entry.Digest[:])
			buf = strconv.AppendInt(append(buf, `","size":`...), entry.Size, 10)
			buf = strconv.AppendBool(append(buf, `,"exec":`...), entry.Exec)
			printer.object(entry.Path, buf)
		default:
			if entry.Path == "-" { // sha256sum -c would read its standard input
				entry.Path = "./-"
			}
			buf = append(hex.AppendEncode(buf[:0], entry.Digest[:]), "  "...)
			printer.line(buf, entry.Path)
		}
	}
	return printer.finish()
}
