package diagnose

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel calls f for each item on all processors, since a fleet runs the model on thousands of hosts.
// f may change only its own item.
func inParallel[T any](items []T, f func(T)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				f(items[i])
			}
		})
	}
	workers.Wait()
}
