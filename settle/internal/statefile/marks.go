package statefile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// MarkMagic starts every mark.
const MarkMagic = "settle mark\n"

// maxMarkName keeps the escaped name within a file name's 255 bytes.
const maxMarkName = 80

// MarkFile escapes all but what every filesystem keeps apart, capitals included.
func MarkFile(name string) (string, error) {
	if name == "" {
		return "", errors.New("a mark needs a name")
	}
	if len(name) > maxMarkName {
		return "", fmt.Errorf("the mark name %.20q... is longer than %d bytes", name, maxMarkName)
	}
	file := []byte(MarkPrefix)
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			file = append(file, c)
		} else {
			file = fmt.Appendf(file, "%%%02x", c)
		}
	}
	return string(file), nil
}

// MarkPath returns the file from which a mark would be read, which may not exist.
func (l Location) MarkPath(name string) (string, error) {
	file, err := MarkFile(name)
	if err != nil {
		return "", err
	}
	folder, file := l.Latest(file)
	return disk.Join(folder.Path(), file), nil
}

// RemoveMarks removes this user's marks of the root, from each folder in which Latest would find one.
func (l Location) RemoveMarks() (err error) {
	for _, folder := range append([]*Folder{l.own, l.meanwhile}, l.earlier...) {
		if folder == nil {
			continue
		}
		dir, openErr := folder.Open()
		if openErr != nil {
			continue
		}
		for _, name := range namesIn(dir, func(name string) bool { return strings.HasPrefix(name, MarkPrefix) }) {
			if startsWith(dir, name, MarkMagic) && !folder.state.isAnothers(dir, name) {
				err = errors.Join(err, disk.PathError("remove", disk.Join(folder.Path(), name), dir.Remove(name)))
			}
		}
		dir.Close()
	}
	return err
}

func startsWith(dir disk.Dir, name, magic string) bool {
	file, err := dir.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(magic))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == magic
}
