package cache

import (
	"cmp"

	"github.com/fsclock/fsclock/settle/internal/lastresult"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// KeyPart is a named value on which results depend. Only the value's digest is
// kept. The name is what a Reason shows when the value changes.
type KeyPart struct{ part lastresult.KeyPart }

// Setting is a KeyPart for a piece of configuration or a tool's version.
func Setting(name, value string) KeyPart { return keyPart(SettingChanged, name, value) }

// Argument is a KeyPart for a command's argument.
func Argument(name, value string) KeyPart { return keyPart(ArgumentChanged, name, value) }

// Variable is a KeyPart for an environment variable.
func Variable(name, value string) KeyPart { return keyPart(VariableChanged, name, value) }

func keyPart(cause Cause, name, value string) KeyPart {
	return KeyPart{lastresult.KeyPart{Cause: uint8(cause), Name: name, Sum: question.ValueSum(name, value)}}
}

// sumWith ends a key with its parts.
func sumWith(key wire.Key, parts []KeyPart) [32]byte {
	tags := map[Cause]string{ArgumentChanged: "argument", VariableChanged: "variable"}
	for _, p := range parts {
		key = key.Digest(cmp.Or(tags[Cause(p.part.Cause)], "setting"), p.part.Sum)
	}
	return key.Sum()
}
