package vet

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const waiverPrefix = "settlevet:ignore"

// waivers holds the lines whose steps don't count.
type waivers map[line]bool

type line struct {
	file   *token.File
	number int
}

func lineOf(fset *token.FileSet, pos token.Pos) line {
	return line{fset.File(pos), fset.PositionFor(pos, false).Line}
}

func (w waivers) cover(fset *token.FileSet, pos token.Pos) bool {
	return len(w) > 0 && w[lineOf(fset, pos)]
}

// findWaivers also reports each waiver that gives no reason, which waives nothing.
func findWaivers(pass *analysis.Pass) waivers {
	w := waivers{}
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				text := strings.TrimSpace(strings.TrimPrefix(comment.Text, "//"))
				directive, reason, _ := strings.Cut(text, " ")
				switch {
				case directive != waiverPrefix:
				case reason == "":
					pass.Reportf(comment.Pos(), "%s needs a reason after it", waiverPrefix)
				default:
					w.add(pass.Fset, file, group)
				}
			}
		}
	}
	return w
}

// add waives the function that a comment documents, or the code before it on
// its line, or else the next line.
func (w waivers) add(fset *token.FileSet, file *ast.File, comment *ast.CommentGroup) {
	own := lineOf(fset, comment.Pos())
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.Comment, *ast.CommentGroup:
			continue
		case *ast.FuncDecl:
			if n.Doc == comment {
				for at, end := own, lineOf(fset, n.End()); at.number <= end.number; at.number++ {
					w[at] = true
				}
				return
			}
		}
		if lineOf(fset, n.Pos()) == own || lineOf(fset, n.End()) == own {
			w[own] = true
			return
		}
	}
	next := lineOf(fset, comment.End())
	next.number++
	w[next] = true
}
