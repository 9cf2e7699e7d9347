//go:build linux && amd64

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// shape is a tree to time. Its bytes are the same on every machine that has the same Go.
type shape struct {
	name, about string
	build       func(*builder)
}

func shapes() []shape {
	return []shape{
		{name: "ten", about: "10 files", build: func(b *builder) { b.spread(9, 5, 2000) }},
		{name: "gosrc", about: "Go's own source", build: func(b *builder) { b.goSource(".") }},
		{name: "copies", about: "copies of Go's source, to 75,000 files or more", build: copies},
		{name: "10k", about: "10,000 small files, 50 to a folder", build: func(b *builder) { b.spread(9_999, 50, 200) }},
		{name: "100k", about: "100,000 of the same", build: func(b *builder) { b.spread(99_999, 50, 200) }},
		{name: "1m", about: "1,000,000 of the same", build: func(b *builder) { b.spread(999_999, 50, 200) }},
		{name: "wide", about: "200,000 files in one folder", build: func(b *builder) { b.spread(200_000, 200_000, 200) }},
		{name: "deep", about: "ten chains of folders, each 200 deep", build: deep},
		{name: "node_modules", about: "1,500 made-up packages, nested, with symlinks", build: nodeModules},
		{name: "big", about: "one 2 GB file", build: func(b *builder) { b.bigFiles(1) }},
		{name: "big3", about: "three 2 GB files", build: func(b *builder) { b.bigFiles(3) }},
	}
}

// ignoreRules are ordinary rules that match nothing, so that --gitignore leaves
// the same files to check as the floor has.
const ignoreRules = `*.pyc
*.sw[op]
*~
.DS_Store
.idea/
/target/
/coverage.*
**/__pycache__/
logs/**/*.log
!logs/keep.log
`

// builder writes a tree, and keeps its first error.
type builder struct {
	root  string
	bytes *rand.ChaCha8
	files int
	err   error
}

func buildTree(root string, build func(*builder)) error {
	b := &builder{root: root, bytes: rand.NewChaCha8([32]byte{})}
	build(b)
	return b.err
}

func (b *builder) try(step func() error) {
	if b.err == nil {
		b.err = step()
	}
}

// file writes random bytes, about half to one and a half times size.
func (b *builder) file(name string, size int64) {
	b.write(name, size/2+int64(b.bytes.Uint64()%uint64(size)))
}

func (b *builder) write(name string, size int64) {
	b.files++
	b.try(func() error {
		path := filepath.Join(b.root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.CopyN(file, b.bytes, size)
		return err
	})
}

func (b *builder) spread(files, perFolder int, size int64) {
	for i := range files {
		folder := i / perFolder
		b.file(fmt.Sprintf("group%03d/pkg%02d/file%07d.txt", folder/100, folder%100, i), size)
	}
}

func (b *builder) bigFiles(count int) {
	for i := range count {
		b.write(fmt.Sprintf("image%d.bin", i), 2e9)
	}
}

func (b *builder) goSource(under string) {
	b.try(func() error {
		goroot, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			return err
		}
		target := filepath.Join(b.root, under)
		if err := os.CopyFS(target, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))); err != nil {
			return err
		}
		copied, err := listFiles(target)
		b.files += len(copied)
		return err
	})
}

func copies(b *builder) {
	for i := 0; b.files < 75_000 && b.err == nil; i++ {
		b.goSource(fmt.Sprint("go", i))
	}
}

func deep(b *builder) {
	for chain := range 10 {
		dir := fmt.Sprint("chain", chain)
		for level := range 200 {
			for i := range 5 {
				b.file(fmt.Sprintf("%s/file%d.txt", dir, i), 2000)
			}
			dir += fmt.Sprint("/d", level)
		}
	}
}

// nodeModules has what sets the real ones apart: many folders with few files,
// a few with very many, packages inside packages, and links to programs.
func nodeModules(b *builder) {
	dir := ""
	for i := range 1500 {
		name := fmt.Sprint("package-", i)
		switch i % 5 {
		case 0:
			dir = fmt.Sprintf("node_modules/@scope%d/%s", i%40, name)
		case 4:
			dir += "/node_modules/" + name
		default:
			dir = "node_modules/" + name
		}
		for _, file := range []string{"manifest.json", "README.md", "LICENSE", "index.js", "index.d.ts", "bin/cli.js"} {
			b.file(dir+"/"+file, 1500)
		}
		modules := i % 7
		if i%100 == 0 {
			modules = 300
		}
		for module := range modules {
			for _, variant := range []string{"dist/cjs/%d.js", "dist/cjs/%d.js.map", "dist/esm/%d.mjs", "dist/types/%d/index.d.ts"} {
				b.file(dir+"/"+fmt.Sprintf(variant, module), 4000)
			}
		}
		if i%20 == 1 {
			links := filepath.Join(b.root, "node_modules/.bin")
			b.try(func() error { return os.MkdirAll(links, 0o777) })
			b.try(func() error { return os.Symlink("../"+name+"/bin/cli.js", filepath.Join(links, name)) })
		}
	}
}
