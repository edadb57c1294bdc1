package capture

import "github.com/arpflux/arpflux/internal/wire/observe"

const (
	// batchSize is enough packets that handing them over costs little beside observing them.
	batchSize = 1024
	// maxBatches lets one batch be filled and one be observed, while the others wait.
	maxBatches = 4
)

// packetQueue gives a listener its packets in order, on another goroutine, so that a capture full
// of messages is decoded and observed at the same time. A capture with less than a batch of them
// starts no goroutine.
//
// The file's buffer has moved on by the time that a packet is observed. That is safe because an
// observer reads only decoded fields, and never a payload.
type packetQueue struct {
	listener *observe.Listener
	batch    []observe.Packet // the one being filled
	filled   int

	// These channels are nil until the goroutine starts.
	full chan []observe.Packet
	free chan []observe.Packet // the goroutine closes it when it ends
}

// next returns the memory for the next packet, which holds the remains of an earlier one.
func (q *packetQueue) next() *observe.Packet {
	if q.filled == len(q.batch) {
		q.batch = append(q.batch, observe.Packet{})
	}
	return &q.batch[q.filled]
}

// commit queues the packet that next returned.
func (q *packetQueue) commit() {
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

func (q *packetQueue) start() {
	q.full = make(chan []observe.Packet, maxBatches)
	q.free = make(chan []observe.Packet, maxBatches)
	for range maxBatches - 1 {
		q.free <- make([]observe.Packet, batchSize)
	}
	go func() {
		for batch := range q.full {
			addAll(q.listener, batch)
			q.free <- batch
		}
		close(q.free)
	}()
}

func addAll(listener *observe.Listener, batch []observe.Packet) {
	for i := range batch {
		listener.Add(&batch[i])
	}
}

// close returns when the listener has had every packet, and is the caller's again.
func (q *packetQueue) close() {
	if q.full != nil {
		close(q.full)
		for range q.free {
			continue
		}
	}
	addAll(q.listener, q.batch[:q.filled])
}
