package settle

import (
	"path/filepath"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// tidyPath uses "/" and drops empty and "." segments. It keeps "..", whose
// meaning depends on the symlinks before it.
func tidyPath(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "./") && !strings.HasSuffix(path, "/") && !strings.HasSuffix(path, "/.") &&
		!strings.Contains(path, "//") && !strings.Contains(path, "/./") {
		return path
	}
	tidy, rest := cutVolume(path)
	for name := range strings.SplitSeq(rest, "/") {
		if name != "" {
			tidy = disk.Join(tidy, name)
		}
	}
	return tidy
}

// cutVolume parts a path into where it starts, such as "." or "/" or "C:/", and the rest.
func cutVolume(path string) (start, rest string) {
	if !disk.IsAbs(path) {
		return ".", path
	}
	volume := len(filepath.VolumeName(path))
	return path[:volume] + "/", strings.TrimLeft(path[volume:], "/")
}

// splitPath parts a tidy path into a folder and a name that can be looked up in it.
func splitPath(path string) (dir, name string) {
	if dir, name = disk.Split(path); name == "" && path != "" {
		name = "."
	}
	return dir, name
}

func dirOf(path string) string {
	dir, _ := disk.Split(path)
	return dir
}

// below returns path as seen from dir, if by its spelling it lies there.
func below(dir, path string) (string, bool) {
	rest, ok := path, dir == "." && !disk.IsAbs(path)
	if dir != "." {
		rest, ok = strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
		if rest = strings.TrimSuffix(rest, "/"); rest == "" {
			rest = "."
		}
	}
	return rest, ok && rest != ".." && !strings.HasPrefix(rest, "../")
}

// childPath is disk.Join with a result that shares no memory with a record.
func childPath(dir, name string) string {
	if dir == "." {
		return strings.Clone(name)
	}
	return disk.Join(dir, name)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return disk.PathError(op, path, err)
}
