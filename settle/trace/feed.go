package trace

// A Feed tells what one run has done so far, for a command that may never end.
// It holds nothing that is learned only at the end: a Path's After is its Before,
// and it counts as Written as soon as the run tries to change it.
type Feed struct{ feed }

// NewFeed returns a Feed for [Command.Feed]. It must be closed.
func NewFeed() (*Feed, error) {
	f := new(Feed)
	if err := f.open(); err != nil {
		return nil, err
	}
	return f, nil
}

// Take returns the news since the last call, oldest first. A path comes again when its
// Use grows, and at each attempt to change one that the run has read, executed or listed.
// A change is here before it is made, all else within 10 ms, and everything once [Process.Wait] has returned.
func (f *Feed) Take() []Path { return f.take() }

// Ready receives when there may be something to take.
func (f *Feed) Ready() <-chan struct{} { return f.ready }

// Close leaves the command running.
func (f *Feed) Close() error { return f.close() }
