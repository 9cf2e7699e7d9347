//go:build linux && (amd64 || arm64)

// Package procfs asks /proc about processes.
package procfs

import (
	"os"
	"strconv"
	"strings"
)

// Path names a file in a process's or thread's folder.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Descriptor names the link to one of a process's open files.
func Descriptor(pid, fd int) string { return Path(pid, "fd/"+strconv.Itoa(fd)) }

// Field returns the words after "key:" in a file such as status or fdinfo/N.
func Field(pid int, file, key string) []string {
	text, _ := os.ReadFile(Path(pid, file))
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.Fields(value)
		}
	}
	return nil
}

// Program names the program that a process runs, or is empty if it has ended.
func Program(pid int) string {
	if path, err := os.Readlink(Path(pid, "exe")); !os.IsPermission(err) {
		return path
	}
	return strings.Join(Field(pid, "status", "Name"), " ")
}

// Flags returns the flags that a process's descriptor was opened with.
func Flags(pid, fd int) (flags int, ok bool) {
	n, err := strconv.ParseInt(strings.Join(Field(pid, "fdinfo/"+strconv.Itoa(fd), "flags"), ""), 8, 64)
	return int(n), err == nil
}

// Numbers lists the entries of a folder that are numbers.
func Numbers(folder string) (numbers []int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Parent returns a process's parent, or 0 if either is gone.
func Parent(pid int) int { return statusNumber(pid, "PPid") }

// Descends reports whether a process lies below another.
func Descends(pid, ancestor int) bool {
	for pid = Parent(pid); pid > 0 && pid != ancestor; {
		pid = Parent(pid)
	}
	return pid == ancestor
}

// Process returns the process that a thread belongs to, or 0 if it is gone.
func Process(tid int) int { return statusNumber(tid, "Tgid") }

func statusNumber(pid int, key string) int {
	n, _ := strconv.Atoi(strings.Join(Field(pid, "status", key), ""))
	return n
}

// Descendants lists the processes below pid, parents first.
func Descendants(pid int) []int {
	children := map[int][]int{}
	for _, each := range Numbers("/proc") {
		parent := Parent(each)
		children[parent] = append(children[parent], each)
	}
	found := []int{pid}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found[1:]
}
