package cache

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/fsclock/fsclock/settle/store"
)

// KeyPart is a named value on which results depend. Only the value's digest is
// kept. The name is what a Reason shows when the value changes.
type KeyPart struct {
	cause Cause
	name  string
	sum   [32]byte
}

// Setting is a KeyPart for a piece of configuration or a tool's version.
func Setting(name, value string) KeyPart { return keyPart(SettingChanged, name, value) }

// Argument is a KeyPart for a command's argument.
func Argument(name, value string) KeyPart { return keyPart(ArgumentChanged, name, value) }

// Variable is a KeyPart for an environment variable.
func Variable(name, value string) KeyPart { return keyPart(VariableChanged, name, value) }

func keyPart(cause Cause, name, value string) KeyPart {
	return KeyPart{cause, name, newKey("part").text("name", name).text("value", value).sum()}
}

// keyBuilder gathers tagged, length-prefixed parts, so that no two different
// lists of parts give the same bytes.
type keyBuilder []byte

func newKey(domain string) keyBuilder {
	return make(keyBuilder, 0, 256).text("settle/cache/1", domain)
}

func (b keyBuilder) text(tag, value string) keyBuilder {
	return appendSized(appendSized(b, tag), value)
}

func (b keyBuilder) digest(tag string, value [32]byte) keyBuilder {
	return appendSized(appendSized(b, tag), value[:])
}

func (b keyBuilder) parts(parts []KeyPart) keyBuilder {
	for _, part := range parts {
		b = b.digest(partTag(part.cause), part.sum)
	}
	return b
}

func partTag(cause Cause) string {
	switch cause {
	case ArgumentChanged:
		return "argument"
	case VariableChanged:
		return "variable"
	}
	return "setting"
}

func (b keyBuilder) sum() [32]byte { return sha256.Sum256(b) }

func appendSized[T string | []byte](to []byte, value T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(value))), value...)
}

// taskKey is where a task's question sets are stored.
func taskKey(rule store.Key, subject string) store.Key {
	return newKey("task").digest("rule", rule).text("subject", subject).sum()
}

// resultKey is where the result for one set of answers is stored.
func resultKey(task store.Key, seen []observation) store.Key {
	key := newKey("result").digest("task", task)
	for _, o := range seen {
		key = key.text(o.Kind.String(), o.Name).digest("answer", o.answer)
	}
	return key.sum()
}
