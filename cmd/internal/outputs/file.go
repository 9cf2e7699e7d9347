// Package outputs records the files that a command leaves, and puts them back
// without destroying anyone's work.
//
// A restore replaces or deletes a file only when all of these hold:
//
//  1. The ledger says that settle left exactly this content there.
//  2. It still has that content just before the step.
//  3. It has the same origin as its replacement, so that an old result of a
//     formatter cannot undo an edit that a newer result has absorbed.
//
// Nor does it bring back a deleted file that was made from someone's own.
// In each case the restore fails and the caller runs the command.
package outputs

import (
	"encoding/binary"
	"io/fs"
	"math"

	"github.com/fsclock/fsclock/cmd/internal/wire"
	"github.com/fsclock/fsclock/settle"
)

// Content is what is at a path. The digest of a symlink is that of its target,
// and a folder has none.
type Content struct {
	Kind   settle.Kind
	Exec   bool
	Digest settle.Digest
}

// File is one output.
type File struct {
	Path string
	Content
	Size   int64
	Perm   fs.FileMode
	Target string // of a symlink
	// Kept marks someone else's file, which the command left alone. It is never
	// stored or restored, and the result holds only while it stays the same.
	Kept bool
	// Origin is the digest of the last content at this path that was not settle's,
	// or zero for a file made from nothing. The command may have built on it.
	Origin settle.Digest
}

// The stored spellings of a Content's kind, and of its flags.
const (
	storedFile = iota
	storedDir
	storedSymlink
	storedSpecial
	storedKindMask = 3
	storedExec     = 4
	storedOrigin   = 8
	storedMark     = 16 // File.Kept, or holding.shared
	storedMax      = 31

	minStoredSize = 2 + len(settle.Digest{})
)

func appendContent(data []byte, content Content, origin settle.Digest, mark bool) []byte {
	var flags byte
	switch content.Kind {
	case settle.Dir:
		flags = storedDir
	case settle.Symlink:
		flags = storedSymlink
	case settle.Special:
		flags = storedSpecial
	}
	if content.Exec {
		flags |= storedExec
	}
	if mark {
		flags |= storedMark
	}
	if origin == (settle.Digest{}) {
		return append(append(data, flags), content.Digest[:]...)
	}
	data = append(append(data, flags|storedOrigin), content.Digest[:]...)
	return append(data, origin[:]...)
}

func readContent(reader *wire.Reader) (content Content, origin settle.Digest, mark bool) {
	flags := reader.Uint(storedMax)
	kinds := [...]settle.Kind{storedFile: settle.File, storedDir: settle.Dir, storedSymlink: settle.Symlink, storedSpecial: settle.Special}
	content = Content{Kind: kinds[flags&storedKindMask], Exec: flags&storedExec != 0}
	reader.Fill(content.Digest[:])
	if flags&storedOrigin != 0 {
		reader.Fill(origin[:])
	}
	return content, origin, flags&storedMark != 0
}

// Append appends the stored form of files.
func Append(data []byte, files []File) []byte {
	data = binary.AppendUvarint(data, uint64(len(files)))
	for _, file := range files {
		data = wire.AppendString(data, file.Path)
		data = appendContent(data, file.Content, file.Origin, file.Kept)
		data = binary.AppendUvarint(data, uint64(file.Size))
		data = binary.AppendUvarint(data, uint64(file.Perm))
		data = wire.AppendString(data, file.Target)
	}
	return data
}

// Read reads what Append wrote. It trusts no path: Set.Plan checks them.
func Read(reader *wire.Reader) []File {
	count := reader.Count(minStoredSize)
	if count == 0 {
		return nil
	}
	files := make([]File, count)
	for i := range files {
		file := &files[i]
		file.Path = reader.String()
		file.Content, file.Origin, file.Kept = readContent(reader)
		file.Size = int64(reader.Uint(math.MaxInt64))
		file.Perm = fs.FileMode(reader.Uint(uint64(fs.ModePerm)))
		file.Target = reader.String()
	}
	return files
}

// Differing returns the paths at which two runs of a command left different
// things. Files that neither run wrote are not the command's doing.
func Differing(before, after []File) []string {
	earlier := byPath(before)
	var paths []string
	for _, file := range after {
		old, found := earlier[file.Path]
		delete(earlier, file.Path)
		written := !file.Kept || found && !old.Kept
		if written && (!found || old.Content != file.Content) {
			paths = append(paths, file.Path)
		}
	}
	for _, file := range before {
		if _, gone := earlier[file.Path]; gone && !file.Kept {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func byPath(files []File) map[string]File {
	found := make(map[string]File, len(files))
	for _, file := range files {
		found[file.Path] = file
	}
	return found
}
