package transfer

import (
	"crypto/sha1" //nolint:gosec // A server may choose it. It is the signature that shows who made a file.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"strings"
)

// Checksum is the hash that a file must have. The zero Checksum asks for none.
type Checksum struct {
	// Algorithm is SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512.
	Algorithm string `json:"algorithm"`
	// Value is in hexadecimal.
	Value string `json:"value"`
}

// newHash returns nil for an unknown algorithm.
func (c Checksum) newHash() hash.Hash {
	switch c.Algorithm {
	case "SHA-1":
		return sha1.New() //nolint:gosec // See the import.
	case "SHA-224":
		return sha256.New224()
	case "SHA-256":
		return sha256.New()
	case "SHA-384":
		return sha512.New384()
	case "SHA-512":
		return sha512.New()
	}
	return nil
}

// validate refuses a checksum that no file could match.
func (c Checksum) validate() error {
	switch h := c.newHash(); {
	case c.Value == "":
	case h == nil:
		return fail(InvalidRequest, "the checksum needs a known algorithm")
	case len(c.Value) != hex.EncodedLen(h.Size()):
		return fail(InvalidRequest, "a checksum by %s has %d hexadecimal digits", c.Algorithm, hex.EncodedLen(h.Size()))
	}
	return nil
}

// of returns the checksum that content has by c's algorithm.
func (c Checksum) of(content io.Reader) (Checksum, error) {
	h := c.newHash()
	if h == nil {
		return c, fail(FileCorrupted, "the checksum's algorithm %q is unknown", c.Algorithm)
	}
	_, err := io.Copy(h, content)
	return Checksum{c.Algorithm, hex.EncodeToString(h.Sum(nil))}, err
}

func (c Checksum) check(content io.Reader) error {
	if c.Value == "" {
		return nil
	}
	found, err := c.of(content)
	if err == nil && !strings.EqualFold(found.Value, c.Value) {
		return fail(FileCorrupted, "the file does not match its checksum: its %s is %s", c.Algorithm, found.Value)
	}
	return err
}
