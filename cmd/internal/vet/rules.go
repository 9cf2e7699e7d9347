package vet

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
)

const (
	settlePath = "github.com/fsclock/fsclock/settle"
	cachePath  = settlePath + "/cache"
)

// rule is the body of a cacheable rule.
type rule struct {
	name  string // as in a report: `rule "links"`
	steps []step
	keys  []ast.Expr // its own Key, and that of any Options in the package
}

// declaration gathers what is said about one Rule or Options, in its literal and in
// assignments to the fields of the variable that holds it.
type declaration struct {
	literal bool
	fields  map[string][]ast.Expr
}

func findRules(g *graph) []rule {
	info := g.pass.TypesInfo
	var rules []rule
	var sharedKeys []ast.Expr
	for _, options := range findDeclarations(g, "Options") {
		sharedKeys = append(sharedKeys, options.fields["Key"]...)
	}
	for _, declared := range findDeclarations(g, "Rule") {
		if !declared.cacheable(info) {
			continue
		}
		for _, body := range declared.fields["Do"] {
			rules = append(rules, rule{name: declared.name(info), steps: bodySteps(g, body), keys: slices.Concat(sharedKeys, declared.fields["Key"])})
		}
	}
	return rules
}

// bodySteps prefers the steps inside a named body, which is where a fix goes.
func bodySteps(g *graph, body ast.Expr) []step {
	steps := g.stepsOf(body)
	if len(steps) == 1 && steps[0].callee != nil && g.functions[steps[0].callee.object] != nil {
		return steps[0].callee.steps
	}
	return steps
}

func findDeclarations(g *graph, typeName string) []*declaration {
	info := g.pass.TypesInfo
	var all []*declaration
	bySource := map[ast.Expr]*declaration{}
	declarationOf := func(source ast.Expr) *declaration {
		if bySource[source] == nil {
			bySource[source] = &declaration{fields: map[string][]ast.Expr{}}
			all = append(all, bySource[source])
		}
		return bySource[source]
	}
	for _, file := range g.pass.Files {
		for n := range ast.Preorder(file) {
			if literal, ok := n.(*ast.CompositeLit); ok && isType(info.TypeOf(literal), cachePath, typeName) {
				declarationOf(literal).addLiteral(literal)
			}
			eachAssignment(n, func(target, value ast.Expr) {
				if field, ok := target.(*ast.SelectorExpr); ok && isType(info.TypeOf(field.X), cachePath, typeName) {
					fields := declarationOf(sourceOf(g, field.X)).fields
					fields[field.Sel.Name] = append(fields[field.Sel.Name], value)
				}
			})
		}
	}
	return all
}

// isType reports whether t is, or points to, the given package's type.
func isType(t types.Type, pkg, typeName string) bool {
	name := namedType(t)
	return name != nil && isNamed(name, pkg, typeName)
}

// sourceOf returns the one value that a variable is given, without any &, or else expr.
func sourceOf(g *graph, expr ast.Expr) ast.Expr {
	values := g.variables.values[objectOf(g.pass.TypesInfo, expr)]
	if len(values) != 1 {
		return expr
	}
	if address, ok := values[0].(*ast.UnaryExpr); ok {
		return address.X
	}
	return values[0]
}

func (d *declaration) addLiteral(literal *ast.CompositeLit) {
	d.literal = true
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			name := pair.Key.(*ast.Ident).Name
			d.fields[name] = append(d.fields[name], pair.Value)
		}
	}
}

// cacheable is true unless the rule's purity is known to be Unverified, the zero value.
func (d *declaration) cacheable(info *types.Info) bool {
	for _, purity := range d.fields["Purity"] {
		if value := info.Types[purity].Value; value == nil || constant.Sign(value) != 0 {
			return true
		}
	}
	return !d.literal
}

func (d *declaration) name(info *types.Info) string {
	for _, name := range d.fields["Name"] {
		if value := info.Types[name].Value; value != nil {
			return fmt.Sprintf("rule %q", constant.StringVal(value))
		}
	}
	return "a rule"
}
