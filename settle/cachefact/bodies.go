package cachefact

import "reflect"

// The order of the fields in this file is their order on the wire.

// Boot is what a cache found when it opened.
type Boot string

const (
	BootFresh    Boot = "fresh"    // nothing
	BootRestored Boot = "restored" // results of earlier processes
)

// EngineStart says that the cache is open. The classes, terms and results that
// it restored come before it.
type EngineStart struct {
	EngineVersion   string `json:"engineVersion"`
	EngineName      string `json:"engineName"`
	Boot            Boot   `json:"boot"`
	RestoredResults int    `json:"restoredResults"`
	CloudEngineID   string `json:"cloudEngineId,omitempty"` // set only by other producers
}

// EngineAlive is the heartbeat.
type EngineAlive struct {
	DroppedFacts uint64 `json:"droppedFacts"` // in this stream so far
}

// EngineStop ends a stream. A process that was killed sends none.
type EngineStop struct {
	PersistedResults int  `json:"persistedResults"`
	Clean            bool `json:"clean"` // everything was saved
}

// Digest is a name for a result, and what sort of name it is.
type Digest struct {
	Digest string `json:"digest"`
	Label  string `json:"label"` // "recipe" for its key, another such as "content", or empty
}

// TermInput is one thing that a rule was applied to.
type TermInput struct {
	Digest string `json:"digest"`
	// Provenance is "result" for another result in the cache, and "digest" for anything else, such as a file.
	Provenance string `json:"provenance"`
}

// Term is a rule, named by the digest Self, over its inputs in order.
type Term struct {
	Self   string      `json:"self"`
	Inputs []TermInput `json:"inputs"`
}

// TermFact is a term found at boot, and the class of its output. It names a
// class by its smallest digest.
type TermFact struct {
	Self   string      `json:"self"`
	Inputs []TermInput `json:"inputs"`
	Output string      `json:"output"`
}

// Class lists digests that are known to stand for the same output.
type Class struct {
	Digests []Digest `json:"digests"`
}

// Origin is where a result came from.
type Origin string

const (
	OriginComputed Origin = "computed" // this process did the work
	OriginImported Origin = "imported" // a remote had it
	OriginRestored Origin = "restored" // it was in the cache at boot
)

// Result introduces an entry and the ID by which the rest of the stream knows it.
//
// A restored result has one digest for each of its classes and no terms, since
// the boot has listed those already. A computed result leaves Deps and the
// fields after it to the [Deps] and [Retention] facts that follow.
type Result struct {
	ID         uint64   `json:"id"`
	Origin     Origin   `json:"origin"`
	Field      string   `json:"field"`
	TypeName   string   `json:"typeName"`
	RecordType string   `json:"recordType"`
	Digests    []Digest `json:"digests"`
	Terms      []Term   `json:"terms"`

	CreatedAtUnixNano int64 `json:"createdAtUnixNano"`
	ExpiresAtUnix     int64 `json:"expiresAtUnix"` // no hit after this; 0 is never

	Deps                   []uint64 `json:"deps,omitempty"`
	Retained               bool     `json:"retained,omitempty"`
	RetentionExpiresAtUnix int64    `json:"retentionExpiresAtUnix,omitempty"`
	Unpruneable            bool     `json:"unpruneable,omitempty"`
}

// Deps lists the results that result ID was made from, in place of any earlier list.
type Deps struct {
	ID       uint64   `json:"id"`
	Deps     []uint64 `json:"deps"`
	Complete bool     `json:"complete"`
}

// Identity adds digests and a term to a result that the stream already knows.
// TermUse is "reused" if this result had the term, "associated" if only others
// in the cache did, and else "created".
type Identity struct {
	ID            uint64   `json:"id"`
	Digests       []Digest `json:"digests"` // the new ones only
	Term          Term     `json:"term"`
	TermUse       string   `json:"termUse"`
	ExpiresAtUnix int64    `json:"expiresAtUnix"` // replaces the result's
}

// Retention says whether a result outlives the process, and until when. An
// unpruneable result is pinned: neither it nor its retention expires.
type Retention struct {
	ID            uint64 `json:"id"`
	Retained      bool   `json:"retained"`
	ExpiresAtUnix int64  `json:"expiresAtUnix,omitempty"` // 0 is never
	Unpruneable   bool   `json:"unpruneable,omitempty"`
}

// Part says what last happened to one output file of a result.
type Part struct {
	ID         uint64 `json:"id"`
	OutputPath string `json:"outputPath"` // empty for the result's own value
	Part       string `json:"part"`
	State      string `json:"state"` // such as "stored" or "restored"
}

// RemovedReason is why results left. Other producers also give "session_release",
// for those that were kept only for a run, which ended.
type RemovedReason string

const (
	RemovedPrune    RemovedReason = "prune"    // a size or age cap evicted them
	RemovedRollback RemovedReason = "rollback" // storing them failed
	RemovedReleased RemovedReason = "released" // any other cause, such as being replaced
)

// Removed lists results that left together.
type Removed struct {
	IDs    []uint64      `json:"ids"`
	Reason RemovedReason `json:"reason"`
}

func (EngineStart) kind() string { return "engine.start" }
func (EngineAlive) kind() string { return "engine.alive" }
func (EngineStop) kind() string  { return "engine.stop" }
func (Result) kind() string      { return "result" }
func (Class) kind() string       { return "class" }
func (TermFact) kind() string    { return "term" }
func (Deps) kind() string        { return "deps" }
func (Identity) kind() string    { return "identity" }
func (Retention) kind() string   { return "retention" }
func (Part) kind() string        { return "part" }
func (Removed) kind() string     { return "removed" }

// bodyType returns nil for an unknown kind.
func bodyType(kind string) reflect.Type {
	for _, body := range []Body{
		Result{}, Deps{}, Retention{}, Identity{}, Part{}, Class{}, TermFact{}, Removed{},
		EngineStart{}, EngineAlive{}, EngineStop{},
	} {
		if body.kind() == kind {
			return reflect.TypeOf(body)
		}
	}
	return nil
}
