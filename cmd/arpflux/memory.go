package main

import (
	"os"
	"runtime/debug"
)

// setGCPercent trades some CPU time for a lower peak of memory, unless the user has set GOGC.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
