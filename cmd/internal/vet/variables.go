package vet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/analysis"
)

// variables is what a package's source says about its variables' values.
type variables struct {
	values map[types.Object][]ast.Expr
	// hidden variables may get a value that no expression shows: through a
	// pointer, a range clause or a type switch.
	hidden map[types.Object]bool
}

func findVariables(pass *analysis.Pass) variables {
	v := variables{values: map[types.Object][]ast.Expr{}, hidden: map[types.Object]bool{}}
	info := pass.TypesInfo
	for _, file := range pass.Files {
		for n := range ast.Preorder(file) {
			eachAssignment(n, func(target, value ast.Expr) {
				if object := objectOf(info, target); object != nil {
					v.values[object] = append(v.values[object], value)
				}
			})
			switch n := n.(type) {
			case *ast.UnaryExpr:
				if n.Op == token.AND {
					v.hidden[objectOf(info, n.X)] = true
				}
			case *ast.RangeStmt:
				v.hidden[objectOf(info, n.Key)] = true
				v.hidden[objectOf(info, n.Value)] = true
			case *ast.CaseClause:
				v.hidden[info.Implicits[n]] = true
			}
		}
	}
	return v
}

// eachAssignment visits what n declares or assigns to, with the expression that gives
// its value. In a, b = f(), that is the call for both.
func eachAssignment(n ast.Node, visit func(target, value ast.Expr)) {
	switch n := n.(type) {
	case *ast.ValueSpec:
		for i := 0; i < len(n.Names) && len(n.Values) > 0; i++ {
			visit(n.Names[i], n.Values[min(i, len(n.Values)-1)])
		}
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			visit(target, n.Rhs[min(i, len(n.Rhs)-1)])
		}
	}
}

// known reports whether values lists everything that a variable can hold.
func (v variables) known(variable *types.Var) bool {
	private := variable.Kind() == types.LocalVar || variable.Kind() == types.PackageVar && !variable.Exported()
	return private && !v.hidden[variable] && len(v.values[variable]) > 0
}

// objectOf returns what a bare identifier names, and nil for anything else.
func objectOf(info *types.Info, expr ast.Expr) types.Object {
	if name, ok := ast.Unparen(expr).(*ast.Ident); ok {
		return info.ObjectOf(name)
	}
	return nil
}
