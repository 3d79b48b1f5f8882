// Package xmpptest gives tests an XMPP server: Prosody, or a scripted one that can misbehave.
package xmpptest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"
)

// Certificate is a server's, and its own root. Both fields are PEM.
type Certificate struct {
	Public, Key []byte
}

// NewCertificate is valid for one name, on real and on virtual time.
func NewCertificate(t testing.TB, name string) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Date(1999, time.January, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Now().AddDate(100, 0, 0),
	}
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return Certificate{
		Public: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}),
		Key:    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}
}

// Trust returns a client's settings that trust only this certificate.
func (c Certificate) Trust(host string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.Public)
	return &tls.Config{RootCAs: roots, ServerName: host}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
