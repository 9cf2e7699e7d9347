//go:build linux && amd64

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"
)

const (
	// editSize is how many bytes an edit overwrites. The file's size stays the same.
	editSize = 16
	// tick lets the filesystem's clock pass a change, as it would between a
	// person's edit and their next command.
	tick = 25 * time.Millisecond
)

// edits maps the files that a scenario overwrites to their first bytes. It is
// saved beforehand, so that the tree can always be put back.
type edits map[string][]byte

// chooseEdits picks up to count files from all over the tree.
func (w *workspace) chooseEdits(count int) (edits, error) {
	chosen := edits{}
	stride := len(w.files) / count
	for i := stride / 2; i < len(w.files) && len(chosen) < count; {
		head, ok := w.head(w.files[i])
		if !ok {
			i++
			continue
		}
		chosen[w.files[i]] = head
		i += stride
	}
	data, err := json.Marshal(chosen)
	if err != nil {
		return nil, err
	}
	return chosen, os.WriteFile(w.scratch("edits.json"), data, 0o666)
}

// head returns a file's first bytes, if it is fit to edit.
func (w *workspace) head(name string) ([]byte, bool) {
	file, err := os.Open(w.path("tree", name))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head := make([]byte, editSize)
	_, err = file.ReadAt(head, 0)
	return head, err == nil && path.Base(name)[0] != '.'
}

// edit gives the files content that no cache has seen.
func (w *workspace) edit(files edits) error {
	head := fmt.Appendf(nil, "%0*x", editSize, time.Now().UnixNano())
	for name := range files {
		if err := w.overwrite(name, head); err != nil {
			return err
		}
	}
	time.Sleep(tick)
	return nil
}

func (w *workspace) undoEdits() error {
	data, err := os.ReadFile(w.scratch("edits.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var files edits
	if err := errors.Join(err, json.Unmarshal(data, &files)); err != nil {
		return err
	}
	for name, head := range files {
		if err := w.overwrite(name, head); err != nil {
			return err
		}
	}
	time.Sleep(tick)
	return nil
}

func (w *workspace) overwrite(name string, head []byte) error {
	file, err := os.OpenFile(w.path("tree", name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(head)
	return errors.Join(err, file.Close())
}

func (w *workspace) touchAll() error {
	now := time.Now()
	for _, name := range w.files {
		if err := os.Chtimes(w.path("tree", name), now, now); err != nil {
			return err
		}
	}
	time.Sleep(tick)
	return nil
}
