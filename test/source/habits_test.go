package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"testing"
)

// brokenHabit says what is compressed about a node, or is empty.
func brokenHabit(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BlockStmt:
		return severalAssignments(node.List)
	case *ast.CaseClause:
		return severalAssignments(node.Body)
	case *ast.IfStmt:
		return sideEffect(node.Init)
	case *ast.SwitchStmt:
		return sideEffect(node.Init)
	case *ast.BinaryExpr:
		if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
			return "&& is mixed with || without brackets"
		}
	}
	return ""
}

func severalAssignments(statements []ast.Stmt) string {
	for _, statement := range statements {
		assignment, ok := statement.(*ast.AssignStmt)
		if ok && len(assignment.Rhs) > 1 && !isSwap(assignment) {
			return types.ExprString(assignment.Lhs[0]) + " is one of several assignments on a line"
		}
	}
	return ""
}

func isSwap(a *ast.AssignStmt) bool {
	same := func(x, y ast.Expr) bool { return types.ExprString(x) == types.ExprString(y) }
	return len(a.Rhs) == 2 && same(a.Lhs[0], a.Rhs[1]) && same(a.Lhs[1], a.Rhs[0])
}

// sideEffect allows a header to declare variables, and nothing else.
func sideEffect(header ast.Stmt) string {
	assignment, ok := header.(*ast.AssignStmt)
	if header == nil || (ok && assignment.Tok == token.DEFINE) {
		return ""
	}
	return "a header has a side effect"
}

func isAnd(e ast.Expr) bool {
	binary, ok := e.(*ast.BinaryExpr)
	return ok && binary.Op == token.LAND
}

// brokenHabits reads the file at path if source is nil.
func brokenHabits(t *testing.T, path string, source any) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var broken []string
	for node := range ast.Preorder(file) {
		if habit := brokenHabit(node); habit != "" {
			broken = append(broken, fmt.Sprintf("%s: %s", files.Position(node.Pos()), habit))
		}
	}
	return broken
}

func TestTheCodeIsWrittenPlainly(t *testing.T) {
	for _, folder := range goList(t, "{{.Dir}}", "./...") {
		paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s has no Go files: %v", folder, err)
		}
		for _, path := range paths {
			for _, broken := range brokenHabits(t, path, nil) {
				t.Error(broken)
			}
		}
	}
}

func TestCompressedCodeIsNoticed(t *testing.T) {
	for body, want := range map[string]int{
		"a, b = 1, 2":                  1,
		"if a++; b {}":                 1,
		"switch a = 1; b {}":           1,
		"_ = a && b || c":              1,
		"a, b = b, a":                  0,
		"a, b = f()":                   0,
		"if err := f(); err != nil {}": 0,
		"_ = (a && b) || c":            0,
	} {
		if got := brokenHabits(t, "example.go", "package p; func f() { "+body+" }"); len(got) != want {
			t.Errorf("%s: %q", body, got)
		}
	}
}
