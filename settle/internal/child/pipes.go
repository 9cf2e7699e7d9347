package child

import (
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/tty"
)

// A background process can hold a pipe open for ever. Once the command has
// ended, such a pipe is given up after this many silent ticks.
const (
	tick             = 50 * time.Millisecond
	patience         = 40
	patienceIfKilled = 2
)

// pipes carries a command's streams. The copying in os/exec will not do: it waits
// either for ever or for a fixed time, which cuts off output that a pager reads slowly.
type pipes struct {
	ours, theirs []*os.File
	pumps        []func()
	outputs      sync.WaitGroup
	console      *tty.Console // nil without a terminal
	offer        *offer       // nil without Command.Offer

	mu        sync.Mutex // held while writing
	chunks    int
	abandoned bool
	err       error
}

// connect gives the command a pipe or a pseudo-terminal for each stream that it cannot have as it is.
func (p *pipes) connect(command Command) (files streams, err error) {
	if terminal := cmp.Or(command.Terminals[:]...); terminal != nil {
		p.console = tty.Open(terminal)
	}
	if files.in, err = p.input(command.Stdin); err == nil && command.Offer {
		if p.offer, err = newOffer(files.in); err == nil {
			files.in = p.offer.reader
		}
	}
	if err == nil {
		files.out, err = p.output(command.Stdout, command.Terminals[1], command.Files[0], command.Direct)
	}
	if files.err = files.out; err == nil && !command.Merged {
		files.err, err = p.output(command.Stderr, command.Terminals[2], command.Files[1], command.Direct)
	}
	return files, err
}

func (p *pipes) input(from io.Reader) (*os.File, error) {
	if file, isFile := from.(*os.File); isFile || from == nil {
		return file, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.ours, p.theirs = append(p.ours, writer), append(p.theirs, reader)
	p.pumps = append(p.pumps, func() {
		go func() {
			io.Copy(writer, from) // the command need not read it all
			writer.Close()
		}()
	})
	return reader, nil
}

func (p *pipes) output(to io.Writer, terminal, file *os.File, direct bool) (writer *os.File, err error) {
	if file != nil && direct {
		return file, nil
	}
	var reader *os.File
	if terminal != nil {
		reader, writer, _ = p.console.Divert(terminal) // where there is none to be had, a pipe does
	}
	if reader == nil {
		reader, writer, err = os.Pipe()
	}
	if err != nil {
		return nil, err
	}
	if file != nil {
		to = &loopBreaker{to: to, file: file, pipe: NameOf(writer), nextLook: firstLook}
	}
	p.ours, p.theirs = append(p.ours, reader), append(p.theirs, writer)
	p.pumps = append(p.pumps, func() {
		p.outputs.Go(func() { p.copy(to, reader) })
	})
	return writer, nil
}

// pump starts copying. The command must have been started.
func (p *pipes) pump(resized func()) {
	if p.console != nil {
		p.console.Attend(resized)
	}
	for _, file := range p.theirs {
		file.Close()
	}
	p.theirs = nil
	for _, pump := range p.pumps {
		pump()
	}
}

// buffers were most of the garbage of a run of many short commands.
var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (p *pipes) copy(to io.Writer, from *os.File) {
	defer from.Close() // so that the command learns of a failed write
	defer func() {
		if failure := recover(); failure != nil { // of a writer, on a goroutine that nothing else cleans up after
			p.release(true)
			panic(failure)
		}
	}()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for {
		count, err := from.Read(buffer[:])
		if count > 0 && !p.deliver(to, buffer[:count]) || err != nil {
			return
		}
	}
}

func (p *pipes) deliver(to io.Writer, data []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.abandoned {
		return false
	}
	p.chunks++
	if p.console != nil {
		p.console.BeforeOutput()
	}
	if _, err := to.Write(data); err != nil {
		p.err = err
		return false
	}
	return true
}

// drain waits for the end of the output, or for a long enough silence.
func (p *pipes) drain(killed func() bool) (lingering bool, err error) {
	done := make(chan struct{})
	go func() {
		p.outputs.Wait()
		close(done)
	}()
	for silent, seen := 0, 0; ; silent++ {
		select {
		case <-done:
			return false, p.err
		case <-time.After(tick):
		}
		hurried := killed()
		p.mu.Lock()
		if p.chunks != seen && !hurried {
			silent, seen = 0, p.chunks
		}
		p.abandoned = silent >= patience || hurried && silent >= patienceIfKilled
		lingering, err = p.abandoned, p.err
		p.mu.Unlock()
		if lingering {
			return true, err
		}
	}
}

// release gives back the terminal and the input, and says how they were used. It may be called again.
func (p *pipes) release(killed bool) (terminal tty.Use, stdin StdinUse) {
	if p.console != nil {
		terminal = p.console.Close(killed)
	}
	if p.offer != nil {
		stdin = p.offer.withdraw()
	}
	return terminal, stdin
}

func (p *pipes) close() {
	p.release(true)
	for _, file := range slices.Concat(p.theirs, p.ours) {
		file.Close()
	}
}
