//go:build linux && (amd64 || arm64)

// Package interpreter finds the program that the kernel opens, unseen, to execute a file.
package interpreter

import (
	"bytes"
	"encoding/binary"
	"io"

	"golang.org/x/sys/unix"
)

// Of returns the program on a script's #! line, or a 64-bit ELF file's loader.
// Package debug/elf would read far more of the file, and slow the start of every importer.
func Of(file io.ReaderAt) string {
	var head [256]byte // as much as the kernel reads
	_, _ = file.ReadAt(head[:], 0)
	if line, ok := bytes.CutPrefix(head[:], []byte("#!")); ok {
		line = bytes.TrimLeft(line, " \t")
		return string(line[:max(0, bytes.IndexAny(line, " \t\n\x00"))])
	}
	if !bytes.HasPrefix(head[:], []byte("\x7fELF\x02\x01")) {
		return ""
	}
	const tableAt, countAt, entrySize, interp, offsetAt = 32, 56, 56, 3, 8
	order := binary.LittleEndian
	table := make([]byte, entrySize*int(order.Uint16(head[countAt:])))
	_, _ = file.ReadAt(table, int64(order.Uint64(head[tableAt:])))
	for ; len(table) > 0; table = table[entrySize:] {
		if order.Uint32(table) == interp {
			path := make([]byte, unix.PathMax)
			_, _ = file.ReadAt(path, int64(order.Uint64(table[offsetAt:])))
			return unix.ByteSliceToString(path)
		}
	}
	return ""
}
