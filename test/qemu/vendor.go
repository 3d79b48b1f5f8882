package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"time"

	"aead.dev/minisign"
)

// These agree with configs/presets/qemu.yaml.
const (
	acsAddress   = "10.0.2.100"
	productClass = "QemuBox"
)

// vendor makes signed firmware that trusts one ACS. Its keys are new each time.
type vendor struct {
	board  board
	folder string

	public  minisign.PublicKey
	private minisign.PrivateKey
	caPEM   []byte
}

func newVendor(board board, folder string) (*vendor, error) {
	v := &vendor{board: board, folder: folder}
	var err error
	if v.public, v.private, err = minisign.GenerateKey(rand.Reader); err != nil {
		return nil, err
	}
	return v, v.issueCertificate()
}

func (v *vendor) path(name string) string { return filepath.Join(v.folder, name) }

// issueCertificate writes acs.pem and acs.key. A box that trusts its clock in
// the first half of 2026 finds the certificate not yet valid.
func (v *vendor) issueCertificate() error {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return err
	}
	from := time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)
	until := from.AddDate(70, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Operator CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ACS"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.ParseIP(acsAddress)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	serverDER, serverErr := x509.CreateCertificate(rand.Reader, server, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	v.caPEM = encode("CERTIFICATE", caDER)
	return errors.Join(caErr, serverErr, keyErr,
		os.WriteFile(v.path("acs.pem"), encode("CERTIFICATE", serverDER), 0o600),
		os.WriteFile(v.path("acs.key"), encode("PRIVATE KEY", keyDER), 0o600))
}

// release makes VERSION.img and its signature, and returns the image's path.
// files add to those of the root file system, or replace them.
func (v *vendor) release(version string, files map[string]string) (string, error) {
	return v.build(version, files, "firmware.sh", v.board.built("debian/bin/busybox"))
}

// build is release with a script of scripts/qemu, and that script's first arguments.
func (v *vendor) build(version string, files map[string]string, script string, args ...string) (string, error) {
	tarballs, _ := filepath.Glob(v.board.built("dist/*/*.tar.gz"))
	if len(tarballs) != 1 {
		return "", fmt.Errorf("expected one overlay tarball; run make qemu-board-%s", v.board.name)
	}
	all := map[string]string{
		"etc/firmware-version":      version + "\n",
		"etc/stbagent/ca.pem":       string(v.caPEM),
		"etc/stbagent/firmware.pub": v.public.String() + "\n",
	}
	maps.Copy(all, files)
	extra, image := v.path(version), v.path(version+".img")
	for name, content := range all {
		path := filepath.Join(extra, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			return "", err
		}
	}
	if err := runTool(filepath.Join(v.board.source, "scripts/qemu", script), append(args, tarballs[0], extra, image)...); err != nil {
		return "", err
	}
	return image, v.sign(image)
}

// releaseBroken makes an image whose init exits at once, which panics the kernel.
func (v *vendor) releaseBroken(version string) (string, error) {
	return v.release(version, map[string]string{"sbin/init": brokenInit})
}

const brokenInit = "#!/bin/sh\necho 'this image is broken'\nexit 1\n"

func (v *vendor) sign(image string) error {
	content, err := os.ReadFile(image)
	if err != nil {
		return err
	}
	hashed := minisign.NewReader(bytes.NewReader(content))
	_, _ = io.Copy(io.Discard, hashed) // Memory cannot fail to be read.
	return os.WriteFile(image+".minisig", hashed.SignWithComments(v.private, "product_class="+productClass, "firmware"), 0o644)
}
