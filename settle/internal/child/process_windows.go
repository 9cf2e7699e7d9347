package child

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fsclock/fsclock/settle/trace"
)

// Exit codes from here up are the system's: a crash, or an end by Ctrl-C.
const firstStatusError = 0xC0000000

func forwarded() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// fromKeyboard is always true: a console sends its events to every process on it.
func fromKeyboard(os.Signal) bool { return true }

const resized = probe // never sent

func isMessage(os.Signal) bool { return false }

func (*Supervisor) catchSuspend() {}

// searchedFirst has the working directory, unless the user has turned that off.
func searchedFirst() []string {
	if _, off := os.LookupEnv("NoDefaultCurrentDirectoryInExePath"); off {
		return nil
	}
	return []string{"."}
}

func exitOf(status trace.Status) Exit {
	return Exit{Code: status.Code, Killed: uint32(status.Code) >= firstStatusError}
}

// prepare keeps a file's name from becoming a command: Windows runs batch
// files through cmd.exe, which no quoting fully restrains.
func prepare(cmd *exec.Cmd) error {
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension != ".bat" && extension != ".cmd" {
		return nil
	}
	for _, argument := range cmd.Args[1:] {
		if strings.ContainsAny(argument, "&|<>^%\"\r\n") {
			return fmt.Errorf("cmd.exe would interpret the argument %q", argument)
		}
	}
	cmd.Args = append([]string{filepath.FromSlash(cmd.Path)}, cmd.Args[1:]...)
	return nil
}

// MaxParallel is how many commands the limit on open files leaves room for.
func MaxParallel() int { return math.MaxInt }
