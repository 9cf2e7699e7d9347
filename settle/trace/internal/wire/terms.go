package wire

// The ways to use a path. Package trace documents them.
const (
	Read = 1 << iota
	Executed
	Statted
	Checked
	Followed
	Searched
	Listed
	Absent
	BuiltOn

	Overwritten
	Appended
	Created
	Removed
	Renamed
	TimesSet
	ModeSet
	AttrSet

	Revisited

	Inputs = Overwritten - 1
	Writes = Revisited - Overwritten
)

// The kinds of gap. Package trace documents them.
const (
	GapSocket = iota + 1
	GapNetwork
	GapSurvivor
	GapCall
	GapMount
	GapUnreadable
	GapPrivileged
	GapSpecial
	GapTerminal
	GapSignals
	GapTooLarge
	GapNoExec
	GapProcess
	GapLock
)

// The kinds of call at which a run can pause. Package trace documents them.
const (
	CallOpen = iota + 1
	CallStat
	CallFstat
	CallRead
	CallMap
	CallClose
)

// A Request is the caller's one message. The three streams travel ahead of it.
type Request struct {
	Path, Dir        string
	Args, Env        []string
	Session, Group   bool
	Ignored, Blocked uint64 // signal N is bit N-1
	Workers          int
	MaxPaths         int
	Journal          string
	Unwatched        []int
	Pause            []string // if there are any, a socket for the pauses follows the request
	Feed             bool     // likewise, a pipe for the feed
}

func (w *Writer) Request(q *Request) {
	w.Text(q.Path)
	w.Text(q.Dir)
	w.Texts(q.Args)
	w.Texts(q.Env)
	w.Bool(q.Session)
	w.Bool(q.Group)
	w.Int(int64(q.Ignored))
	w.Int(int64(q.Blocked))
	w.Int(int64(q.Workers))
	w.Int(int64(q.MaxPaths))
	w.Text(q.Journal)
	w.Texts(q.Pause)
	w.Bool(q.Feed)
	for _, fd := range q.Unwatched {
		w.Next()
		w.Int(int64(fd))
	}
	w.End()
}

func (r *Reader) Request() *Request {
	q := &Request{
		Path: r.Text(), Dir: r.Text(), Args: r.Texts(), Env: r.Texts(),
		Session: r.Bool(), Group: r.Bool(),
		Ignored: uint64(r.Int()), Blocked: uint64(r.Int()),
		Workers: int(r.Int()), MaxPaths: int(r.Int()), Journal: r.Text(), Pause: r.Texts(), Feed: r.Bool(),
	}
	for r.Next() {
		q.Unwatched = append(q.Unwatched, int(r.Int()))
	}
	return q
}

// A Step is a stage in starting a command. The tracer says Ready, waits for a
// byte, and says Started, each time with the process ID. In place of either it
// may give the step that failed, with its errno.
type Step int64

const (
	Ready Step = iota
	Started
	StepFork
	StepChdir
	StepFilter
	StepInspect
	StepExec
)
