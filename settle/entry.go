package settle

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Entry describes one path.
type Entry struct {
	Path   string // relative to the root, with "/"; a path outside it is as it was given
	Kind   Kind
	Exec   bool   // a regular file that its owner may execute
	Size   int64  // of a regular file
	Digest Digest // of a regular file's content or a symlink's target
}

func entryOf(path string, f *index.Finding) Entry {
	entry := Entry{Path: path, Kind: Kind(f.Kind), Exec: f.Tag() == 'x', Digest: f.Digest}
	if f.Kind == index.File {
		entry.Size = f.Stamp.Size
	}
	return entry
}

// DirEntry is one name in a folder.
type DirEntry struct {
	Name string
	Kind Kind
}

// Kind is a type of file. The zero Kind means that nothing is there.
type Kind uint8

const (
	File    = Kind(index.File)
	Dir     = Kind(index.Dir)
	Symlink = Kind(index.Symlink)
	Special = Kind(index.Special) // a FIFO, socket or device, which is never opened
)

var kindNames = [...]string{0: "nothing", File: "file", Dir: "folder", Symlink: "symlink", Special: "special file"}

func (k Kind) String() string { return textOf(kindNames[:], k) }

// Digest is a hash of content. As text it is lower-case hex.
type Digest [32]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText returns the digest in hex.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads 64 hex digits.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("a digest has 64 hex digits, not %d", len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// Hash is a hash function.
type Hash uint8

const (
	SHA256 = Hash(digest.SHA256)
	BLAKE3 = Hash(digest.BLAKE3)
)

var hashNames = [...]string{SHA256: "sha256", BLAKE3: "blake3"}

func (h Hash) String() string { return textOf(hashNames[:], h) }

// MarshalText returns "sha256" or "blake3".
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText accepts "sha256" or "blake3".
func (h *Hash) UnmarshalText(text []byte) error {
	i := slices.Index(hashNames[:], string(text))
	if i < 0 {
		return fmt.Errorf(`the hash is "sha256" or "blake3", not %q`, text)
	}
	*h = Hash(i)
	return nil
}
