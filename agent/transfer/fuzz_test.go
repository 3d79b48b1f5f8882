package transfer

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"aead.dev/minisign"
)

func FuzzContentRange(f *testing.F) {
	for _, seed := range []string{"bytes 5-9/10", "bytes */10", "bytes 5-9/*", "bytes -5-9/10", "bytes 9-9/9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if first, size, ok := parseContentRange(header); ok && (first < 0 || first >= size) {
			t.Errorf("%q gave %d of %d", header, first, size)
		}
	})
}

// FuzzSignature holds a signature for another product, which no edit may make fit.
func FuzzSignature(f *testing.F) {
	const image = "image"
	public, private, _ := minisign.GenerateKey(rand.NewChaCha8([32]byte{}))
	reader := minisign.NewReader(strings.NewReader(image))
	_, _ = io.Copy(io.Discard, reader)
	genuine := reader.SignWithComments(private, "product_class=Boy", "product_class=Box")
	f.Add(genuine)
	f.Add(bytes.ReplaceAll(genuine, []byte("Boy"), []byte("Box")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := parseSignature(text, public); err == nil && s.checkPurpose(FirmwareImage, "Box") == nil && s.verify(strings.NewReader(image)) == nil {
			t.Errorf("accepted %q", text)
		}
	})
}
