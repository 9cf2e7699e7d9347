package command

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

// A batch is one run of the command for many files. Nothing of it is replayed or
// restored. What counts for all of its files is stored once, as a result that is named
// after those answers. Each file's result asks, as it would of a variable, whether that holds.
const (
	batchPlaceholder = placeholder + "+"
	// No file has a name that starts with these.
	batchPrefix  = "\x00batch "
	sharedPrefix = "(what its batch read, "
)

// Batched reports whether the command takes many files at once, by an argument {}+.
func (c *Command) Batched() bool {
	return c.perFile() && len(c.Args) > 1 && slices.Contains(c.Args[1:], batchPlaceholder)
}

func (c *Command) checkBatch() error {
	others := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return !hasPlaceholder(arg) })
	switch {
	case len(others) > 1:
		return errors.New("{}+ stands for many files, so it must be the only {} in the command")
	case c.Depfile != "" || c.Clean || c.CacheFailures:
		return errors.New("--depfile, --clean and --cache-failures need a run for each file: write {} in place of {}+")
	}
	return nil
}

// batches is what a session knows of its own.
type batches struct {
	ctx   context.Context
	files [][]string
	// stale holds, for each shared result that was looked for in vain, the []cache.Reason.
	stale sync.Map
}

// split fills each batch, as xargs does, unless more jobs ask for more.
func (s *Session) split(files []string) (batches [][]string) {
	room := 128 << 10
	if runtime.GOOS == "windows" {
		room = 7 << 10 // what cmd.exe takes, with quotes
	}
	room -= len(strings.Join(s.command.Args, " "))
	jobs := max(1, s.command.Cache.Jobs)
	for share := range slices.Chunk(files, max(1, (len(files)+jobs-1)/jobs)) {
		used := room
		for _, file := range share {
			if used += len(file) + len(` "./"`); used > room {
				batches, used = append(batches, nil), len(file)+len(` "./"`)
			}
			batches[len(batches)-1] = append(batches[len(batches)-1], file)
		}
	}
	return batches
}

// runBatches yields the files that need no run, and then those of each batch.
func (s *Session) runBatches(ctx context.Context, files []string, yield func(Outcome, error) bool) {
	var waiting []string
	missed := map[string]cache.Result[result]{}
	for done, err := range s.rule.Each(ctx, s.cache, files) {
		if err == nil && done.Outcome == cache.Ran {
			waiting, missed[done.Subject] = append(waiting, done.Subject), done
		} else if !yield(s.conclude(ctx, done, err)) {
			return
		}
	}
	s.batches.files = s.split(waiting)
	subjects := make([]string, len(s.batches.files))
	for i := range subjects {
		subjects[i] = batchPrefix + strconv.Itoa(i)
	}
	for done, err := range s.rule.Each(ctx, s.cache, subjects) {
		outcome, err := s.conclude(ctx, done, err)
		for _, file := range s.batchOf(done.Subject) {
			outcome.File, outcome.result = file, missed[file]
			if outcome.Verification = nil; outcome.result.Previous != nil {
				outcome.Verification = new(Verification)
			}
			if !yield(outcome, err) {
				return
			}
		}
	}
}

// batchOf returns nil for a subject that is a file.
func (s *Session) batchOf(subject string) []string {
	number, isBatch := strings.CutPrefix(subject, batchPrefix)
	if !isBatch {
		return nil
	}
	i, _ := strconv.Atoi(number)
	return s.batches.files[i]
}

// sharedHolds answers the question that each file's result asks.
func (s *Session) sharedHolds(name string) bool {
	holds, why := backstage.OfCache(s.cache).Holds(s.batches.ctx, s.rule.Name, name)
	var reasons []cache.Reason
	for _, reason := range why {
		reasons = append(reasons, reason.(cache.Reason))
	}
	s.batches.stale.Store(name, reasons)
	return holds
}

// explain puts the changes behind a shared result in its place.
func (b *batches) explain(reasons []cache.Reason) (explained []cache.Reason) {
	if b.ctx == nil {
		return reasons
	}
	for _, reason := range reasons {
		behind := []cache.Reason{reason}
		if shared, found := b.stale.Load(reason.Name); found && reason.Cause == cache.VariableChanged {
			behind = shared.([]cache.Reason)
		}
		explained = append(explained, slices.DeleteFunc(slices.Clone(behind), func(r cache.Reason) bool { return slices.Contains(explained, r) })...)
	}
	return explained
}

// attachBatch has the outputs stay as the run left them, and parts the result.
func (e *execution) attachBatch() error {
	task := backstage.OfTask(e.task)
	for _, file := range e.value.outputs.After { // of an untraced run
		q := question.About(question.Bytes, file.Path)
		reply := task.Asker().Afresh(q)
		if reply.Err != nil {
			return reply.Err
		}
		task.Record(reply.Observation(q))
	}
	e.value.printed = e.wrote[0] || e.wrote[1]
	e.wrote, e.value.outputs = [2]bool{}, effect.Record{}
	return e.askAboutStreams()
}

// part makes the shared result, and then one for each file that the batch left at rest.
func (e *execution) part(whole stored.Result) (results []*stored.Result) {
	owners, own := e.owners(), map[string][]question.Observation{}
	whole.Value, _ = result{stdinEnded: e.value.stdinEnded, stdinIgnored: e.value.stdinIgnored, printed: e.value.printed}.MarshalBinary()
	shared := whole
	shared.Seen = nil
	for _, seen := range whole.Seen {
		if owner := owners.of(seen.Question); owner != "" {
			own[owner] = append(own[owner], seen)
		} else {
			shared.Seen = append(shared.Seen, seen)
		}
	}
	if slices.ContainsFunc(shared.Seen, question.Observation.NeverHolds) {
		return nil
	}
	name := fmt.Sprintf("%s%s)", sharedPrefix, stored.ResultKey(store.Key{}, shared.Seen))
	shared.Subject, results = wire.Text(name), append(results, &shared)
	holds := question.Observation{Question: question.About(question.Variable, name), Answer: question.ValueSum(name, "")}
	for _, file := range e.batch {
		if result := whole; !slices.ContainsFunc(own[file], question.Observation.NeverHolds) {
			result.Subject, result.Seen = wire.Text(file), append(own[file], holds)
			slices.SortFunc(result.Seen, question.CompareObservations)
			results = append(results, &result)
		}
	}
	return results
}

// owners says which file of a batch a path or a selection counts for, if not for all.
type owners map[string]string

// owners is empty unless -i {} says that the files are independent.
func (j job) owners() owners {
	owners := owners{}
	if !slices.Contains(j.Inputs, placeholder) {
		return owners
	}
	claim := func(name, file string) {
		if other, taken := owners[name]; taken && other != file {
			file = ""
		}
		owners[name] = file
	}
	named := map[string]bool{} // such as the tool's own script
	for _, arg := range j.Args {
		named[path.Clean(arg[strings.IndexByte(arg, '=')+1:])] = true
	}
	for _, file := range j.batch {
		one := job{Command: j.Command, file: file}
		if !known.HoldsSettings(path.Base(file)) && !named[file] {
			claim(file, file)
		}
		for _, text := range one.outputs().Globs {
			paths, _ := glob.Literals(text)
			for _, path := range paths {
				claim(path, file)
			}
		}
		if selection, some := one.ownInputs(); some {
			claim(question.Spell(selection), file)
		}
	}
	return owners
}

func (o owners) of(q question.Question) string {
	if q.Kind == question.Variable || q.Kind == question.Program || q.Kind == question.Above {
		return ""
	}
	if q.Kind == question.Selection {
		return o[q.Within]
	}
	for folder := range fspath.Parents(q.Name + "/") {
		if owner := o[folder]; owner != "" {
			return owner
		}
	}
	return ""
}
