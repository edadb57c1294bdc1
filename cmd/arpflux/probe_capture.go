package main

import "os"

// captureFile keeps an earlier capture until there is something to replace it with, so that a
// probe that cannot start, for want of sudo for instance, destroys nothing.
type captureFile struct {
	file    *os.File
	started bool
}

func (c *captureFile) Write(p []byte) (int, error) {
	if !c.started {
		if info, err := c.file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := c.file.Truncate(0); err != nil {
				return 0, err
			}
		}
		c.started = true
	}
	return c.file.Write(p)
}
