//go:build unix && !linux

package child

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// listProcesses gives the parent of each process that has not ended.
func listProcesses() map[int]int {
	parents := map[int]int{}
	listing, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(line, &pid, &parent, &state); err == nil && state[0] != 'Z' {
			parents[pid] = parent
		}
	}
	return parents
}

func writesTo(int, []string) bool { return false }

func reads(int, string) bool { return false }

// NameOf is empty, since the system does not tell.
func NameOf(*os.File) string { return "" }
