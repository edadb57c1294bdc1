// Package source tests what the linter cannot see in the source code: the imports of imports, and
// the habits that CONTRIBUTING.md asks for.
package source
