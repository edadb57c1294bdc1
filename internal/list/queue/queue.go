// Package queue lets two stages of a reader work at the same time, each on a processor of its own.
package queue

const (
	// batchSize is enough items that handing them over costs little beside working on them.
	batchSize = 1024
	// maxBatches lets one batch be filled and one be consumed, while the others wait.
	maxBatches = 4
)

// Queue gives items to a consumer in order, on another goroutine. With less than one batch of items,
// it starts no goroutine.
type Queue[T any] struct {
	consume func(*T)
	batch   []T // the one being filled
	filled  int

	// These channels are nil until the goroutine starts.
	full chan []T
	free chan []T // the goroutine closes it when it ends
}

// New gives a queue that must be closed. The item that consume gets is used again once it returns.
func New[T any](consume func(*T)) *Queue[T] { return &Queue[T]{consume: consume} }

// Next returns the memory for the next item, which holds the remains of an earlier one.
func (q *Queue[T]) Next() *T {
	if q.filled == len(q.batch) {
		q.batch = append(q.batch, *new(T))
	}
	return &q.batch[q.filled]
}

// Commit queues the item that Next returned.
func (q *Queue[T]) Commit() {
	q.filled++
	if q.filled < batchSize {
		return
	}
	if q.full == nil {
		q.start()
	}
	q.full <- q.batch
	q.batch = <-q.free
	q.filled = 0
}

// Add queues a copy of an item.
func (q *Queue[T]) Add(item T) {
	*q.Next() = item
	q.Commit()
}

func (q *Queue[T]) start() {
	q.full = make(chan []T, maxBatches)
	q.free = make(chan []T, maxBatches)
	for range maxBatches - 1 {
		q.free <- make([]T, batchSize)
	}
	go func() {
		for batch := range q.full {
			q.consumeAll(batch)
			q.free <- batch
		}
		close(q.free)
	}()
}

func (q *Queue[T]) consumeAll(batch []T) {
	for i := range batch {
		q.consume(&batch[i])
	}
}

// Close returns when the consumer has had every item. What the consumer changed is then the caller's again.
func (q *Queue[T]) Close() {
	if q.full != nil {
		close(q.full)
		for range q.free {
			continue
		}
	}
	q.consumeAll(q.batch[:q.filled])
}
