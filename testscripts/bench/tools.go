//go:build linux && amd64

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// tool is a real command in a small project, timed bare, under settle and under Vite Task.
type tool struct {
	name, line string
	files      func(write func(name, text string))
	// edit is the shell line that comes before each miss. $N is new each time.
	edit string
	// settle holds what comes before "--", if that is not "run". Vite Task is then left out.
	settle string
}

func tools() []tool {
	sources := func(pattern, text string, count int) func(func(name, text string)) {
		return func(write func(name, text string)) {
			for i := range count {
				write(fmt.Sprintf(pattern, i), strings.ReplaceAll(text, "@", fmt.Sprint(i)))
			}
			write("tsconfig.json", `{"compilerOptions": {"outDir": "dist", "strict": true, "types": []}, "include": ["src"]}`)
			write("eslint.config.js", `module.exports = [{rules: {"no-unused-vars": "error", eqeqeq: "error"}}];`)
			write("go.mod", "module example.com/bench\n")
		}
	}
	const script = "export function f@(list) {\n  return list.map((n) => n * @).filter((n) => n > 1);\n}\n"
	return []tool{
		{name: "tsc", line: "tsc", edit: `echo "// $N" >>src/m0.ts`,
			files: sources("src/m%d.ts", strings.Replace(script, "list)", "list: number[])", 1), 30)},
		{name: "pytest", line: "pytest -q", edit: `echo "# $N" >>test_m0.py`,
			files: sources("test_m%d.py", "import json\n\ndef test_@():\n    assert json.loads('@') == @\n", 30)},
		{name: "eslint", line: "eslint src", edit: `echo "// $N" >>src/m0.js`, files: sources("src/m%d.js", script, 30)},
		{name: "make", line: "make -j2 CFLAGS=-O0", edit: `rm -f *.o; echo "/* $N */" >>"$(ls *.c | head -1)"`},
		{name: "go-build", line: "go build -o app .", edit: `echo "// $N" >>m0.go`,
			files: sources("m%d.go", "package main\n\nimport \"net/http\"\n\nfunc main() { println(http.StatusText(200)) }\n", 1)},
		{name: "prettier-batch", line: "prettier --check", settle: "each src/*.js -i {}", edit: "rm -rf .settle",
			files: sources("src/m%d.js", script, 12)},
	}
}

// toolRace is one tool in three copies of its project.
type toolRace struct {
	*bench
	tool
	dir string
}

func (b *bench) timeTools(opts options) error {
	chosen, err := choose("tool", opts.tools, tools(), func(t tool) string { return t.name })
	if err != nil || len(chosen) == 0 {
		return err
	}
	fmt.Print("\n### Real tools\n\n| Command | Bare | Miss, × bare | Vite Task | Hit | Vite Task | × settle |\n|---|--:|--:|--:|--:|--:|--:|\n")
	var failures []error
	for _, t := range chosen {
		if t.files == nil && opts.makeProject == "" {
			log.Printf("leaving out %s, which needs -make-project", t.name)
			continue
		}
		race := toolRace{bench: b, tool: t, dir: filepath.Join(b.dir, t.name+".tool")}
		if err := race.time(opts); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	return errors.Join(failures...)
}

func (r *toolRace) time(opts options) error {
	if err := os.RemoveAll(r.dir); err != nil {
		return err
	}
	bare, words := strings.Fields(r.line), strings.Fields(r.line)
	if r.tool.settle != "" {
		r.files(func(name, _ string) {
			if strings.HasPrefix(name, "src/") {
				bare = append(bare, name)
			}
		})
		words = append(words, "{}+")
	}
	argvs := map[string][]string{
		"bare":   bare,
		"settle": append(strings.Fields(r.bench.settle+" "+cmp.Or(r.tool.settle, "run")+" --cache-stats --"), words...),
		"vite":   {"vp", "run", "--cache", "task"},
	}
	names := []string{"bare", "settle", "vite"}
	if !exists(filepath.Join(opts.nodeModules, "vite-plus")) || r.tool.settle != "" {
		names = names[:2]
	}
	var misses, hits []*contender
	for _, name := range names {
		project := filepath.Join(r.dir, name)
		if err := r.makeProject(project, opts); err != nil {
			return err
		}
		command := launch{Argv: argvs[name], Dir: project, Env: []string{"PATH=" + project + "/node_modules/.bin:" + os.Getenv("PATH")}}
		if local := filepath.Join(project, "node_modules", ".bin", command.Argv[0]); exists(local) {
			command.Argv[0] = local
		}
		misses, hits = append(misses, &contender{launch: command, before: func() error {
			_, err := command.shell(fmt.Sprintf("N=%d; %s", time.Now().UnixNano(), r.edit))
			time.Sleep(tick) // no person starts a build in the tick of a save
			return err
		}}), append(hits, &contender{launch: command})
	}
	misses[1].stats, hits[1].stats = "!misses=0", "misses=0"
	for _, contenders := range [][]*contender{misses, hits[1:]} {
		if err := r.warm(3, contenders...); err != nil {
			return err
		}
		if err := r.race(contenders[0], contenders[1:]...); err != nil {
			return err
		}
	}
	ratio := func(a, b *contender) string { return fmt.Sprintf("%.2f", quantile(a.ratios(b), 0.5)) }
	milliseconds := func(c *contender) string { return fmt.Sprintf("%.1f ms", c.seconds()*1e3) }
	peer := [3]string{}
	if len(names) == 3 {
		peer = [3]string{ratio(misses[2], misses[0]), milliseconds(hits[2]), ratio(hits[2], hits[1])}
	}
	fmt.Printf("| `%s` | %s | %s | %s | %s | %s | %s |\n", r.line, milliseconds(misses[0]), ratio(misses[1], misses[0]), peer[0], milliseconds(hits[1]), peer[1], peer[2])
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *toolRace) makeProject(project string, opts options) (err error) {
	files := map[string]string{}
	manifest, _ := json.Marshal(map[string]map[string]string{"scripts": {"task": r.line}})
	if files["package.json"] = string(manifest); r.files != nil {
		r.files(func(name, text string) { files[name] = text })
	}
	for name, text := range files {
		path := filepath.Join(project, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	}
	if r.files == nil {
		err = errors.Join(err, exec.Command("cp", "-RT", opts.makeProject, project).Run())
	}
	if opts.nodeModules != "" {
		err = errors.Join(err, exec.Command("cp", "-alT", opts.nodeModules, filepath.Join(project, "node_modules")).Run())
	}
	return err
}
