package client

import "strings"

// JID is an XMPP address: local@domain/resource, of which only the domain is required.
type JID string

// Bare leaves out the resource.
func (j JID) Bare() JID {
	bare, _, _ := strings.Cut(string(j), "/")
	return JID(bare)
}

// Domain is the server's part.
func (j JID) Domain() string {
	bare := string(j.Bare())
	return bare[strings.IndexByte(bare, '@')+1:]
}

// Resource is empty in a bare JID.
func (j JID) Resource() string {
	_, resource, _ := strings.Cut(string(j), "/")
	return resource
}

// Covers reports whether other is this address or, if this is bare, one of its
// resources. Only a resource is case-sensitive (RFC 7622 3).
func (j JID) Covers(other JID) bool {
	return strings.EqualFold(string(j.Bare()), string(other.Bare())) && (j.Resource() == "" || j.Resource() == other.Resource())
}
