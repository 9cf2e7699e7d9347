package audit

import (
	"context"
	"os/exec"
	"syscall"
)

// shell passes the line as typed, because cmd.exe does not read the quoting that Go would add.
func shell(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + line + `"`}
	return cmd
}

// cancelWithChildren has nothing to add: the console sends Ctrl-C to the children too.
func cancelWithChildren(*exec.Cmd) {}
