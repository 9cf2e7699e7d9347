//go:build linux && (amd64 || arm64)

package record

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/harmless"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// special judges a path in /proc, /sys or /dev. If the path leads elsewhere, it
// returns where to walk instead.
func (r *Recorder) special(a *Access, path string, how walking) (instead string) {
	names := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
	path = "/" + strings.Join(names, "/")
	if len(names) > 1 {
		rest := strings.TrimPrefix(path, "/"+names[0]+"/"+names[1])
		stream := slices.Index([]string{"stdin", "stdout", "stderr"}, names[1])
		switch {
		case names[1] == "..":
			return "/" + rest
		case names[0] == "dev" && names[1] == "fd":
			return "/proc/self/fd" + rest
		case names[0] == "dev" && stream >= 0:
			return "/proc/self/fd/" + strconv.Itoa(stream) + rest
		case names[0] == "proc":
			if pid := r.ownProcess(a, names[1]); pid != 0 {
				return r.processFile(a, pid, path, names[2:], how)
			}
		}
	}
	looks := how&(opening|writing) == 0
	switch {
	case slices.Contains(names, ".."):
		r.gap(wire.GapSpecial, path)
	case path == "/dev/tty":
		// Shells open it without blocking, only to learn whether there is a terminal.
		if how&opening != 0 && a.flags&unix.O_NONBLOCK == 0 {
			r.gap(wire.GapTerminal, path)
		}
	case harmless.Device(path):
	case how&writing == 0 && harmless.Fact(path):
	case looks && harmless.Way(path):
	default:
		r.gap(wire.GapSpecial, path)
	}
	return ""
}

// ownProcess returns the process that an entry of /proc stands for, if it is part of the run.
func (r *Recorder) ownProcess(a *Access, name string) int {
	if name == "self" || name == "thread-self" {
		return int(a.Thread)
	}
	pid, err := strconv.Atoi(name)
	if err != nil || !r.isOfRun(pid) {
		return 0
	}
	return pid
}

// processFile judges a path below the folder of one of the run's processes.
func (r *Recorder) processFile(a *Access, pid int, path string, names []string, how walking) (instead string) {
	if len(names) >= 2 && names[0] == "task" {
		if tid, err := strconv.Atoi(names[1]); err == nil {
			pid, names = tid, names[2:]
		}
	}
	link := 0 // how many names make up a link to an open file
	switch {
	case len(names) == 0:
	case names[0] == "cwd" || names[0] == "root" || names[0] == "exe":
		link = 1
	case len(names) >= 2 && (names[0] == "fd" || names[0] == "map_files") && names[1] != "..":
		link = 2
	case names[0] == "net" || slices.Contains(names, ".."):
		r.gap(wire.GapSpecial, path)
	}
	if link == 0 || link == len(names) && how&following == 0 {
		return ""
	}
	target := r.magicLink(a, []byte(procfs.Path(pid, strings.Join(names[:link], "/"))))
	if target == nil {
		return ""
	}
	return strings.Join(append([]string{string(target)}, names[link:]...), "/")
}
