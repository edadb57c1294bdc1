package queue

import (
	"slices"
	"testing"
)

func TestEveryItemArrivesOnceAndInOrder(t *testing.T) {
	for _, count := range []int{0, 1, batchSize - 1, batchSize, batchSize + 1, 3 * maxBatches * batchSize} {
		var sent, received []int
		q := New(func(item *int) { received = append(received, *item) })
		for i := range count {
			sent = append(sent, i)
			q.Add(i)
		}
		q.Close()
		if !slices.Equal(received, sent) {
			t.Errorf("of %d items, %d arrived, or in another order", count, len(received))
		}
	}
}
