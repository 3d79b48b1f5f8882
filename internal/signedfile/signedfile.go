// Package signedfile finds the minisign signature that is appended to a file.
package signedfile

import (
	"bytes"
	"io"
)

const (
	// MaxSignature is above the longest that minisign writes, with 9 kB of comments.
	MaxSignature = 16 << 10
	// signatureStart begins the first of a signature's four lines.
	signatureStart = "untrusted comment: "
)

// FindSignature looks for a signature at the end of a file, and returns its text
// and the offsets at which it may begin. There can be several, because nothing
// parts the image from the first line, and either may hold signatureStart.
func FindSignature(file io.ReaderAt, size int64) (text []byte, starts []int64, err error) {
	tail := make([]byte, min(size, MaxSignature))
	offset := size - int64(len(tail))
	if _, err := file.ReadAt(tail, offset); err != nil {
		return nil, nil, err
	}
	firstLineEnd := len(bytes.TrimRight(tail, "\r\n"))
	for range 3 {
		firstLineEnd = max(0, bytes.LastIndexByte(tail[:firstLineEnd], '\n'))
	}
	for i := bytes.LastIndexByte(tail[:firstLineEnd], '\n') + 1; i < firstLineEnd; i++ {
		if bytes.HasPrefix(tail[i:], []byte(signatureStart)) {
			text = tail[i:]
			starts = append(starts, offset+int64(i))
		}
	}
	return text, starts, nil
}
