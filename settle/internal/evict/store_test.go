package evict

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

func storeOn(fsys *fsmodel.FS) *Store {
	return NewStore(statefile.NewFolder(aferodisk.New(fsys), "/store"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAddBlob(t *testing.T) {
	dir, blob := storeOn(fsmodel.New(fsmodel.Linux250Hz)), store.BlobOf([]byte("stream"))
	named := func() store.Blob { return blob }
	if err := dir.AddBlob(t.Context(), iotest.TimeoutReader(strings.NewReader("cut short")), named); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("a failing source gave %v", err)
	}
	check(t, dir.AddBlob(t.Context(), strings.NewReader("stream"), named))
	check(t, shelf.ReadBlob(t.Context(), io.Discard, dir, blob))
	if contents, err := dir.Inventory(t.Context(), 1); err != nil || len(contents.Blobs) != 1 {
		t.Errorf("%v, %+v, %v", blob, contents, err)
	}
}

func TestRefreshIsAtMostDaily(t *testing.T) {
	fsys := fsmodel.New(fsmodel.Linux250Hz)
	dir := storeOn(fsys)
	check(t, dir.Put(t.Context(), store.Key{}, store.Entry{Record: []byte("1")}))
	for i, want := range []bool{false, true, false} {
		fsys.Advance(13 * time.Hour)
		if _, moved, err := dir.Refresh(store.Key{}); moved != want || err != nil {
			t.Errorf("use %d: moved %t, %v", i, moved, err)
		}
	}
}

func TestFolderDeletedWhileItIsListed(t *testing.T) {
	fsys := fsmodel.New(fsmodel.Linux250Hz)
	dir := storeOn(fsys)
	check(t, dir.Put(t.Context(), store.Key{}, store.Entry{Record: []byte("1")}))
	fsys.SetHook(func(op fsmodel.Op) error {
		if op.Kind == fsmodel.OpList {
			return os.ErrNotExist
		}
		return nil
	})
	if contents, err := dir.Inventory(t.Context(), 1); err != nil || len(contents.Entries) > 0 {
		t.Errorf("%+v, %v", contents, err)
	}
}
