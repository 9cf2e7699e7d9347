package ignore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

var errBadIndex = errors.New("git's index is damaged or of an unknown kind")

// trackedPaths is the set of paths in git's index.
type trackedPaths struct {
	config
	paths   [][]byte // sorted
	unknown bool     // the index could not be read, so any path may be in it
}

func loadTracked(fsys disk.FS, gitDir string, settings config) *trackedPaths {
	paths, err := readIndex(fsys, gitDir, settings.sha256)
	if settings.ignoreCase {
		for _, path := range paths {
			lowerAll(path)
		}
	}
	if !slices.IsSortedFunc(paths, bytes.Compare) {
		slices.SortFunc(paths, bytes.Compare)
	}
	return &trackedPaths{config: settings, paths: paths, unknown: err != nil}
}

// holds reports whether path, or anything below it, may be tracked.
func (t *trackedPaths) holds(path string) bool {
	if t.unknown {
		return true
	}
	key := []byte(path + "/")
	if t.ignoreCase {
		lowerAll(key)
	}
	if _, found := t.from(key[:len(path)]); found {
		return true
	}
	after, _ := t.from(key)
	if len(after) > 0 && bytes.HasPrefix(after[0], key) {
		return true
	}
	// A sparse index lists a whole folder as one entry that ends in "/".
	if i := len(t.paths) - len(after) - 1; i >= 0 {
		if before := t.paths[i]; bytes.HasSuffix(before, []byte("/")) && bytes.HasPrefix(key, before) {
			return true
		}
	}
	return (t.precompose || t.ignoreCase) && t.mayBeRespelled(key)
}

// mayBeRespelled reports whether the index may hold key in another Unicode
// form. The two would agree up to the letter before the first accent.
func (t *trackedPaths) mayBeRespelled(key []byte) bool {
	accent := slices.IndexFunc(key, isNotASCII)
	if accent < 0 {
		return false
	}
	stem := key[:max(accent-1, 0)]
	after, _ := t.from(stem)
	for _, path := range after {
		rest, ok := bytes.CutPrefix(path, stem)
		if !ok {
			break
		}
		if slices.ContainsFunc(rest[:min(2, len(rest))], isNotASCII) {
			return true
		}
	}
	return false
}

func isNotASCII(b byte) bool { return b >= utf8.RuneSelf }

// from returns the paths that sort at or after key.
func (t *trackedPaths) from(key []byte) (paths [][]byte, found bool) {
	i, found := slices.BinarySearchFunc(t.paths, key, bytes.Compare)
	return t.paths[i:], found
}

// readIndex returns the tracked paths. Of a split index it returns both parts
// whole, so a path that was lately removed still counts as tracked.
func readIndex(fsys disk.FS, gitDir string, sha256 bool) ([][]byte, error) {
	dir, err := fsys.OpenDir(gitDir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	files := reader{dir}
	hashSize := 20
	if sha256 {
		hashSize = 32
	}

	data, err := files.follow(gitDir+"index", maxIndexSize)
	if data == nil {
		return nil, err
	}
	paths, shared, err := parseIndex(data, hashSize)
	if err != nil || strings.Trim(shared, "0") == "" {
		return paths, err
	}
	if data, err = files.follow(gitDir+"sharedindex."+shared, maxIndexSize); err != nil {
		return nil, err
	}
	sharedPaths, _, err := parseIndex(data, hashSize)
	return append(paths, sharedPaths...), err
}

// parseIndex reads versions 2 to 4 of the format in gitformat-index(5). shared
// names the other part of a split index.
func parseIndex(data []byte, hashSize int) (paths [][]byte, shared string, err error) {
	const headerSize, statSize, flagsSize, extendedFlag = 12, 40, 2, 0x40
	if len(data) < headerSize+hashSize || string(data[:4]) != "DIRC" {
		return nil, "", errBadIndex
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	data = data[headerSize : len(data)-hashSize]
	fixedSize := statSize + hashSize + flagsSize
	if version < 2 || version > 4 || uint64(count) > uint64(len(data)/fixedSize) {
		return nil, "", errBadIndex
	}

	paths = make([][]byte, count)
	var previous []byte
	budget := 16 * len(data) // bounds what prefix compression can expand to
	for i := range paths {
		start := fixedSize
		if len(data) > fixedSize && data[fixedSize-flagsSize]&extendedFlag != 0 {
			start += flagsSize
		}
		if len(data) <= start {
			return nil, "", errBadIndex
		}
		dropped := 0
		if version == 4 {
			var width int
			dropped, width = offsetVarint(data[start:])
			start += width
		}
		length := bytes.IndexByte(data[start:], 0)
		path, end := data[start:start+max(length, 0)], (start+length+8)&^7
		if version == 4 && dropped <= len(previous) {
			path, end = slices.Concat(previous[:len(previous)-dropped], path), start+length+1
		}
		if budget -= len(path); length < 0 || end > len(data) || dropped > len(previous) || budget < 0 {
			return nil, "", errBadIndex
		}
		paths[i], previous, data = path, path, data[end:]
	}
	shared, err = parseExtensions(data, hashSize)
	return paths, shared, err
}

// offsetVarint decodes git's big-endian varint, as far as a path's length can need.
func offsetVarint(data []byte) (value, width int) {
	for _, b := range data[:min(len(data), 4)] {
		value, width = value<<7|int(b&0x7f), width+1
		if b < 0x80 {
			break
		}
		value++
	}
	return value, width
}

func parseExtensions(data []byte, hashSize int) (shared string, err error) {
	const headerSize = 8
	for len(data) > 0 {
		if len(data) < headerSize {
			return "", errBadIndex
		}
		name, size, body := string(data[:4]), binary.BigEndian.Uint32(data[4:]), data[headerSize:]
		if uint64(size) > uint64(len(body)) {
			return "", errBadIndex
		}
		switch optional := 'A' <= name[0] && name[0] <= 'Z'; {
		case name == "link" && int(size) >= hashSize:
			shared = hex.EncodeToString(body[:hashSize])
		case name != "sdir" && !optional:
			return "", errBadIndex
		}
		data = body[size:]
	}
	return shared, nil
}
