// Package trust is the TLS policy of every client here: which servers it accepts,
// and which certificate it shows them.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// Options say whom the box trusts, and who it is.
type Options struct {
	// CA holds PEM certificates that replace the system's roots, unless it is empty.
	CA []byte

	// Certificate and Key are the box's own, in PEM; both or neither.
	Certificate, Key []byte

	// Legacy also accepts what old servers have: RSA key exchange, renegotiation,
	// and a certificate that names its host only in the common name (TR-069 3.3).
	Legacy bool

	// Clock says which dates of a certificate can be judged. If it is nil, the
	// host's clock is taken to be right.
	Clock platform.Clock
}

// Trust makes TLS configurations. It is safe for concurrent use.
type Trust struct {
	roots    []*x509.Certificate // empty for the system's
	identity tls.Certificate
	legacy   bool
	clock    platform.Clock
	// lastVerified is the last chain that Config's verification has accepted.
	lastVerified atomic.Pointer[verifiedChain]
}

// New checks and keeps the options.
func New(options Options) (*Trust, error) {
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
	// A bundle may hold a certificate that Go cannot read, which must not cost the others.
	problem := errors.New("no PEM certificate found")
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			problem = err
			continue
		}
		t.roots = append(t.roots, root)
	}
	if len(t.roots) == 0 {
		return problem
	}
	return nil
}

// Config is for connections to host, a name or an IP address without brackets.
// The chain and the name are always verified, and the dates as far as the clock
// allows at the time of the handshake (TR-069 3.3).
func (t *Trust) Config(host string) *tls.Config {
	return t.config(host, t.verifyUnlessKnown)
}

// verifyUnlessKnown checks only the dates of the chain that it accepted last. Its
// signatures and the roots cannot have changed, and checking them is slow on a 32-bit CPU.
func (t *Trust) verifyUnlessKnown(chain []*x509.Certificate, dates dateCheck) error {
	if known := t.lastVerified.Load(); known != nil && known.accepts(chain, dates) {
		return nil
	}
	verify := t.verifyWithOwnRoots
	if len(t.roots) == 0 {
		verify = verifyWithSystemRoots
	}
	path, err := verify(chain, dates)
	if err != nil {
		return err
	}
	t.lastVerified.Store(newVerifiedChain(chain, path))
	return nil
}

// SignedDownloadConfig is Config for a download whose signature the caller
// checks, and so also trusts the system's roots. They are loaded only when the
// server's chain does not lead to the CA. Such a server is not shown the client
// certificate, which names the box and is meant for the operator.
func (t *Trust) SignedDownloadConfig(host string) *tls.Config {
	if len(t.roots) == 0 {
		return t.Config(host)
	}
	var publicServer atomic.Bool
	config := t.config(host, func(chain []*x509.Certificate, dates dateCheck) error {
		_, ownErr := t.verifyWithOwnRoots(chain, dates)
		if ownErr == nil {
			return nil
		}
		publicServer.Store(true)
		if _, err := verifyWithSystemRoots(chain, dates); err != nil {
			return fmt.Errorf("%w; with the system's roots: %w", ownErr, err)
		}
		return nil
	})
	// crypto/tls verifies the server before it calls this.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if publicServer.Load() {
			return &tls.Certificate{}, nil
		}
		return &t.identity, nil
	}
	return config
}

// ExplainRenegotiation names the cure if err is crypto/tls's refusal to
// renegotiate, which has no type of its own. It returns any other error as it is.
func ExplainRenegotiation(err error) error {
	if strings.HasSuffix(err.Error(), "local error: tls: no renegotiation") {
		return fmt.Errorf("%w: the server asks to renegotiate, which needs acs.legacy_tls", err)
	}
	return err
}

// chainVerifier checks that a server's certificates, the leaf first, lead to a root.
type chainVerifier func(chain []*x509.Certificate, dates dateCheck) error

func (t *Trust) config(host string, verifyChain chainVerifier) *tls.Config {
	host, _, _ = strings.Cut(host, "%") // an IPv6 zone
	config := &tls.Config{
		ServerName: host,
		MinVersion: tls.VersionTLS12,
		// crypto/tls cannot leave out dates alone, so VerifyConnection does all of the checking.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := t.verify(host, state.PeerCertificates, verifyChain); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
		// Sent even if the server's list of issuers lacks ours; an empty one means none.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &t.identity, nil },
	}
	if t.legacy {
		// IIS and Apache ask for a client certificate this way. crypto/tls refuses
		// a server that changes its own certificate meanwhile.
		config.Renegotiation = tls.RenegotiateFreelyAsClient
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
func (t *Trust) verify(host string, presented []*x509.Certificate, verifyChain chainVerifier) error {
	leaf := *presented[0]
	if t.legacy && len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	if err := leaf.VerifyHostname(host); err != nil {
		return err
	}
	chain := append([]*x509.Certificate{&leaf}, presented[1:]...)
	return verifyChain(chain, dateCheckFor(t.clock))
}

func (t *Trust) verifyWithOwnRoots(chain []*x509.Certificate, dates dateCheck) (path []*x509.Certificate, err error) {
	return verifyAt(dates.now, chain, dates.pool(t.roots), dates)
}

// verifyWithSystemRoots cannot ignore the dates of the roots, since Go does not
// list them. Instead it tries other times that the clock does not rule out.
func verifyWithSystemRoots(chain []*x509.Certificate, dates dateCheck) (path []*x509.Certificate, err error) {
	// Unlike Verify with no roots, this reads the files again after a failure.
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, x509.SystemRootsError{Err: err}
	}
	path, err = verifyAt(dates.now, chain, roots, dates)
	if err == nil {
		return path, nil
	}
	for _, moment := range dates.otherPossibleTimes(chain) {
		if path, err := verifyAt(moment, chain, roots, dates); err == nil {
			return path, nil
		}
	}
	return nil, err
}

// verifyAt returns the certificates from the leaf to a root.
func verifyAt(moment time.Time, chain []*x509.Certificate, roots *x509.CertPool, dates dateCheck) (path []*x509.Certificate, err error) {
	options := x509.VerifyOptions{Roots: roots, Intermediates: dates.pool(chain[1:]), CurrentTime: moment}
	paths, err := dates.apply(chain[0]).Verify(options)
	if err != nil {
		return nil, err
	}
	return paths[0], nil
}
