package tr181

import (
	"errors"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// DeclareUserInterface declares the parameters that Device.UserInterface. has in both roots.
func (s Sources) DeclareUserInterface(o *datamodel.Object) {
	spec := datamodel.Spec{MaxLength: 16, Check: checkLanguage}
	read := func() string {
		if language, published := s.External.Value(o.Path() + "CurrentLanguage"); published {
			return language
		}
		if language, err := spec.Canonical(s.System.Language()); err == nil {
			return language
		}
		return ""
	}
	group(o, read, func(language string) {
		// Only the box's software knows of more languages than the one in use.
		s.External.Param(o, "AvailableLanguages", text(256), language)
		s.External.Writable(o, "CurrentLanguage", spec, language)
	})
}

// checkLanguage allows the characters of an RFC 3066 tag.
func checkLanguage(tag string) error {
	if strings.Trim(strings.ToLower(tag), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return errors.New("expected a language tag such as de or en-GB")
	}
	return nil
}
