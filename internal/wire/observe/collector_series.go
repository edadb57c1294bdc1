package observe

import "github.com/arpflux/arpflux/evidence"

// seriesKey is an address that the probe asks for, with a sender address or without.
type seriesKey struct {
	queryKey
	senderless bool
}

// probeSeries is a series of the probe's own.
type probeSeries struct {
	seriesKey
	series
}

// countRequest adds a broadcast request to its series, and returns that.
func (c *Collector) countRequest(key exchangeKey) *series {
	id := seriesKey{key.queryKey, key.asker.IsUnspecified()}
	row, _ := c.series.row(id)
	row.seriesKey = id
	row.addRequest()
	return &row.series
}

// Series returns the series so far. A reply that is still on its way looks lost.
func (c *Collector) Series(selfTest bool) []evidence.Series {
	rows := make([]evidence.Series, 0, len(c.series.rows))
	for _, s := range c.series.rows {
		row := s.row(s.queryKey)
		row.Senderless = s.senderless
		if s.senderless && !selfTest {
			row.Ports = nil
		}
		rows = append(rows, row)
	}
	return rows
}
