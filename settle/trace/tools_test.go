//go:build linux && (amd64 || arm64)

package trace

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/internal/effort"
)

// Real tools run under strace, inside the trace, so that both see the very same run.
func TestAgreesWithStrace(t *testing.T) {
	if testing.Short() {
		t.Skip("builds real projects")
	}
	for _, c := range []struct{ tools, setup, script string }{
		{"make cc", `printf '#include <stdio.h>\n#include "sub/a.h"\nint main(void){return A;}' >a.c; echo '#define A 0' >sub/a.h
			printf 'a: a.o\n\tcc -o a a.o\n' >Makefile`, "make -j2 && ./a"},
		{"go", `echo 'module m' >go.mod; echo 'package main; func main() {}' >m.go; mkdir -p config/go/telemetry; echo off >config/go/telemetry/mode`,
			"XDG_CONFIG_HOME=$PWD/config go build -o m m.go"},
		{"cargo cc", `mkdir src; echo 'fn main() {}' >src/main.rs; printf '[package]\nname="m"\nedition="2021"\n' >Cargo.toml`, "cargo build --offline"},
		{"pytest", `printf 'def test_a():\n assert open("file").read()\n' >test_a.py`, "pytest -q"},
		{"node", `echo 'fs = require("fs"); fs.promises.readFile("file").then(b => fs.promises.writeFile("out", b))' >a.js`, "node a.js"},
		{"git", "", "git init -q && git add file sub && git -c user.name=a -c user.email=a@example.com -c maintenance.auto=false commit -qm a && git status"},
		{"tar gzip", "ln -s ../file sub/link", "tar czf a.tgz sub file && mkdir x && tar xzf a.tgz -C x && cp -a x y && rm -r x"},
	} {
		t.Run(c.tools, func(t *testing.T) {
			t.Parallel()
			if (c.tools == "go" || c.tools == "cargo cc") && !effort.Deep() {
				t.Skip("built only with SETTLE_TEST_DEEP, for speed")
			}
			for _, name := range strings.Fields(c.tools) {
				tool(t, name)
			}
			s, log := newSite(t, c.setup), filepath.Join(t.TempDir(), "log")
			before := s.files()
			r := s.run(program(tool(t, "strace"), "-ff", "-y", "-o", log, "-e", "trace=%file", "sh", "-c", c.script))
			paths := map[string]*Path{}
			for i, p := range r.report.Paths {
				paths[p.Name] = &r.report.Paths[i]
			}
			compared := 0
			for _, file := range must(filepath.Glob(log + ".*")) {
				for line := range strings.Lines(string(must(os.ReadFile(file)))) {
					if compareCall(t, paths, line) {
						compared++
					}
				}
			}
			if compared < 20 {
				t.Errorf("compared only %d calls", compared)
			}
			for name, state := range s.files() {
				if p := paths[name]; state != before[name] && (p == nil || !p.Written() || p.Changed) {
					t.Errorf("%s was written, but is reported as %+v", name, p)
				}
			}
			t.Log(compared, "calls; gaps:", r.report.Gaps)
		})
	}
}

func (s *site) files() map[string]int64 {
	times := map[string]int64{}
	check(s, filepath.WalkDir(s.dir, func(name string, e fs.DirEntry, err error) error {
		if times[name] = -1; err == nil && !e.IsDir() {
			times[name] = must(e.Info()).ModTime().UnixNano()
		}
		return err
	}))
	return times
}

var (
	// With -y, strace gives the real path of what an open returned.
	openedLine = regexp.MustCompile(`^open.*(O_RDONLY|O_WRONLY|O_RDWR).* = \d+<(/[^>]*)>\n`)
	namedLine  = regexp.MustCompile(`^\w+\((?:\w+<([^>]*)>, )?"([^"]+)".* = (0|-1 ENOENT)`)
	unrecorded = regexp.MustCompile(`^/(proc|sys|dev)(/|$)|/#\d+$`)
)

// compareCall checks one line of strace's log, if it can tell which path that means.
func compareCall(t *testing.T, paths map[string]*Path, line string) bool {
	if m := openedLine.FindStringSubmatch(line); m != nil && !unrecorded.MatchString(m[2]) {
		p := paths[m[2]]
		reads := m[1] == "O_RDONLY" && !strings.Contains(line, "O_PATH")
		if p == nil || reads && p.Before.Mode.IsRegular() && p.Use&Read == 0 && !p.Written() || strings.Contains(line, "O_TRUNC") && !p.Written() {
			t.Errorf("%s is reported as %+v", line, p)
		}
		return true
	}
	m := namedLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	name := m[2]
	if name[0] != '/' {
		name = m[1] + "/" + name
	}
	if name[0] != '/' || m[1] == "" && m[2][0] != '/' || unrecorded.MatchString(name) {
		return false
	}
	// Find the longest part that exists now. The next name is the first missing one.
	missing := ""
	for {
		if real, err := filepath.EvalSymlinks(name); err == nil {
			name = real
			break
		}
		cut := strings.LastIndexByte(name, '/')
		name, missing = name[:max(cut, 1)], name[cut+1:]
	}
	folder := paths[name]
	if paths[filepath.Join(name, missing)] == nil && !unrecorded.MatchString(name) && (folder == nil && m[3] == "0" && !strings.Contains(line, "link") && !strings.Contains(line, "NOFOLLOW") || folder != nil && !folder.Written()) {
		t.Errorf("%s is not reported", line)
	}
	return true
}
