package cwmpclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// TrustOptions say whom the box trusts, and who it is.
type TrustOptions struct {
	// CA holds PEM certificates that replace the system's roots, unless it is empty.
	CA []byte

	// Certificate and Key are the box's own, in PEM; both or neither.
	Certificate, Key []byte

	// Legacy also accepts what old servers have: RSA key exchange, and a
	// certificate that names its host only in the common name (TR-069 3.3).
	Legacy bool

	// Clock is required.
	Clock platform.Clock
}

// Trust makes TLS configurations. It is safe for concurrent use.
type Trust struct {
	roots, undatedRoots *x509.CertPool // nil for the system's
	identity            tls.Certificate
	legacy              bool
	clock               platform.Clock
}

// NewTrust checks and keeps the options.
func NewTrust(options TrustOptions) (*Trust, error) {
	t := &Trust{legacy: options.Legacy, clock: options.Clock}
	if len(options.CA) > 0 {
		if err := t.addRoots(options.CA); err != nil {
			return nil, fmt.Errorf("CA certificates: %w", err)
		}
	}
	if len(options.Certificate) > 0 || len(options.Key) > 0 {
		var err error
		if t.identity, err = tls.X509KeyPair(options.Certificate, options.Key); err != nil {
			return nil, fmt.Errorf("client certificate: %w", err)
		}
	}
	return t, nil
}

func (t *Trust) addRoots(text []byte) error {
	t.roots, t.undatedRoots = x509.NewCertPool(), x509.NewCertPool()
	// A bundle may hold a certificate that Go cannot read, which must not cost the others.
	problem, found := errors.New("no PEM certificate found"), false
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			problem = err
			continue
		}
		t.roots.AddCert(root)
		t.undatedRoots.AddCert(undated(root))
		found = true
	}
	if !found {
		return problem
	}
	return nil
}

// Config is for connections to host, a name or an IP address without brackets.
// The chain and the name are always verified, and the dates whenever the clock
// is trusted at the time of the handshake (TR-069 3.3).
func (t *Trust) Config(host string) *tls.Config {
	host, _, _ = strings.Cut(host, "%") // an IPv6 zone
	config := &tls.Config{
		ServerName: host,
		MinVersion: tls.VersionTLS12,
		// crypto/tls cannot leave out dates alone, so VerifyConnection does all of the checking.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := t.verify(host, state.PeerCertificates); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
		// Sent even if the server's list of issuers lacks ours; an empty one means none.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &t.identity, nil },
	}
	if t.legacy {
		for _, suite := range tls.CipherSuites() {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
		config.CipherSuites = append(config.CipherSuites,
			tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
			tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA)
	}
	return config
}

// verify gets at least one certificate: crypto/tls refuses a server with none.
func (t *Trust) verify(host string, presented []*x509.Certificate) error {
	leaf := *presented[0]
	if t.legacy && len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	if err := leaf.VerifyHostname(host); err != nil {
		return err
	}
	chain := append([]*x509.Certificate{&leaf}, presented[1:]...)
	if t.clock.ClockTrusted() {
		return verifyChain(chain, t.roots, t.clock.Now())
	}
	for i, certificate := range chain {
		chain[i] = undated(certificate)
	}
	if t.undatedRoots != nil {
		return verifyChain(chain, t.undatedRoots, leaf.NotBefore)
	}
	// The system's roots cannot be listed, and so keep their dates. A root was
	// valid when it issued one of these certificates.
	const longestChain = 5
	var err error
	for _, certificate := range presented[:min(len(presented), longestChain)] {
		if err = verifyChain(chain, t.roots, certificate.NotBefore); err == nil {
			break
		}
	}
	return err
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool, now time.Time) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// undated returns a copy that is always valid. Signatures cover the raw bytes, so they still hold.
func undated(certificate *x509.Certificate) *x509.Certificate {
	clone := *certificate
	clone.NotBefore, clone.NotAfter = time.Time{}, time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	return &clone
}
