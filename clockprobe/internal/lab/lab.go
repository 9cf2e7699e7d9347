// Package lab gives tests the real filesystems that testscripts/with-mounts provides.
package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Names lists the lab's mounts.
var Names = []string{"ext4", "ext4-1s", "xfs", "btrfs", "overlay", "ramfs", "tmpfs", "ntfs", "exfat"}

// Temp is the name under which Each offers the temp folder.
const Temp = "temp"

// Mount returns the named mount point. It skips the test outside the lab, and
// fails it in a lab that lacks the mount.
func Mount(t testing.TB, name string) string {
	t.Helper()
	mounts := os.Getenv("SETTLE_TEST_MOUNTS")
	if mounts == "" {
		t.Skipf("needs a real %s mount: run under testscripts/with-mounts", name)
	}
	point := filepath.Join(mounts, name)
	if _, err := os.Stat(point); err != nil {
		t.Fatalf("the lab has no %s: %v", name, err)
	}
	return point
}

// Dir returns a new folder on the named mount, removed when the test ends.
func Dir(t testing.TB, name string) string {
	t.Helper()
	return newDir(t, Mount(t, name))
}

// Each runs test in a new folder on each of the lab's mounts, or else in the temp folder.
func Each(t *testing.T, test func(t *testing.T, name, dir string)) {
	if os.Getenv("SETTLE_TEST_MOUNTS") == "" {
		t.Run(Temp, func(t *testing.T) { test(t, Temp, t.TempDir()) })
		return
	}
	for _, name := range Names {
		t.Run(name, func(t *testing.T) { test(t, name, Dir(t, name)) })
	}
}

// Workshop returns a folder in which the test may build and mount images. It
// skips the test outside the lab.
func Workshop(t testing.TB) string {
	t.Helper()
	images := os.Getenv("SETTLE_TEST_IMAGES")
	if images == "" {
		t.Skip("needs to mount images: run under testscripts/with-mounts")
	}
	return newDir(t, images)
}

// Attach mounts something at a point in a Workshop, until the test ends or
// detach is called. The arguments are those of mount(8).
func Attach(t testing.TB, point string, args ...string) (detach func()) {
	t.Helper()
	if err := os.MkdirAll(point, 0o755); err != nil {
		t.Fatal(err)
	}
	Run(t, "mount", append(args, point)...)
	var once sync.Once
	detach = func() { once.Do(func() { Run(t, "umount", "--lazy", point) }) }
	t.Cleanup(detach)
	return detach
}

// Run runs a program that must succeed.
func Run(t testing.TB, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
}

func newDir(t testing.TB, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}
