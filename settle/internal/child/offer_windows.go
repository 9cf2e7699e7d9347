package child

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const canOffer, closeGrace = true, 0

// offer lets a command read a pipe, and learns whether it did. Data is copied a
// page at a time, and taken from the source only once the command has read it.
type offer struct {
	source         *os.File
	reader, writer *os.File // the command's pipe
	quit, done     chan struct{}
	use            StdinUse
}

const page = 32 << 10

func newOffer(source *os.File) (*offer, error) {
	var reader, writer windows.Handle
	if err := windows.CreatePipe(&reader, &writer, nil, 2*page); err != nil { // so that no write waits
		return nil, err
	}
	o := &offer{source: source, quit: make(chan struct{}), done: make(chan struct{})}
	o.reader, o.writer = os.NewFile(uintptr(reader), "|0"), os.NewFile(uintptr(writer), "|1")
	go o.serve()
	return o, nil
}

func (o *offer) serve() {
	defer close(o.done)
	defer o.writer.Close()
	buffer := make([]byte, page)
	for more := true; more; {
		count, _, err := peek(o.source, buffer)
		if err != nil {
			o.use.Ended = true
			return
		}
		if count == 0 {
			select {
			case <-o.quit:
				return
			case <-time.After(peekInterval):
				continue
			}
		}
		o.writer.Write(buffer[:count])
		var unread int
		unread, more = o.awaitReading()
		o.use.Read = o.use.Read || unread < count
		_, there, _ := peek(o.source, nil) // less, if it has another reader
		if taken := min(count-unread, there); taken > 0 {
			o.source.Read(buffer[:taken])
		}
	}
}

// awaitReading returns when the command's pipe is empty, or the offer is withdrawn. It
// cannot just keep peeking there, since a peek waits for any read that the command has begun.
func (o *offer) awaitReading() (unread int, more bool) {
	emptied := make(chan struct{})
	go func() {
		defer close(emptied)
		o.writer.Sync()
	}()
	select {
	case <-emptied:
		return 0, true
	case <-o.quit:
	}
	select {
	case <-emptied: // a process that was left behind may be reading
	case <-time.After(peekInterval):
		if _, unread, _ = peek(o.reader, nil); unread > 0 {
			o.reader.Read(make([]byte, unread)) // which ends the Sync
		}
	}
	return unread, false
}

// withdraw may be called again.
func (o *offer) withdraw() StdinUse {
	if o.reader != nil {
		close(o.quit)
		<-o.done
		o.reader.Close()
		o.reader = nil
	}
	return o.use
}
