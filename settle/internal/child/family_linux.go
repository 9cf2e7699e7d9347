package child

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
)

// listProcesses gives the parent of each process that has not ended.
func listProcesses() map[int]int {
	parents := map[int]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil && state != "Z" {
			parents[pid] = parent
		}
	}
	return parents
}

// NameOf names an open file, pipe or pseudo-terminal, or is empty where the system does not tell.
func NameOf(file *os.File) string { return descriptorName(os.Getpid(), int(file.Fd())) }

func descriptorName(pid, descriptor int) string {
	name, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(descriptor))
	return name
}

// writesTo reports whether a process has one of the outputs as its stdout or stderr.
func writesTo(pid int, outputs []string) bool {
	return slices.ContainsFunc([]string{descriptorName(pid, 1), descriptorName(pid, 2)}, func(name string) bool {
		return name != "" && slices.Contains(outputs, name)
	})
}

// reads reports whether a process has a file open for reading only.
func reads(pid int, name string) bool {
	entries, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/fd")
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		descriptor, _ := strconv.Atoi(entry.Name())
		info, err := entry.Info()
		return err == nil && info.Mode()&0o600 == 0o400 && descriptorName(pid, descriptor) == name
	})
}
