package child

import (
	"fmt"
	"io"
	"os"
)

// firstLook is after more output than most commands have, since a look goes over every process.
const firstLook = 16 << 20

// loopBreaker stops a command that copies its output file into itself, as `cat * >all` would
// until the disk is full. Such a tool checks for that, but sees only our pipe.
type loopBreaker struct {
	to                io.Writer
	file              *os.File
	pipe              string
	written, nextLook int64
}

func (b *loopBreaker) Write(data []byte) (int, error) {
	if b.written += int64(len(data)); b.written > b.nextLook {
		b.nextLook *= 2
		for pid := range listProcesses() {
			if name := NameOf(b.file); writesTo(pid, []string{b.pipe}) && reads(pid, name) {
				return 0, fmt.Errorf("the command reads %s, which its output goes to", name)
			}
		}
	}
	return b.to.Write(data)
}
