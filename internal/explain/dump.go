package explain

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const (
	rowBytes = 16
	// maxDumpGap is how many other lines may come between the rows of a dump.
	maxDumpGap = 8
)

// dump gathers the rows in which mlx5 prints an error completion. Only the last row says anything, and
// it is known by its shape, so rows may be missing, or mixed with those of another process.
type dump struct {
	line int    // of its heading
	gap  int    // lines since its latest row
	row  []byte // as much of the current row as has come
}

// startDump reads a heading. Where "cqe_dump" begins every row, only the first starts a dump.
func (r *reader) startDump(host string, number int, m match) {
	r.flush()
	if r.dumps[host] == nil || !strings.HasPrefix(m.matched(), "cqe_dump") {
		remember(r.dumps, host, &dump{line: number})
	}
}

// readDumpRow reports whether the line has more of its host's dump.
func (r *reader) readDumpRow(l line.Line) bool {
	d := r.dumps[l.Host]
	if d == nil {
		return false
	}
	data := hexIn(l.Text)
	if len(data) == 0 {
		d.gap++
		if d.gap >= maxDumpGap {
			delete(r.dumps, l.Host)
		}
		return false
	}
	d.gap = 0
	if len(data) == rowBytes { // a whole row, whatever was lost before it
		d.row = nil
	}
	d.row = append(d.row, data...)
	for ; len(d.row) >= rowBytes; d.row = d.row[rowBytes:] {
		if s, ok := decodeLastRow(d.row[:rowBytes]); ok {
			s.host = strings.Clone(l.Host)
			s.line = d.line
			r.tally.add(s)
		}
	}
	return true
}

// hexIn gives the hexadecimal that ends the line, or whole rows that a web page ran into other text.
func hexIn(text string) []byte {
	fields := strings.Fields(strings.TrimRight(text, `"'.,`))
	for end := len(fields); end > 0; end-- {
		size := len(fields[end-1])
		start := end
		for start > 0 && isHexField(fields[start-1], size) {
			start--
		}
		digits := (end - start) * size
		if digits >= 2*rowBytes || (digits > 0 && end == len(fields)) {
			data, _ := hex.DecodeString(strings.Join(fields[start:end], ""))
			return data
		}
	}
	return nil
}

// isHexField accepts the 32-bit words of libmlx5 and old kernels, and the single bytes of new ones.
func isHexField(field string, size int) bool {
	return len(field) == size && (size == 2 || size == 8) && strings.Trim(field, "0123456789abcdefABCDEF") == ""
}

// These are the offsets in the last row, which is bytes 48 to 63 of struct mlx5_err_cqe.
const (
	vendorSyndromeAt = 6
	syndromeAt       = 7
	opcodeAt         = 8 // the other three bytes of that word are the queue pair
	workRequestAt    = 12
	typeAt           = 15 // in the upper four bits
)

// These are the types of completion that report an error.
const (
	requesterError = 13
	responderError = 14
)

var opcodes = map[byte]string{
	0x01: "SEND with invalidate",
	0x08: "RDMA WRITE",
	0x09: "RDMA WRITE with immediate",
	0x0a: "SEND",
	0x0b: "SEND with immediate",
	0x10: "RDMA READ",
	0x11: "compare and swap",
	0x12: "fetch and add",
	0x25: "memory registration",
}

// decodeLastRow fails for any other row.
func decodeLastRow(row []byte) (sighting, bool) {
	status := decodeSyndrome(int32(row[syndromeAt]))
	if status.id == "" || binary.BigEndian.Uint32(row) != 0 {
		return sighting{}, false
	}
	var operation string
	switch row[typeAt] >> 4 {
	case requesterError:
		operation = cmp.Or(opcodes[row[opcodeAt]], fmt.Sprintf("opcode 0x%02x", row[opcodeAt]))
	case responderError:
		operation = "a receive"
	default:
		return sighting{}, false
	}
	return sighting{
		failure: failureOf(status.id),
		from:    "mlx5",
		what:    status.words + " on " + operation,
		extras: []string{
			fmt.Sprintf("syndrome 0x%02x", row[syndromeAt]),
			fmt.Sprintf("vendor syndrome 0x%02x", row[vendorSyndromeAt]),
			fmt.Sprintf("queue pair %d", binary.BigEndian.Uint32(row[opcodeAt:])&0xffffff),
			fmt.Sprintf("work request %d", binary.BigEndian.Uint16(row[workRequestAt:])),
		},
	}, true
}
