package appendlog

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc64"
)

// An entry is one line:
//
//	cloudlock/1 CRC BODY
//
// CRC is the CRC-64 of all that precedes the line, in 16 hexadecimal digits. In
// BODY, a backslash is doubled and a line feed is written \n.
const (
	marker     = "cloudlock/1 "
	headerSize = len(marker) + 16 + 1
)

// Checksum continues crc over p, as the store does: CRC-64/XZ, which OSS calls
// crc64ecma. The checksum of nothing is 0.
func Checksum(crc uint64, p []byte) uint64 {
	return crc64.Update(crc, crc64.MakeTable(crc64.ECMA), p)
}

func appendEntry(dst []byte, before uint64, body []byte) []byte {
	var crc [8]byte
	binary.BigEndian.PutUint64(crc[:], before)
	dst = append(hex.AppendEncode(append(dst, marker...), crc[:]), ' ')
	for {
		i := bytes.IndexAny(body, "\\\n")
		if i < 0 {
			return append(append(dst, body...), '\n')
		}
		escaped := body[i]
		if escaped == '\n' {
			escaped = 'n'
		}
		dst = append(append(dst, body[:i]...), '\\', escaped)
		body = body[i+1:]
	}
}

// parseEntry splits a line, given with its line feed.
func parseEntry(line []byte) (before uint64, escaped []byte, ok bool) {
	if len(line) <= headerSize || !bytes.HasPrefix(line, []byte(marker)) || line[headerSize-1] != ' ' || line[len(line)-1] != '\n' {
		return 0, nil, false
	}
	var crc [8]byte
	if _, err := hex.Decode(crc[:], line[len(marker):headerSize-1]); err != nil {
		return 0, nil, false
	}
	return binary.BigEndian.Uint64(crc[:]), line[headerSize : len(line)-1], true
}

func unescape(escaped []byte) []byte {
	body := make([]byte, 0, len(escaped))
	for {
		i := bytes.IndexByte(escaped, '\\')
		if i < 0 || i == len(escaped)-1 {
			return append(body, escaped...)
		}
		c := escaped[i+1]
		if c == 'n' {
			c = '\n'
		}
		body = append(append(body, escaped[:i]...), c)
		escaped = escaped[i+2:]
	}
}
