package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
)

const (
	formatName = "stbagent backup 1"
	// maxSize has room for all that a model can store, and for an editor's indentation.
	maxSize = 2 * datamodel.MaxStored
	// maxEntries is more than a model can store. A file of many short entries takes
	// far more memory than its size, so they are counted before they are kept.
	maxEntries = datamodel.MaxStored / 40
)

// Product is what a backup must have in common with the box that restores it.
type Product struct {
	OUI          string `json:"oui"`
	ProductClass string `json:"product_class"`
	Root         string `json:"root"`
}

func (p Product) String() string {
	return fmt.Sprintf("%.6s-%.64s with %.16s", p.OUI, p.ProductClass, p.Root)
}

// header says what a file is.
type header struct {
	Format string `json:"format"`
	Product
	// Serial is for people. A box that replaces another takes its backup.
	Serial string `json:"serial,omitempty"`
}

// file is a backup as it is uploaded.
type file struct {
	header
	datamodel.Contents
}

func (f file) encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(f)
	return text.Bytes(), err
}

// hasTooManyEntries counts what the file's members and its lists of rows hold.
func hasTooManyEntries(text []byte) bool {
	const memberDepth = 2
	decoder := json.NewDecoder(bytes.NewReader(text))
	var open []json.Delim
	// An entry of a member is two tokens: its name, and the start of its value.
	for tokens := 0; tokens <= 2*maxEntries; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		switch inList := len(open) > 0 && open[len(open)-1] == '['; {
		case inList && token == json.Delim('{'):
			tokens += 2 // An alias is a whole entry.
		case inList, len(open) == memberDepth:
			tokens++
		}
		switch delimiter, _ := token.(json.Delim); delimiter {
		case '{', '[':
			open = append(open, delimiter)
		case '}', ']':
			open = open[:len(open)-1]
		}
	}
	return true
}

// decode returns the contents of a whole backup of the product.
func decode(text []byte, product Product) (datamodel.Contents, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// The decoder would put three bytes of U+FFFD into a setting for each bad one.
	if !utf8.Valid(text) {
		return datamodel.Contents{}, errors.New("the file is not a backup of this agent, or is damaged: it is not UTF-8 text")
	}
	var found header
	switch err := json.NewDecoder(bytes.NewReader(text)).Decode(&found); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return datamodel.Contents{}, fmt.Errorf("the backup is cut off after %d bytes", len(text))
	case err != nil:
		return datamodel.Contents{}, fmt.Errorf("the file is not a backup of this agent: %w", err)
	case found.Format != formatName:
		return datamodel.Contents{}, fmt.Errorf("the file is not a backup of this agent: its format is %.40q, not %q", found.Format, formatName)
	case found.Product != product:
		return datamodel.Contents{}, fmt.Errorf("the backup is of %v, and this box is %v", found.Product, product)
	case hasTooManyEntries(text):
		return datamodel.Contents{}, fmt.Errorf("the backup has more than %d values, rows and attributes", maxEntries)
	}
	// A misspelt member must not read as an empty one, which would return settings to their defaults.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var whole file
	if err := decoder.Decode(&whole); err != nil {
		return datamodel.Contents{}, fmt.Errorf("the backup is damaged: %w", err)
	}
	// A box without firmware.public_key has not cut a signature off.
	if rest := bytes.TrimSpace(text[decoder.InputOffset():]); len(rest) > 0 {
		return datamodel.Contents{}, errors.New("the backup has more text after its end; a signature needs firmware.public_key")
	}
	return whole.Contents, nil
}
