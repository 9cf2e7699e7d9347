package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/fsclock/fsclock/cmd/internal/child"
	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/cmd/internal/spool"
	"github.com/fsclock/fsclock/cmd/internal/transcript"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// execution is one run of the command.
type execution struct {
	job
	path    string
	streams *spool.Spool
	started bool
	exit    child.Exit
	err     error // the command could not start, or its output could not be written
	// obstacle is what kept a result that deserved storing from being stored.
	obstacle error
	capture  *outputs.Capture // set once the outputs are collected
}

// do is the rule's body. Whatever goes wrong with the cache, it runs the command once.
//
//settlevet:ignore the command's inputs are declared through Observe, and the rest is in the rule's key
func (r *Runner) do(task *cache.Task) (result, error) {
	run := &execution{job: r.job(task.Subject()), path: r.tool.path, streams: r.spools.New()}
	r.notes.set(run.file, note{execution: run, streams: run.streams})
	if run.path == "" {
		if run.path, run.err = child.Find(run.args()[0]); run.err != nil {
			return result{}, run.err
		}
	}
	var value result
	if r.caching {
		value, run.obstacle = r.record(task, run)
	}
	if !run.started {
		r.execute(run)
	}
	value.code = uint32(run.exit.Code)
	switch {
	case run.exit.Killed:
		task.Decline("the command was killed")
	case run.obstacle != nil:
		task.Decline(run.obstacle.Error())
	case value.code != 0 && !r.CacheFailures:
		task.Decline("the command failed, and --cache-failures is not set")
	case value.code != 0:
		task.Fail(fmt.Sprintf("exit status %d", value.code))
	}
	return value, run.err
}

func (r *Runner) execute(run *execution) {
	r.screen.goLive()
	command := child.Command{Path: run.path, Args: run.args(), Env: r.environment.Passed, Stdin: r.passedStdin}
	if r.keyedStdin != nil {
		command.Stdin = r.keyedStdin.Reader()
	}
	switch {
	case r.perFile():
		command.Stdout, command.Stderr = transcript.Record(run.streams)
	case r.caching:
		stdout, stderr := transcript.Record(whileOnDisk{run.streams})
		command.Stdout, command.Stderr = io.MultiWriter(r.screen.stdout(), stdout), io.MultiWriter(r.screen.stderr(), stderr)
	default:
		command.Stdout, command.Stderr = r.screen.stdout(), r.screen.stderr()
	}
	run.started = true
	run.exit, run.err = r.supervisor.Run(command)
}

// whileOnDisk stops recording what has been shown anyway, rather than fill the memory.
type whileOnDisk struct{ *spool.Spool }

func (w whileOnDisk) Write(data []byte) (int, error) {
	if w.Err() != nil {
		return len(data), nil
	}
	return w.Spool.Write(data)
}

func (run *execution) deservesStoring() bool {
	return run.err == nil && !run.exit.Killed && (run.exit.Code == 0 || run.CacheFailures)
}

// record runs the command under watch and gathers its result, or says what prevents that.
func (r *Runner) record(task *cache.Task, run *execution) (value result, err error) {
	ctx := task.Context()
	set := r.outputsOf(run.file)
	capture, err := set.Begin(ctx)
	defer capture.End()
	if err != nil {
		return value, err
	}
	value.unmatched, err = r.observe(task, run, set)
	switch {
	case err != nil || !run.deservesStoring():
		return value, err
	case run.exit.Lingering:
		return value, errors.New("the command left a process behind that still holds its output open")
	case !r.tool.unchanged(ctx, r.cache.Index()):
		return value, fmt.Errorf("the executable %s changed while the command ran", r.tool.path)
	}
	if value.outputs, err = capture.Collect(ctx); err != nil {
		return value, err
	}
	run.capture = capture
	if value.streams, err = attachStreams(task, run.streams); err != nil {
		return value, err
	}
	return value, attachFiles(task, value.outputs)
}

// inputsWith adds the executable, if it is in the root or differs by file.
func (r *Runner) inputsWith(executable string, j job) cache.Inputs {
	inputs := j.inputs()
	if tool := tidy(r.root.relative(executable)); r.tool.path == "" || filepath.IsLocal(tool) {
		inputs.Files = append(inputs.Files, tool)
	}
	return inputs
}

// expect is the rule's guess at its questions, where the command line gives them all.
func (r *Runner) expect(file string) []cache.Question {
	if r.Depfile != "" || r.tool.path == "" {
		return nil
	}
	return r.inputsWith(r.tool.path, r.job(file)).Questions()
}

// observe returns the -i globs that match nothing.
func (r *Runner) observe(task *cache.Task, run *execution, set outputs.Set) (unmatched []string, err error) {
	inputs := r.inputsWith(run.path, run.job)
	inputs.Writes = func(path string) bool { return set.Matches(path) || r.screen.isRedirectedTo(path) }
	for _, selection := range inputs.Selections {
		snapshot, err := task.Scan(selection)
		if err != nil {
			return nil, fmt.Errorf("%w; --exclude leaves it out", err)
		}
		for _, glob := range snapshot.Unmatched() {
			unmatched = append(unmatched, run.template(glob))
		}
	}
	return unmatched, task.Observe(inputs, func() ([]string, error) { return r.work(task.Context(), run, set) })
}

func (r *Runner) work(ctx context.Context, run *execution, set outputs.Set) (dependencies []string, err error) {
	if run.Depfile == "" {
		r.execute(run)
		return nil, nil
	}
	pending := r.expectDepfile(ctx, run.depfile())
	if r.execute(run); !run.deservesStoring() {
		return nil, nil
	}
	if run.exit.Code != 0 {
		return nil, errors.New("the depfile of a failed command may be incomplete")
	}
	return r.dependencies(pending, set.Matches)
}

// attachStreams returns the transcript instead if it is short.
func attachStreams(task *cache.Task, streams *spool.Spool) (string, error) {
	if err := streams.Err(); err != nil {
		return "", fmt.Errorf("cannot record the output: %w", err)
	}
	if streams.Size() <= inlineLimit {
		data, err := io.ReadAll(streams.Reader())
		return string(data), err
	}
	_, err := task.Attach(streamsPart, streams.Reader())
	return "", err
}

func attachFiles(task *cache.Task, files []outputs.File) error {
	for _, file := range files {
		if file.Kind != settle.File || file.Kept {
			continue
		}
		content, err := os.Open(file.Path)
		if err != nil {
			return err
		}
		part, err := task.Attach(file.Path, content)
		content.Close()
		if err != nil {
			return err
		}
		if part.Blob != blobOf(file) {
			return fmt.Errorf("output %s changed after the command ended", file.Path)
		}
	}
	return nil
}
