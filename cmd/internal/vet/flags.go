package vet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

const pflagPath = "github.com/spf13/pflag"

// heldFlags is the fact about a variable or field: the flags that its value comes from.
type heldFlags struct{ Names []string }

func (*heldFlags) AFact() {}

func (h *heldFlags) String() string { return strings.Join(h.Names, " ") }

// flagHolders knows which variables, parameters and fields hold a flag, or plain
// data made from one. A flag goes by its name, so any holder may put it in a Key.
type flagHolders struct {
	pass  *analysis.Pass
	names map[*types.Var][]string
	grew  bool
}

func findFlagHolders(pass *analysis.Pass) *flagHolders {
	h := &flagHolders{pass: pass, names: map[*types.Var][]string{}, grew: true}
	for h.grew {
		h.grew = false
		for _, file := range pass.Files {
			for n := range ast.Preorder(file) {
				h.visit(n)
			}
		}
	}
	for holder, names := range h.names {
		if holder.Pkg() == pass.Pkg && holder.Exported() {
			pass.ExportObjectFact(holder, &heldFlags{names})
		}
	}
	return h
}

func (h *flagHolders) visit(n ast.Node) {
	eachAssignment(n, func(target, value ast.Expr) { h.assign(h.variable(target), value) })
	switch n := n.(type) {
	case *ast.KeyValueExpr:
		if field := h.variable(n.Key); field != nil && field.IsField() {
			h.assign(field, n.Value)
		}
	case *ast.CallExpr:
		callee, _ := typeutil.Callee(h.pass.TypesInfo, n).(*types.Func)
		switch {
		case callee == nil || len(n.Args) == 0:
		case isFlagFunction(callee) && strings.Contains(callee.Name(), "Var"):
			h.add(h.variable(n.Args[0]), h.nameIn(n, n.Args[1:]))
		default:
			parameters := callee.Origin().Signature().Params()
			for i := range min(parameters.Len(), len(n.Args)) {
				h.assign(parameters.At(i), n.Args[i])
			}
		}
	}
}

// assign leaves out what is not plain data. A cache that was opened where a flag said is no flag.
func (h *flagHolders) assign(target *types.Var, value ast.Expr) {
	if target == nil || target.Pkg() != h.pass.Pkg && target.Kind() != types.PackageVar || !isPlain(target.Type(), 3) {
		return
	}
	for n := range ast.Preorder(value) {
		h.add(target, h.readBy(n)...)
	}
}

func (h *flagHolders) add(holder *types.Var, names ...string) {
	for _, name := range names {
		if holder != nil && !slices.Contains(h.names[holder], name) {
			h.names[holder], h.grew = append(h.names[holder], name), true
		}
	}
}

func (h *flagHolders) heldBy(holder *types.Var) []string {
	var fact heldFlags
	if holder.Pkg() != nil && holder.Pkg() != h.pass.Pkg {
		h.pass.ImportObjectFact(holder.Origin(), &fact)
	}
	return slices.Concat(fact.Names, h.names[holder.Origin()])
}

// readBy returns the flags that one identifier holds, or that one call defines or gets.
func (h *flagHolders) readBy(n ast.Node) []string {
	switch n := n.(type) {
	case *ast.Ident:
		if holder, ok := h.pass.TypesInfo.Uses[n].(*types.Var); ok {
			return h.heldBy(holder)
		}
	case *ast.CallExpr:
		callee, _ := typeutil.Callee(h.pass.TypesInfo, n).(*types.Func)
		if callee == nil || !isFlagFunction(callee) || callee.Signature().Results().Len() == 0 {
			break
		}
		if parameters := callee.Signature().Params(); parameters.Len() > 0 && parameters.At(0).Name() == "name" {
			return []string{h.nameIn(n, n.Args)}
		}
	}
	return nil
}

// nameIn returns a flag's name, which is the first of the arguments.
func (h *flagHolders) nameIn(call *ast.CallExpr, arguments []ast.Expr) string {
	if len(arguments) == 0 {
		return types.ExprString(call)
	}
	if value := h.pass.TypesInfo.Types[arguments[0]].Value; value != nil && value.Kind() == constant.String {
		return "-" + constant.StringVal(value)
	}
	return types.ExprString(arguments[0])
}

// variable returns the variable or field that expr is, or points to.
func (h *flagHolders) variable(expr ast.Expr) *types.Var {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		if variable, ok := h.pass.TypesInfo.ObjectOf(expr).(*types.Var); ok {
			return variable.Origin()
		}
	case *ast.SelectorExpr:
		return h.variable(expr.Sel)
	case *ast.UnaryExpr:
		if expr.Op == token.AND {
			return h.variable(expr.X)
		}
	case *ast.CallExpr:
		if h.pass.TypesInfo.Types[expr.Fun].IsType() { // as in (*list)(&names)
			return h.variable(expr.Args[0])
		}
	}
	return nil
}

func isFlagFunction(function *types.Func) bool {
	return function.Pkg() != nil && (function.Pkg().Path() == "flag" || function.Pkg().Path() == pflagPath) &&
		function.Name() != "NewFlagSet"
}

// isPlain reports whether t is a basic type or a regular expression, inside at
// most depth pointers, slices and maps.
func isPlain(t types.Type, depth int) bool {
	if isType(t, "regexp", "Regexp") {
		return true
	}
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		return depth > 0 && isPlain(container.Elem(), depth-1)
	}
	_, basic := t.Underlying().(*types.Basic)
	return basic
}

// keyedFlags returns the flags that some Key expressions may be made from.
func keyedFlags(g *graph, keys []ast.Expr) (keyed []string) {
	seen := map[types.Object]bool{}
	var noteFields func(types.Type)
	noteFields = func(t types.Type) {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		if whole, ok := t.Underlying().(*types.Struct); ok {
			for field := range whole.Fields() {
				if keyed = append(keyed, g.flags.heldBy(field)...); !seen[field] {
					seen[field] = true
					noteFields(field.Type())
				}
			}
		}
	}
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		keyed = append(keyed, g.flags.readBy(n)...)
		if selector, ok := n.(*ast.SelectorExpr); ok && g.flags.variable(selector.X) != nil {
			// One field or method, not the whole struct.
			keyed = append(keyed, g.flags.heldBy(g.flags.variable(selector.X))...)
			visit(selector.Sel)
			return false
		}
		name, _ := n.(*ast.Ident)
		object := g.pass.TypesInfo.Uses[name]
		if object == nil || object.Pkg() == nil || seen[object] {
			return true
		}
		seen[object] = true
		switch object := object.(type) {
		case *types.Var:
			noteFields(object.Type())
			for _, value := range g.variables.values[object] {
				ast.Inspect(value, visit)
			}
		case *types.Func:
			for _, found := range g.node(object.Origin()).Findings {
				keyed = append(keyed, found.Flag)
			}
			if function := g.functions[object.Origin()]; function != nil {
				ast.Inspect(function.Body, visit)
			}
		}
		return true
	}
	for _, key := range keys {
		ast.Inspect(key, visit)
	}
	return keyed
}
