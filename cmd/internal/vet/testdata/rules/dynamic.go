package rules

import (
	"io/fs"
	"sort"

	"github.com/fsclock/fsclock/cmd/internal/vet/testdata/helper"
	"github.com/fsclock/fsclock/settle/cache"
)

type linter struct {
	plugin helper.Plugin
	less   func(i, j int) bool
	hooks  []func()
	named  map[string]func()
	tree   fs.FS
}

var Hook = func() {}

func (l *linter) rule(value any) *rule {
	return &rule{Name: "dynamic", Purity: cache.Pure, Do: func(*cache.Task) (string, error) {
		l.plugin.Check()         // want not checked past a dynamic call: helper.Plugin.Check
		helper.Run(l.plugin)     // want dynamic call: helper.Run → helper.Plugin.Check at helper/helper.go:36
		sort.Slice(nil, l.less)  // want dynamic call: l.less
		l.hooks[0]()             // want dynamic call: l.hooks[0]
		value.(func())()         // want dynamic call: value.(func())
		Hook()                   // want dynamic call: Hook
		fs.ReadFile(l.tree, "a") // want dynamic call: l.tree
		for _, hook := range l.hooks {
			hook() // want dynamic call: hook
		}
		if hook, ok := l.named["a"]; ok { // want dynamic call: l.named["a"]
			hook()
		}
		if l.less == nil {
			l.less = func(int, int) bool { return false }
		}
		return "", nil
	}}
}
