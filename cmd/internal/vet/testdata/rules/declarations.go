package rules

import (
	"os"

	"github.com/fsclock/fsclock/cmd/internal/vet/testdata/helper"
	"github.com/fsclock/fsclock/settle/cache"
)

type rule = cache.Rule[string]

func declare(purity cache.Purity, body func(*cache.Task) (string, error)) []*rule {
	late := &rule{Name: "late", Purity: cache.Pure}
	late.Do = helper.Body // want rule "late" reaches the environment: helper.Body → os.Hostname

	promoted := rule{Name: "promoted", Do: helper.Body} // want rule "promoted" reaches
	promoted.Purity = cache.Local

	unverified := &rule{Name: "unverified"}
	unverified.Do = helper.Body

	return []*rule{
		{Name: "undeclared", Do: helper.Body},
		{Name: "zero", Purity: cache.Unverified, Do: helper.Body},
		{Purity: purity, Do: helper.Body},                     // want a rule reaches the environment
		{Name: "given", Purity: cache.Pure, Do: body},         // want rule "given" is not checked past a dynamic call: body
		{Name: "made", Purity: cache.Pure, Do: makeBody("a")}, // makeBody has the finding
	}
}

func makeBody(name string) func(*cache.Task) (string, error) {
	return func(*cache.Task) (string, error) {
		return os.Readlink(name) // want rule "made" reaches files: os.Readlink
	}
}
