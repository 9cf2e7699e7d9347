package settle

// Verdict says why a file is or is not settled. The index stores these
// numbers, so they never change.
type Verdict uint8

const (
	Unjudged          Verdict = iota // there was no Start to judge by, or the file was never read
	Settled                          // any later change must move the stamp
	AfterSystemStart                 // rule 1: stamped after the start by the system clock
	InProbeTick                      // rule 2: stamped at or after the probe
	RecentWholeSecond                // rule 3: a whole second, less than 2 s before the start
	OpenWriter                       // open or mapped for writing
	WriterUnknown                    // a writer must be ruled out, and cannot be
	UntrustedMount                   // see Mount.Reason
	NotRegular                       // only regular files and folders settle
	ClockStepped                     // the clock stepped back to where the stamp could repeat
	DirectAccess                     // a DAX file: a held mapping stores to it unstamped at any age
)

// Settled reports whether the stamp may stand for the file's content.
func (v Verdict) Settled() bool { return v == Settled }

var verdictTexts = [...]string{
	Unjudged:          "not judged",
	Settled:           "settled",
	AfterSystemStart:  "changed after the start, by the system clock",
	InProbeTick:       "changed in or after the probe's tick",
	RecentWholeSecond: "stamped with a whole second, less than 2 s before the start",
	OpenWriter:        "open for writing",
	WriterUnknown:     "there is no test for an open writer",
	UntrustedMount:    "on a mount whose stamps are not trusted",
	NotRegular:        "not a regular file",
	ClockStepped:      "the clock stepped back",
	DirectAccess:      "a DAX file, which a mapping can change with no stamp",
}

func (v Verdict) String() string { return textOf(verdictTexts[:], v) }

// textOf takes a value that is out of range for the zero value.
func textOf[T ~uint8](texts []string, value T) string {
	if int(value) >= len(texts) {
		return texts[0]
	}
	return texts[value]
}
