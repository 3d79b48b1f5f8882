package trust

import (
	"crypto/sha256"
	"crypto/x509"
	"slices"
)

// verifiedChain is what must be kept of a server's certificates to accept the same ones again.
type verifiedChain struct {
	presented [][sha256.Size]byte
	// validity has the dates of each certificate from the leaf to the root.
	validity []validity
}

// newVerifiedChain returns nil if the dates cannot be had.
func newVerifiedChain(presented, path []*x509.Certificate) *verifiedChain {
	known := &verifiedChain{presented: fingerprints(presented)}
	for _, undated := range path {
		// dateCheck.apply has replaced the dates, but not in the raw bytes.
		certificate, err := x509.ParseCertificate(undated.Raw)
		if err != nil {
			return nil
		}
		known.validity = append(known.validity, validityOf(certificate))
	}
	return known
}

func (v *verifiedChain) accepts(presented []*x509.Certificate, dates dateCheck) bool {
	return slices.Equal(v.presented, fingerprints(presented)) && !slices.ContainsFunc(v.validity, dates.refuses)
}

func fingerprints(certificates []*x509.Certificate) [][sha256.Size]byte {
	sums := make([][sha256.Size]byte, len(certificates))
	for i, certificate := range certificates {
		sums[i] = sha256.Sum256(certificate.Raw)
	}
	return sums
}
