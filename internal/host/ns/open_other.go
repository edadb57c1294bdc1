//go:build !linux

package ns

import "errors"

// Open fails: only Linux has network namespaces.
func Open(string) (*Net, error) { return nil, errors.New("only Linux has network namespaces") }
