package state

import (
	"bytes"
	"hash/crc32"
	"math/bits"
)

// A new value would move every byte after it, and they would all have to be
// written again. So a large file has blanks between some of its entries, which
// shrink and grow while the entries after them stay where they are. JSON ignores
// blanks: poor padding costs writes, and never data.
const (
	// pageSize is the least that most file systems write. A smaller file needs no padding.
	pageSize = 4096

	// entryStart is found before the entries of every map that can grow large. It cannot
	// begin inside a string: its quote is not escaped, and no closing quote has a letter after it.
	entryStart = `,"Device.`

	// One entry in 2^alignedBits, which is 32, is aligned.
	alignedBits = 5
)

// padder pads one file, to at most twice its size.
type padder struct{ blanks int }

// appendSection appends section to content, with blanks between its entries.
func (p *padder) appendSection(content, section []byte) []byte {
	first, entries, found := bytes.Cut(section, []byte(entryStart))
	content = append(content, first...)
	if !found {
		return content
	}
	for entry := range bytes.SplitSeq(entries, []byte(entryStart)) {
		content = p.align(content, alignmentOf(entry))
		content = append(content, entryStart...)
		content = append(content, entry...)
	}
	return content
}

// alignmentOf puts one entry in 32 at a multiple of 512 bytes, one in 64 at a
// multiple of 1024, and so on. What a small gap cannot take up thus ends at a larger
// one. The entry's hash decides, so it gets the same alignment in every write.
func alignmentOf(entry []byte) int64 {
	zeros := bits.TrailingZeros32(crc32.ChecksumIEEE(entry))
	if zeros < alignedBits {
		return 1
	}
	return sectorSize << (zeros - alignedBits)
}

// align pads content to a multiple of alignment, unless that would make it more than half blanks.
func (p *padder) align(content []byte, alignment int64) []byte {
	gap := (alignment - int64(len(content))%alignment) % alignment
	text := len(content) - p.blanks
	if int64(p.blanks)+gap > int64(text) {
		return content
	}
	p.blanks += int(gap)
	return append(content, bytes.Repeat([]byte{' '}, int(gap))...)
}
