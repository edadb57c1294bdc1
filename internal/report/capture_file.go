package report

import "os"

// CaptureFile keeps an earlier capture until there is something to replace it with, so that a
// probe that cannot start, for want of sudo for instance, destroys nothing.
type CaptureFile struct {
	file    *os.File
	started bool // the earlier content is gone
}

// OpenCaptureFile makes sure that path can be written, and leaves what it holds.
func OpenCaptureFile(path string) (*CaptureFile, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	return &CaptureFile{file: file}, nil
}

// Write empties the file the first time, unless it is a pipe or a device.
func (c *CaptureFile) Write(p []byte) (int, error) {
	if !c.started {
		info, err := c.file.Stat()
		if err == nil && info.Mode().IsRegular() {
			if err := c.file.Truncate(0); err != nil {
				return 0, err
			}
		}
		c.started = true
	}
	return c.file.Write(p)
}

// Close closes the file.
func (c *CaptureFile) Close() error { return c.file.Close() }
