package cachefact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
)

// ErrUnknownKind is wrapped by the error for a fact whose kind is missing or
// is none of the eleven.
var ErrUnknownKind = errors.New("unknown fact kind")

// Body is what a fact says: an [EngineStart], [EngineAlive], [EngineStop], [Result], [Class],
// [TermFact], [Deps], [Identity], [Retention], [Part] or [Removed], by value.
type Body interface {
	kind() string
}

// Fact is a body and its place in a stream. In JSON it is one flat object:
// seq, kind, then the body's fields.
type Fact struct {
	Seq  uint64 // counts from 1; a missing number is a lost fact
	Body Body
}

// Kind tells the bodies apart on the wire, as "result" or "engine.start" does. It is
// "" if there is no body. In Go, switch on the type of the body.
func (f Fact) Kind() string {
	if f.Body == nil {
		return ""
	}
	return f.Body.kind()
}

// MarshalJSON writes the wire form. A fact without a body is an error.
func (f Fact) MarshalJSON() ([]byte, error) {
	return f.appendJSON(nil)
}

func (f Fact) appendJSON(line []byte) ([]byte, error) {
	if reflect.ValueOf(f.Body).Kind() != reflect.Struct {
		return nil, fmt.Errorf("fact %d: the body must be a struct value, not %T", f.Seq, f.Body)
	}
	fields, err := json.Marshal(f.Body)
	if err != nil {
		return nil, fmt.Errorf("fact %d: %w", f.Seq, err)
	}
	line = append(line, `{"seq":`...)
	line = strconv.AppendUint(line, f.Seq, 10)
	line = append(line, `,"kind":"`...)
	line = append(line, f.Kind()...)
	line = append(line, `",`...)
	return append(line, fields[len("{"):]...), nil
}

// UnmarshalJSON reads the wire form, as [Decode] does.
func (f *Fact) UnmarshalJSON(data []byte) error {
	fact, err := Decode(data)
	if err != nil {
		return err
	}
	*f = fact
	return nil
}

// Decode reads one fact. It ignores fields that it does not know.
func Decode(data []byte) (Fact, error) {
	head, err := decodeHeader(data)
	if err != nil {
		return Fact{}, err
	}
	return head.decodeFact(data)
}

type header struct {
	Seq  uint64 `json:"seq"`
	Kind string `json:"kind"`
}

func decodeHeader(data []byte) (header, error) {
	if head, ok := leadingHeader(data); ok {
		return head, nil
	}
	var head header
	if err := json.Unmarshal(data, &head); err != nil {
		return header{}, fmt.Errorf("not a fact: %w", err)
	}
	return head, nil
}

// leadingHeader reads the header as producers write it, which saves parsing the
// line twice. It accepts only known kinds, since decoding their bodies checks the syntax.
func leadingHeader(data []byte) (header, bool) {
	rest, hasSeq := bytes.CutPrefix(data, []byte(`{"seq":`))
	digits, rest, hasKind := bytes.Cut(rest, []byte(`,"kind":"`))
	kind, _, closed := bytes.Cut(rest, []byte(`"`))
	if !hasSeq || !hasKind || !closed || bodyType(string(kind)) == nil {
		return header{}, false
	}
	seq, err := strconv.ParseUint(string(digits), 10, 64)
	return header{Seq: seq, Kind: string(kind)}, err == nil
}

func (h header) decodeFact(data []byte) (Fact, error) {
	typ := bodyType(h.Kind)
	if typ == nil {
		return Fact{}, fmt.Errorf("%w %.80q", ErrUnknownKind, h.Kind)
	}
	body := reflect.New(typ)
	if err := json.Unmarshal(data, body.Interface()); err != nil {
		return Fact{}, fmt.Errorf("bad %s fact: %w", h.Kind, err)
	}
	return Fact{Seq: h.Seq, Body: body.Elem().Interface().(Body)}, nil
}
