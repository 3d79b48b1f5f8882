package transfer

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"aead.dev/minisign"
)

const (
	// classField names a product in the signature of firmware, and otherClassField in that of
	// any other file. Releases that know no fileTypeField install whatever has classField.
	classField           = "product_class="
	otherClassField      = "for_product_class="
	fileTypeField        = "file_type="
	securityVersionField = "security_version"
)

var (
	// errNoSignature is text that is not a minisign signature at all.
	errNoSignature = errors.New("invalid signature")
	errMismatch    = errors.New("the signature is of another file")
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
	key     minisign.PublicKey
	text    []byte
	comment string
	// id changes when the image does.
	id string
}

// parseSignature refuses what can be refused before the image is fetched. Its
// comment is proved genuine only by verify.
func parseSignature(text []byte, key minisign.PublicKey) (*signature, error) {
	var parsed minisign.Signature
	switch err := parsed.UnmarshalText(text); {
	case err != nil:
		return nil, errNoSignature
	case parsed.KeyID != key.ID():
		return nil, errors.New("it was made with another key than firmware.public_key")
	case parsed.Algorithm != minisign.HashEdDSA:
		return nil, errors.New("it has minisign's legacy format, which needs the whole image in memory; sign with -H")
	}
	return &signature{key: key, text: text, comment: parsed.TrustedComment, id: hex.EncodeToString(parsed.Signature[:12])}, nil
}

// values lists what follows prefix in each field of the comment that has it.
func (s *signature) values(prefix string) (values []string) {
	for field := range strings.SplitSeq(s.comment, ",") {
		if value, found := strings.CutPrefix(strings.TrimSpace(field), prefix); found {
			values = append(values, value)
		}
	}
	return values
}

// checkPurpose refuses a signature that was made for another file type or product.
func (s *signature) checkPurpose(fileType, productClass string) error {
	types := s.values(fileTypeField)
	if len(types) > 0 && !slices.Equal(types, []string{fileType}) {
		return fmt.Errorf("it is for the file type %q", strings.Join(types, ", "))
	}
	if fileType == FirmwareImage {
		if !slices.Contains(s.values(classField), productClass) {
			return errors.New("its trusted comment lacks the field " + classField + productClass)
		}
		return nil
	}
	wanted := fileTypeField + fileType + ", " + otherClassField + productClass
	switch {
	case len(s.values(classField)) > 0:
		return fmt.Errorf("%s is for firmware alone; sign with the trusted comment %q", classField, wanted)
	case len(types) == 0, !slices.Contains(s.values(otherClassField), productClass):
		return fmt.Errorf("its trusted comment must have %q", wanted)
	}
	return nil
}

// checkSecurityVersion refuses a signature whose security version is below lowest.
func (s *signature) checkSecurityVersion(lowest uint32) error {
	var version uint64
	var found bool
	for field := range strings.SplitSeq(s.comment, ",") {
		name, value, _ := strings.Cut(field, "=")
		if strings.TrimSpace(name) != securityVersionField {
			continue
		}
		number, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
		if err != nil || found {
			return errors.New("its security_version must be given once, as a whole number from 0 to 4294967295")
		}
		version = number
		found = true
	}
	if version < uint64(lowest) {
		return fmt.Errorf("its security_version is %d, and firmware.security_version is %d", version, lowest)
	}
	return nil
}

// verify checks a file that holds the image alone.
func (s *signature) verify(image io.Reader) error {
	hashed := minisign.NewReader(image)
	if _, err := io.Copy(io.Discard, hashed); err != nil {
		return err
	}
	if !hashed.Verify(s.key, s.text) {
		return errMismatch
	}
	return nil
}

// signedLength returns the one of lengths, which ascend, at which the signed
// image ends within file. It reads the file once.
func (s *signature) signedLength(file io.Reader, lengths []int64) (int64, error) {
	hashed := minisign.NewReader(file)
	var read int64
	for _, length := range lengths {
		if _, err := io.CopyN(io.Discard, hashed, length-read); err != nil {
			return 0, err
		}
		read = length
		if hashed.Verify(s.key, s.text) {
			return length, nil
		}
	}
	return 0, errMismatch
}
