package explain

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// completion is a status of a work completion. The zero value is an unknown one.
type completion struct {
	status, syndrome int32 // of libibverbs, and of mlx5 (0 for none)
	name, text, id   string
}

var completions = []completion{
	{0, 0, "SUCCESS", "success", "no-error"},
	{1, 0x01, "LOC_LEN_ERR", "local length error", "completion-error"},
	{2, 0x02, "LOC_QP_OP_ERR", "local queue pair operation error", "completion-error"},
	{4, 0x04, "LOC_PROT_ERR", "local protection error", "protection"},
	{5, 0x05, "WR_FLUSH_ERR", "work request flushed", "flushed"},
	{6, 0x06, "MW_BIND_ERR", "memory management error", "completion-error"},
	{7, 0x10, "BAD_RESP_ERR", "bad response", "completion-error"},
	{8, 0x11, "LOC_ACCESS_ERR", "local access error", "completion-error"},
	{9, 0x12, "REM_INV_REQ_ERR", "remote invalid request", "remote-error"},
	{10, 0x13, "REM_ACCESS_ERR", "remote access error", "remote-error"},
	{11, 0x14, "REM_OP_ERR", "remote operation error", "remote-error"},
	{12, 0x15, "RETRY_EXC_ERR", "transport retry count exceeded", "retry-exceeded"},
	{13, 0x16, "RNR_RETRY_EXC_ERR", "RNR retry count exceeded", "receiver-not-ready"},
	{16, 0x22, "REM_ABORT_ERR", "remote abort", "remote-error"},
	{19, 0, "FATAL_ERR", "fatal error", "completion-error"},
	{20, 0, "RESP_TIMEOUT_ERR", "response timeout", "completion-error"},
	{21, 0, "GENERAL_ERR", "general error", "completion-error"},
}

func (c completion) words() (id, words string) { return c.id, c.text }

func findCompletion(is func(completion) bool) completion {
	if i := slices.IndexFunc(completions, is); i >= 0 {
		return completions[i]
	}
	return completion{}
}

func bySyndrome(n int32) completion {
	return findCompletion(func(c completion) bool { return n != 0 && c.syndrome == n })
}

var spellings = strings.NewReplacer("retry counter", "retry count", "retry exceeded", "retry count exceeded", "wr flushed", "work request flushed")

// byStatus reads a number, a name of libibverbs, or the words for one.
func byStatus(text string) completion {
	if n, ok := number(text); ok {
		return findCompletion(func(c completion) bool { return c.status == n })
	}
	words := spellings.Replace(strings.ToLower(text))
	return findCompletion(func(c completion) bool {
		return strings.EqualFold(text, "IBV_WC_"+c.name) || words != "" && strings.Contains(strings.ToLower(c.text), words)
	})
}

var opcodes = map[byte]string{
	0x01: "SEND with invalidate", 0x08: "RDMA WRITE", 0x09: "RDMA WRITE with immediate", 0x0a: "SEND",
	0x0b: "SEND with immediate", 0x10: "RDMA READ", 0x11: "compare and swap", 0x12: "fetch and add",
	0x25: "memory registration",
}

const (
	rowBytes = 16
	// dumpPatience is how many other lines may come between the rows of a dump.
	dumpPatience = 8
)

// dump gathers the rows of an mlx5 error completion. Only the last row says anything, and it is
// known by its shape, so rows may be missing, or mixed with those of another process.
type dump struct {
	line, patience int
	row            []byte
}

// take reads the hexadecimal of a line, after any timestamp or offset.
func (d *dump) take(text string) (found []sighting, used bool) {
	fields := hexFields(text)
	if len(fields) == 0 {
		d.patience--
		return nil, false
	}
	d.patience = dumpPatience
	bytes, _ := hex.DecodeString(strings.Join(fields, ""))
	if len(bytes) == rowBytes { // a whole row, whatever was lost before it
		d.row = d.row[:0]
	}
	for _, b := range bytes {
		if d.row = append(d.row, b); len(d.row) == rowBytes {
			if s, ok := decodeRow(d.row); ok {
				s.line = d.line
				found = append(found, s)
			}
			d.row = d.row[:0]
		}
	}
	return found, true
}

// hexFields gives those that end the line, or whole rows that a web page ran into other text.
func hexFields(text string) []string {
	fields := strings.Fields(strings.TrimRight(text, `"'.,`))
	for end := len(fields); end > 0; end-- {
		start := end
		for start > 0 && isHex(fields[start-1], len(fields[end-1])) {
			start--
		}
		if start < end && end == len(fields) || (end-start)*len(fields[end-1]) >= 2*rowBytes {
			return fields[start:end]
		}
	}
	return nil
}

// isHex accepts the words of libmlx5 and old kernels, and the bytes of new ones.
func isHex(field string, size int) bool {
	return len(field) == size && (size == 2 || size == 8) && strings.Trim(field, "0123456789abcdefABCDEF") == ""
}

// decodeRow reads bytes 48 to 63 of an error completion.
func decodeRow(row []byte) (sighting, bool) {
	const requester, responder = 13, 14
	vendor, syndrome, opcode, side := row[6], row[7], row[8], row[15]>>4
	c := bySyndrome(int32(syndrome))
	if c.id == "" || side != requester && side != responder || binary.BigEndian.Uint32(row) != 0 {
		return sighting{}, false
	}
	operation := "a receive" // which has no opcode
	if side == requester {
		operation = cmp.Or(opcodes[opcode], fmt.Sprintf("opcode 0x%02x", opcode))
	}
	return sighting{
		failure: failureOf(c.id), from: "mlx5", what: c.text + " on " + operation,
		extras: []string{
			fmt.Sprintf("syndrome 0x%02x", syndrome), fmt.Sprintf("vendor syndrome 0x%02x", vendor),
			fmt.Sprintf("queue pair %d", binary.BigEndian.Uint32(row[8:])&0xffffff),
			fmt.Sprintf("work request %d", binary.BigEndian.Uint16(row[12:])),
		},
	}, true
}
