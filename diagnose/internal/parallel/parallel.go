// Package parallel spreads independent work over all processors. A fleet runs the model of the kernel
// on thousands of hosts.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for every item, and returns when all calls have. A call may change only its own item.
func Each[T any](items []T, do func(T)) {
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for {
				next := int(taken.Add(1)) - 1
				if next >= len(items) {
					return
				}
				do(items[next])
			}
		})
	}
	workers.Wait()
}
