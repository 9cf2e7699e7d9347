package main

import (
	"iter"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// This is only as much Markdown as an example needs: inline links and # headings.
var (
	inlineLink = regexp.MustCompile(`\]\(([^()\s]+)(?:\s+"[^"]*")?\)`)
	codeSpan   = regexp.MustCompile("`[^`]*`")
	heading    = regexp.MustCompile(`^#{1,6}\s+(.*)`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

type link struct {
	line               int
	text, path, anchor string
}

// prose yields the numbered lines that are outside fenced code.
func prose(page string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		fenced := false
		for i, line := range strings.Split(strings.TrimPrefix(page, "\ufeff"), "\n") {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "```") {
				fenced = !fenced
			} else if !fenced && !yield(i+1, line) {
				return
			}
		}
	}
}

// links returns those that point into the tree.
func links(page string) (found []link) {
	for number, line := range prose(page) {
		for _, match := range inlineLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
			if target, err := url.Parse(match[1]); err == nil && target.Scheme == "" && target.Host == "" {
				found = append(found, link{number, match[1], target.Path, target.Fragment})
			}
		}
	}
	return found
}

// anchors names each heading by its words, and numbers the repeats.
func anchors(page string) (found []string) {
	repeats := map[string]int{}
	for _, line := range prose(page) {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if repeats[slug]++; repeats[slug] > 1 {
			slug += "-" + strconv.Itoa(repeats[slug]-1)
		}
		found = append(found, slug)
	}
	return found
}
