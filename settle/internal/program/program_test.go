package program

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
)

func TestARebuiltFileIsNotTakenForTheRunningProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	build := func(code string) {
		if err := os.WriteFile(path+".new", []byte(code), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(path+".new", path); err != nil {
			t.Fatal(err)
		}
	}
	build("old code")
	defer func(real os.FileInfo) { atStart = real }(atStart)
	atStart, _ = os.Stat(path) // as on a system with no /proc
	if sum, err := hashIfRunning(path); err != nil || sum != sha256.Sum256([]byte("old code")) {
		t.Errorf("got %x, %v", sum, err)
	}
	build("the new code")
	if _, err := hashIfRunning(path); err == nil {
		t.Error("the new file's digest stands for the old code")
	}
}

func TestThisProgramHasADigest(t *testing.T) {
	if _, err := hashRunningImage(); err != nil {
		t.Error(err)
	}
}
