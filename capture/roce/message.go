package roce

import (
	"fmt"

	"github.com/gopacket/gopacket"
)

// Every CM message fills the rest of a 256-byte management datagram, and most start with the
// communication IDs of both sides. "Local" always means the sender (IBTA 12.6).
const (
	messageLocalCommID  = 0
	messageRemoteCommID = 4
	messageLen          = 232
)

// A Subject says which message an MRA acknowledges or a REJ rejects (IBTA 12.6.6 and 12.6.7).
type Subject uint8

// These are the subjects. SubjectOther is a LAP in an MRA, and no message at all in a REJ.
const (
	SubjectREQ   Subject = 0
	SubjectREP   Subject = 1
	SubjectOther Subject = 2
)

// prependMessage makes room for the fields of a message, which take n bytes. What the buffer holds
// already is the private data, and is padded to fill the message.
func prependMessage(buffer gopacket.SerializeBuffer, n int) ([]byte, error) {
	have := len(buffer.Bytes())
	room := messageLen - n
	if have > room {
		return nil, fmt.Errorf("roce: the message has room for %d bytes of private data, and was given %d", room, have)
	}
	if err := appendZeros(buffer, room-have); err != nil {
		return nil, err
	}
	return prependZeros(buffer, n)
}

// maxInfoLen is the room for additional information in a REJ or a SIDR_REP.
const maxInfoLen = 72

// readInfo returns the additional information at the start of b. A length beyond the room for it
// is the sender's mistake, and no reason to lose the rest of the message.
func readInfo(b []byte, length uint8) []byte {
	return b[:min(length, maxInfoLen)]
}

func writeInfo(b, info []byte) error {
	if len(info) > maxInfoLen {
		return fmt.Errorf("roce: the message has room for %d bytes of information, and was given %d", maxInfoLen, len(info))
	}
	copy(b, info)
	return nil
}
