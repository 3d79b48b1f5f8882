package transfer

import (
	"maps"
	"slices"
)

// rules say how the files of one type are fetched.
type rules struct {
	signing Signing
	// readsSignature is false if signatures are ignored, or there is no key to check one with.
	readsSignature bool
	maxSize        int64
	// noun and maxSizeName are what messages call the file and maxSize.
	noun, maxSizeName string
}

// rulesFor returns an Error for a file type that this box cannot take.
func (s *Service) rulesFor(fileType, requester string) (rules, error) {
	r := rules{maxSize: s.config.MaxSize, maxSizeName: "firmware.max_size", noun: job{FileType: fileType}.noun()}
	subject := "firmware"
	handlers := maps.Clone(s.handlers)
	maps.DeleteFunc(handlers, func(_ string, h Handler) bool { return h.Requester != "" && h.Requester != requester })
	switch handler, handled := handlers[fileType]; {
	case handled:
		subject = "the file"
		r.signing = handler.Signing
		if handler.MaxSize > 0 {
			r.maxSize = handler.MaxSize
			r.maxSizeName = "the limit for its type"
		}
	case fileType != FirmwareImage:
		supported := append([]string{FirmwareImage}, slices.Sorted(maps.Keys(handlers))...)
		return r, fail(InvalidRequest, "FileType %q is not supported, only %q", fileType, supported)
	case len(s.deps.Hooks.InstallFirmware) == 0:
		return r, fail(NotConfigured, "this box cannot install firmware: hooks.install_firmware is not set")
	case !s.config.checksSignature():
		r.signing = SignatureIgnored
	}
	if r.signing == SignatureRequired && s.config.PublicKey == "" {
		return r, fail(NotConfigured, "this box cannot verify %s: firmware.public_key is not set", subject)
	}
	r.readsSignature = r.signing != SignatureIgnored && s.config.PublicKey != ""
	return r, nil
}

func (r rules) mismatch() Error {
	return fail(SignatureRefused, "the %s does not match its signature", r.noun)
}
