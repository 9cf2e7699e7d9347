package aferodisk_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestGuideShowsTheExamples(t *testing.T) {
	guide, err := os.ReadFile("../../docs/testing-your-cache.md")
	must(t, err)
	examples, err := os.ReadFile("example_test.go")
	must(t, err)
	words := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, "//", "")), " ")
	}
	blocks := regexp.MustCompile("(?s)```\\w+(.*?)```").FindAllStringSubmatch(string(guide), -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(words(string(examples)), words(block[1])) {
			t.Errorf("not among the examples:%s", block[1])
		}
	}
}
