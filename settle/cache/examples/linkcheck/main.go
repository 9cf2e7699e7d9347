// Linkcheck reports the links in Markdown files that lead to no file or heading.
// It shows a cached rule whose results depend on other files.
//
//	linkcheck [-no-cache] [-explain] [-stats] [DIR]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// anchorsRule is nested, so a page that many others link to is parsed once.
var anchorsRule = &cache.Rule[[]string]{
	Name:   "anchors",
	Purity: cache.Pure,
	Do: func(t *cache.Task) ([]string, error) {
		page, err := fs.ReadFile(t.FS(), t.Subject())
		return anchors(string(page)), err
	},
}

var linksRule = &cache.Rule[string]{
	Name:   "links",
	Purity: cache.Pure,
	Do:     checkLinks,
}

func checkLinks(t *cache.Task) (string, error) {
	page, err := fs.ReadFile(t.FS(), t.Subject())
	if err != nil {
		return "", err
	}
	var report strings.Builder
	for _, link := range links(string(page)) {
		problem, err := checkLink(t, link)
		if err != nil {
			return "", err
		}
		if problem != "" {
			fmt.Fprintf(&report, "%s:%d: %s: %s\n", t.Subject(), link.line, link.text, problem)
			t.Fail("broken links")
		}
	}
	return report.String(), nil
}

func checkLink(t *cache.Task, link link) (problem string, err error) {
	target := t.Subject()
	if strings.HasPrefix(link.path, "/") {
		target = path.Join(".", link.path)
	} else if link.path != "" {
		target = path.Join(path.Dir(target), link.path)
	}
	if !t.Exists(target) {
		return "no such file", nil
	}
	if link.anchor == "" || path.Ext(target) != ".md" {
		return "", nil
	}
	known, err := anchorsRule.Call(t, target)
	if err != nil || slices.Contains(known, link.anchor) {
		return "", err
	}
	return "no such heading", nil
}

type options struct {
	root                    string
	noCache, explain, stats bool
}

func run(ctx context.Context, opts options, stdout, stderr io.Writer) (broken bool, err error) {
	c, err := cache.Open(ctx, opts.root, cache.Options{
		Name:   "linkcheck",
		Rules:  []cache.AnyRule{linksRule, anchorsRule},
		Settle: settle.Options{NoState: opts.noCache, Warn: func(err error) { fmt.Fprintln(stderr, err) }},
	})
	if err != nil {
		return false, err
	}
	defer c.Close()

	tree, err := c.Index().Scan(ctx, settle.Selection{Globs: []string{"**/*.md"}, NamesOnly: true})
	if err != nil {
		return false, err
	}
	var pages []string
	for entry := range tree.All() {
		if entry.Kind == settle.File && path.Ext(entry.Path) == ".md" {
			pages = append(pages, entry.Path)
		}
	}
	for result, err := range linksRule.Each(ctx, c, pages) {
		if err != nil {
			return false, err
		}
		if opts.explain && result.Outcome == cache.Ran {
			fmt.Fprintln(stderr, "checked", result.Subject, result.Reasons())
		}
		if result.Failed {
			broken = true
			fmt.Fprint(stdout, result.Value)
		}
	}
	if opts.stats {
		fmt.Fprintln(stderr, c.Stats())
	}
	return broken, nil
}

func main() {
	log.SetFlags(0)
	opts := options{root: "."}
	flag.BoolVar(&opts.noCache, "no-cache", false, "check every page, and keep no state")
	flag.BoolVar(&opts.explain, "explain", false, "say why each page is checked")
	flag.BoolVar(&opts.stats, "stats", false, "print the cache's counts")
	flag.Parse()
	if flag.NArg() > 0 {
		opts.root = flag.Arg(0)
	}
	broken, err := run(context.Background(), opts, os.Stdout, os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	if broken {
		os.Exit(1)
	}
}
