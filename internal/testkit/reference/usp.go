package reference

import "testing"

// USPSchema returns the path of one of USP's .proto files, which lie beside the data models.
func USPSchema(t testing.TB, name string) string {
	t.Helper()
	return forumFile(t, "https://usp.technology/specification/", name)
}
