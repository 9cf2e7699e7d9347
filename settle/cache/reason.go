package cache

import "strings"

// Cause is the sort of a Reason.
type Cause uint8

// Why a task ran. The comment says what Reason.Name holds.
const (
	New             Cause = iota // no earlier result is known
	FileAdded                    // a path
	FileChanged                  // a path
	FileRemoved                  // a path
	VariableChanged              // the variable's name
	ArgumentChanged              // the KeyPart's name
	SettingChanged               // the KeyPart's name
	Forced                       // Options.Force or Verify is set
	Rejected                     // Rule.Accept refused the result, with Err
	Unavailable                  // the result was evicted or damaged
	Undeclared                   // the rule, which is Unverified
	Disabled                     // why the cache is off
)

// Why a result was not stored. Undeclared and Disabled serve here too.
const (
	InputChanged Cause = iota + Disabled + 1 // the path or variable that changed during the task
	Unreadable                               // the input that gave Err in place of an answer
	Impure                                   // what the task took: the clock, randomness or the network
	Declined                                 // what was given to Task.Decline
	Errored                                  // the task failed or was cancelled, with Err
	NestedFailed                             // the nested rule that failed
	Unencodable                              // the value cannot be stored as it is: see Err
	StoreFailed                              // the store refused the result, with Err
)

// TimeChanged is why a task ran whose last result went by times: see Inputs.Timed.
// Its Name is a path or a selection.
const TimeChanged = StoreFailed + 1

// causes has each one's name, and its sentence, in which @ stands for Reason.Name.
var causes = [...]struct{ name, sentence string }{
	New:             {"new", "no earlier result"},
	FileAdded:       {"file added", "@ was added"},
	FileChanged:     {"file changed", "@ changed"},
	FileRemoved:     {"file removed", "@ was removed"},
	VariableChanged: {"variable changed", "variable @ changed"},
	ArgumentChanged: {"argument changed", "argument @ changed"},
	SettingChanged:  {"setting changed", "@ changed"},
	Forced:          {"forced", "forced"},
	Rejected:        {"rejected", "the stored result was not used"},
	Unavailable:     {"unavailable", "the stored result was evicted or damaged"},
	Undeclared:      {"undeclared", "rule @ declares no purity"},
	Disabled:        {"disabled", "the cache is disabled (@)"},
	InputChanged:    {"input changed", "@ changed during the run"},
	Unreadable:      {"unreadable", "cannot read @"},
	Impure:          {"impure", "the task used @"},
	Declined:        {"declined", "@"},
	Errored:         {"errored", "the task did not finish"},
	NestedFailed:    {"nested call failed", "the nested rule @ failed"},
	Unencodable:     {"unencodable", "the result cannot be stored as it is"},
	StoreFailed:     {"store failed", "the store did not take the result"},
	TimeChanged:     {"time changed", "a modification time in @ changed"},
}

func (c Cause) String() string {
	if int(c) < len(causes) {
		return causes[c].name
	}
	return enumName(c)
}

// Reason says why a task ran, or why its result was not stored. It never holds
// the value of a variable or an argument.
type Reason struct {
	Cause Cause
	Name  string
	Err   error
}

func (r Reason) String() string {
	sentence := r.Cause.String()
	if int(r.Cause) < len(causes) {
		sentence = strings.Replace(causes[r.Cause].sentence, "@", r.Name, 1)
	}
	if r.Err != nil {
		return sentence + ": " + r.Err.Error()
	}
	return sentence
}
