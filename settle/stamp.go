package settle

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Time is a file time: Sec since 1970, and Nsec. It holds any year and compares
// with ==. Its Time method converts it to a time.Time.
type Time = disk.Time

// FileID tells a file from every other, across boots. Volume names the volume or
// subvolume, not its device number. High and Low hold the inode number or 128-bit file ID.
type FileID = index.FileID

// Stat is what a filesystem says of a file. Only a Stamp is safe to cache by.
type Stat struct {
	Size         int64
	Mtime, Ctime Time
	Mode         fs.FileMode
	ID           FileID
	Sequence     uint64 // the USN on Windows, the generation count on macOS
}

// Stamp stands for a file's content. Give it to Stamper.Unchanged, or compare it
// whole with ==, never by order or field by field. The Stamp of a file that is not
// settled equals no other.
type Stamp struct {
	// These are as in a Stat. None is embedded, since that would invite comparing it without the Scope.
	Size         int64
	Mtime, Ctime Time
	Mode         fs.FileMode
	ID           FileID
	Sequence     uint64
	// Scope is zero for a stamp that holds for good. Otherwise it names the boot and
	// mount in which the stamp holds, or for an unsettled file is random.
	Scope uint64
}

// String describes the stamp for people. MarshalText is for saving it.
func (s Stamp) String() string {
	utc := func(t Time) string { return t.Time().UTC().Format(time.RFC3339Nano) }
	return fmt.Sprintf("%v size=%d mtime=%s ctime=%s id=%x:%x:%x sequence=%d scope=%x",
		s.Mode, s.Size, utc(s.Mtime), utc(s.Ctime), s.ID.Volume, s.ID.High, s.ID.Low, s.Sequence, s.Scope)
}

const stampTextPrefix = "1:" // the format's version

// MarshalText encodes the stamp for saving.
func (s Stamp) MarshalText() ([]byte, error) {
	var raw [index.StampSize]byte
	new(s.stored()).Encode(&raw)
	return base64.RawURLEncoding.AppendEncode([]byte(stampTextPrefix), raw[:]), nil
}

// UnmarshalText decodes what MarshalText wrote.
func (s *Stamp) UnmarshalText(text []byte) error {
	encoded, versioned := strings.CutPrefix(string(text), stampTextPrefix)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if !versioned || err != nil || len(raw) != index.StampSize {
		return fmt.Errorf("settle: %.40q is not a version 1 stamp", text)
	}
	var decoded index.Stamp
	decoded.Decode((*[index.StampSize]byte)(raw))
	*s = publicStamp(decoded)
	return nil
}

func publicStamp(s index.Stamp) Stamp {
	return Stamp{s.Size, s.Mtime, s.Ctime, s.Mode, s.ID, s.Sequence, s.Scope}
}

func (s Stamp) stored() index.Stamp {
	return index.Stamp{Stat: index.Stat(Stat{s.Size, s.Mtime, s.Ctime, s.Mode, s.ID, s.Sequence}), Scope: s.Scope}
}
