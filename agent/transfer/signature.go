package transfer

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"aead.dev/minisign"

	"github.com/stbagent/stbagent/agent/outbound"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// maxSignature is above the longest that minisign writes, with 9 kB of comments.
	maxSignature = 16 << 10
	classField   = "product_class="
)

func loadKey(setting string) (key minisign.PublicKey, err error) {
	if filepath.IsAbs(setting) {
		return minisign.PublicKeyFromFile(setting)
	}
	err = key.UnmarshalText([]byte(strings.TrimSpace(setting)))
	return key, err
}

// signature is an image's minisign signature and the key to check it with.
type signature struct {
	key  minisign.PublicKey
	text []byte
	// id changes when the image does.
	id string
}

// parseSignature refuses what can be refused before the image is fetched. Its
// comment is proved genuine only by verify.
func parseSignature(text []byte, key minisign.PublicKey, productClass string) (*signature, error) {
	var parsed minisign.Signature
	switch err := parsed.UnmarshalText(text); {
	case err != nil:
		return nil, err
	case parsed.KeyID != key.ID():
		return nil, errors.New("it was made with another key than firmware.public_key")
	case parsed.Algorithm != minisign.HashEdDSA:
		return nil, errors.New("it has minisign's legacy format, which needs the whole image in memory; sign with -H")
	}
	for field := range strings.SplitSeq(parsed.TrustedComment, ",") {
		if strings.TrimSpace(field) == classField+productClass {
			return &signature{key: key, text: text, id: hex.EncodeToString(parsed.Signature[:12])}, nil
		}
	}
	return nil, errors.New("its trusted comment lacks the field " + classField + productClass)
}

func (s *signature) verify(image io.Reader) error {
	hashed := minisign.NewReader(image)
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if !hashed.Verify(s.key, s.text) {
		return fail(soap.FileAuthenticationFailure, "the image does not match its signature")
	}
	return nil
}

func (m *Manager) fetchSignature(ctx context.Context, image remote) (*signature, error) {
	key, err := loadKey(m.config.PublicKey)
	if err != nil {
		return nil, fail(soap.FileAuthenticationFailure, "firmware.public_key: %v", err)
	}
	address, err := outbound.ParseURL(image.URL)
	if err != nil {
		return nil, err
	}
	address.RawPath = address.EscapedPath() + url.PathEscape(m.config.SignatureSuffix)
	address.Path += m.config.SignatureSuffix
	beside := image
	beside.URL = address.String()

	response, err := m.get(ctx, beside, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		refused := refusal(response, soap.FileAuthenticationFailure, "the signature ("+m.config.SignatureSuffix+")")
		if refused.Code == soap.FileAuthenticationFailure {
			_ = response.Body.Close()
			if own := m.imageFault(ctx, image); own.Code != 0 && !own.passing {
				return nil, own
			}
		}
		return nil, refused
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxSignature))
	if err != nil {
		return nil, brokenOff(err)
	}
	found, err := parseSignature(text, key, m.deps.ProductClass)
	if err != nil {
		return nil, fail(soap.FileAuthenticationFailure, "the signature is refused: %v", err)
	}
	return found, nil
}

// imageFault tells a wrong URL from a missing signature. It asks with GET, since
// not every server or signed URL allows HEAD, and reads no body.
func (m *Manager) imageFault(ctx context.Context, image remote) failure {
	response, err := m.get(ctx, image, nil)
	if err != nil {
		return asFailure(err, soap.FileServerUnreachable)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusal(response, soap.FileNotAccessible, "the image")
	}
	return failure{}
}
