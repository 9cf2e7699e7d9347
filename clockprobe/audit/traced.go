package audit

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/fsclock/fsclock/settle/trace"
)

// badEnding is to a traced run what exec.ExitError is to a plain one.
type badEnding struct{ trace.Status }

func (b badEnding) Error() string { return b.String() }

// executeTraced is execute under the tracer. A run that pauses has no report.
func (c Command) executeTraced(ctx context.Context, site Site, pause *trace.Pause) (output string, report *trace.Report, err error) {
	output, err = c.execute(ctx, site, c.tool(site), func(ctx context.Context, cmd *exec.Cmd) error {
		process, err := trace.Start(trace.Command{
			Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env,
			Stdout: cmd.Stdout.(*os.File), Stderr: cmd.Stderr.(*os.File), Group: true, Pause: pause,
		})
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = process.SignalAll(syscall.SIGKILL) })()
		var status trace.Status
		if status, report, err = process.Wait(); err == nil && status.Code != 0 {
			return badEnding{status}
		}
		return err
	})
	return output, report, err
}
