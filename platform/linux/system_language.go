package linux

import "strings"

// Language implements platform.System, from Enigma2's settings or the system's locale.
func (s *System) Language() string {
	for _, source := range [...]struct{ file, prefix string }{
		{"/etc/enigma2/settings", "config.osd.language="},
		{"/etc/locale.conf", "LANG="},
		{"/etc/default/locale", "LANG="},
	} {
		for words := range s.records(source.file) {
			if locale, ok := strings.CutPrefix(words[0], source.prefix); ok {
				return languageOf(locale)
			}
		}
	}
	return ""
}

// languageOf turns a locale such as "de_DE.UTF-8@euro" into "de-DE".
func languageOf(locale string) string {
	locale, _, _ = strings.Cut(strings.Trim(locale, `"'`), "@")
	locale, _, _ = strings.Cut(locale, ".")
	if locale == "C" || locale == "POSIX" {
		return ""
	}
	return strings.ReplaceAll(locale, "_", "-")
}
