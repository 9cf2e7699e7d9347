package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/internal/auditlimit"
)

// toolAge outlasts the tools that compare whole seconds, as git does.
const toolAge = 1100 * time.Millisecond

// A Command is an outside tool. It runs in a scratch folder, where the variable
// CLOCKPROBE_INPUT names the input, and prints something derived from that file.
type Command struct {
	// Setup, if set, is a shell line that runs once in each new folder.
	Setup string
	// Args is the program and its arguments. No shell reads them.
	Args []string
	// Timeout bounds each run; a minute if zero.
	Timeout time.Duration
}

// Subject returns the command as a subject of the given name. What is due "after the read"
// happens when the tool exits. Package trace shows whether it relies on a cache, where it can.
func (c Command) Subject(name string) Subject {
	return Subject{Name: name, Open: c.open, MinAge: toolAge, watch: c.watch}
}

func (c Command) open(ctx context.Context, site Site) (Cache, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("no command to audit")
	}
	if c.Setup != "" {
		if _, err := c.execute(ctx, site, func(ctx context.Context) *exec.Cmd { return shell(ctx, c.Setup) }, runPlain); err != nil {
			return nil, fmt.Errorf("setup: %w", err)
		}
	}
	return func(ctx context.Context, afterRead func()) (Result, error) {
		output, err := c.execute(ctx, site, c.tool(site), runPlain)
		if err != nil {
			return Result{}, fmt.Errorf("%s, run in a folder whose input is %s: %w", c.Args[0], site.Input, err)
		}
		afterRead()
		return Result{Output: output}, nil
	}, nil
}

// locate reads a path such as ./tool from the user's folder, unless the setup made one.
func locate(program, dir string) string {
	if filepath.IsAbs(program) || filepath.Base(program) == program {
		return program
	}
	made := filepath.Join(dir, program)
	if _, err := exec.LookPath(made); err == nil {
		return made
	}
	if absolute, err := filepath.Abs(program); err == nil {
		return absolute
	}
	return program
}

func (c Command) tool(site Site) func(context.Context) *exec.Cmd {
	return func(ctx context.Context) *exec.Cmd {
		return exec.CommandContext(ctx, locate(c.Args[0], site.Dir), c.Args[1:]...)
	}
}

func runPlain(_ context.Context, cmd *exec.Cmd) error { return cmd.Run() }

func (c Command) execute(ctx context.Context, site Site, build func(context.Context) *exec.Cmd, run func(context.Context, *exec.Cmd) error) (string, error) {
	timeout := cmp.Or(c.Timeout, auditlimit.DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("still running after %v", timeout))
	defer cancel()

	stdout, endStdout, err := capture()
	if err != nil {
		return "", err
	}
	defer endStdout()
	stderr, endStderr, err := capture()
	if err != nil {
		return "", err
	}
	cmd := build(ctx)
	cmd.Dir = site.Dir
	cmd.Env = environment(cmd, site)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cancelWithChildren(cmd)

	failure := run(ctx, cmd)
	said, stderrErr := endStderr()
	output, stdoutErr := endStdout()
	if err := cmp.Or(context.Cause(ctx), stdoutErr, stderrErr); err != nil {
		return "", err
	}
	if said = strings.TrimSpace(said); failure != nil && said != "" {
		failure = fmt.Errorf("%w\n%.2000s", failure, said)
	}
	return output, failure
}

// environment keeps git out of a repository that holds the scratch folder, or that a hook has named.
func environment(cmd *exec.Cmd, site Site) []string {
	env := slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	return append(env, "CLOCKPROBE_INPUT="+site.Input, "GIT_CEILING_DIRECTORIES="+filepath.Dir(site.Dir))
}
