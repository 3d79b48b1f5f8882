package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
)

// Version is the format that this release writes. The format only grows, so a
// file with a higher number is still read, and keeps its number.
const Version = 1

const (
	versionKey  = "version"
	checksumKey = "checksum"
)

// document is the file's top level: the version and the sections.
type document map[string]json.RawMessage

func emptyDocument() document {
	return document{versionKey: json.RawMessage(strconv.Itoa(Version))}
}

// size is the length of the file without padding.
func (d document) size() int {
	size := len("{") + endingSize
	for name, section := range d {
		size += len(`"":,`) + len(name) + len(section)
	}
	return size
}

// encode joins the sections in one buffer. json.Marshal would parse each again,
// and hold the file three times over.
func (d document) encode(padded bool) []byte {
	capacity := d.size()
	if padded {
		capacity *= 2
	}
	content := append(make([]byte, 0, capacity), '{')
	var padding padder
	for _, name := range slices.Sorted(maps.Keys(d)) {
		quoted, _ := json.Marshal(name) // A string cannot fail.
		content = append(content, quoted...)
		content = append(content, ':')
		if padded {
			content = padding.appendSection(content, d[name])
		} else {
			content = append(content, d[name]...)
		}
		content = append(content, ',')
	}
	return append(content, ending(content)...)
}

// parse returns the sections without their padding.
func parse(content []byte) (document, error) {
	var compact bytes.Buffer
	var sections document
	err := json.Compact(&compact, content)
	if err == nil {
		err = json.Unmarshal(compact.Bytes(), &sections)
	}
	if err != nil {
		return nil, fmt.Errorf("not a state file: %w", err)
	}
	if version, err := strconv.Atoi(string(sections[versionKey])); err != nil || version < 1 {
		return nil, errors.New("not a state file: it has no format version")
	}
	delete(sections, checksumKey)
	return sections, nil
}

const (
	endingPrefix = `"` + checksumKey + `":"`
	endingSize   = len(endingPrefix + "01234567\"}\n")
)

// ending is the file's last member, a CRC-32 of all the bytes before it.
func ending(body []byte) []byte {
	return fmt.Appendf(nil, "%s%08x\"}\n", endingPrefix, crc32.ChecksumIEEE(body))
}

// failsChecksum is false for a file that does not end in a checksum. A release
// that knows none keeps the stale one, but writes the members in alphabetical
// order. That moves it away from the end, so its writes never pass for damage.
func failsChecksum(content []byte) bool {
	start := max(0, len(content)-endingSize)
	body, found := content[:start], content[start:]
	return bytes.HasPrefix(found, []byte(endingPrefix)) && !bytes.Equal(found, ending(body))
}
