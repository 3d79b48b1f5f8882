package transfer

import (
	"net/http"
	"strconv"
	"strings"
)

const unknownSize = -1

// fileVersion tells one version of a remote file from another.
type fileVersion struct {
	// Size is unknownSize if the server does not say.
	Size int64  `json:"size"`
	ETag string `json:"etag,omitempty"`
	// Modified is the Last-Modified header.
	Modified  string `json:"modified,omitempty"`
	Signature string `json:"signature,omitempty"`
}

func (v fileVersion) recognisable() bool {
	return v.ETag != "" || v.Modified != "" || v.Signature != ""
}

// matches ignores the date if there is an ETag, since mirrors differ in their dates.
func (v fileVersion) matches(other fileVersion) bool {
	return (v.Size == other.Size || v.Size == unknownSize) && v.ETag == other.ETag && (v.ETag != "" || v.Modified == other.Modified)
}

// ifRange is the date unless the ETag is strong and well formed (RFC 9110
// 13.1.5). GenieACS sends one without quotes.
func (v fileVersion) ifRange() string {
	if strings.HasPrefix(v.ETag, `"`) {
		return v.ETag
	}
	return v.Modified
}

// validator drops a header that is too long to keep in the state.
func validator(response *http.Response, name string) string {
	if value := response.Header.Get(name); len(value) <= 256 {
		return value
	}
	return ""
}

// parseContentRange reads "bytes first-last/size" (RFC 9110 14.4).
func parseContentRange(header string) (first, size int64, ok bool) {
	span, hasUnit := strings.CutPrefix(header, "bytes ")
	firstText, rest, _ := strings.Cut(span, "-")
	_, sizeText, _ := strings.Cut(rest, "/")
	first, firstErr := strconv.ParseInt(firstText, 10, 64)
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	return first, size, hasUnit && firstErr == nil && sizeErr == nil && first < size
}
