package reference

import "testing"

// USPSchema returns the path of one of USP's .proto files, which lie beside the data models.
func USPSchema(t testing.TB, name string) string {
	t.Helper()
	return forumFile(t, "https://github.com/BroadbandForum/usp/blob/v1.4.1/specification/", name)
}

// USPModelFile returns the path of one of the Broadband Forum's data models for USP.
func USPModelFile(t testing.TB, name string) string {
	t.Helper()
	return forumFile(t, "https://usp-data-models.broadband-forum.org/", name)
}
