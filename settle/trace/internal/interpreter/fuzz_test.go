//go:build linux && (amd64 || arm64)

package interpreter

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// The files that a command executes may hold anything.
func FuzzInterpreter(f *testing.F) {
	const headerSize, entrySize = 64, 56
	elf := make([]byte, headerSize+entrySize)
	copy(elf, "\x7fELF\x02\x01")
	elf[32], elf[56] = headerSize, 1                             // one program header,
	elf[headerSize], elf[headerSize+8] = 3, headerSize+entrySize // which names the loader
	for want, program := range map[string][]byte{"/bin/sh": []byte("#! /bin/sh -e\n"), "/lib/ld.so": append(elf, "/lib/ld.so\x00"...)} {
		if got := Of(bytes.NewReader(program)); got != want {
			f.Errorf("got %q, want %q", got, want)
		}
		f.Add(program)
	}
	f.Fuzz(func(t *testing.T, program []byte) {
		if name := Of(bytes.NewReader(program)); len(name) > unix.PathMax || strings.Contains(name, "\x00") || !bytes.Contains(program, []byte(name)) {
			t.Errorf("%q is no path in the file", name)
		}
	})
}
