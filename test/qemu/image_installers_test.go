//go:build qemu

package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// boxHardware agrees with scripts/qemu/systemd-root.
const boxHardware = "1"

// installer is what differs between RAUC and SWUpdate.
type installer struct {
	name string
	// hookArguments follow the hook's action.
	hookArguments string
	// pack makes the installer's own kind of file from a folder that holds root.img.
	pack func(b *imageBench, folder, version, hardware, output string)
	// junkReason and hardwareReason are the installer's own words, and rollbackReason is the hook's.
	junkReason, hardwareReason, rollbackReason string
	// rollbackMark is the line of U-Boot's environment that shows a rollback to slot B.
	rollbackMark string
}

func installers() []installer {
	return []installer{
		{"rauc", ", /data/stbagent-slot", packRAUC, "Invalid bundle format", "Compatible mismatch", "back in slot B", "BOOT_ORDER=B"},
		{"swupdate", "", packSWUpdate, "CPIO", "SW not compatible with hardware", "fell back", "ustate=3"},
	}
}

func packRAUC(b *imageBench, folder, version, hardware, output string) {
	manifest := fmt.Sprintf("[update]\ncompatible=%s %s\nversion=%s\n[bundle]\nformat=verity\n[image.rootfs]\nfilename=root.img\n",
		productClass, hardware, version)
	must(b.t, os.WriteFile(filepath.Join(folder, "manifest.raucm"), []byte(manifest), 0o600))
	must(b.t, runTool("rauc", "bundle", "--cert", b.vendor.path("installer.pem"), "--key", b.vendor.path("installer.key"),
		"--mksquashfs-args=-noD", folder, output))
}

func packSWUpdate(b *imageBench, folder, version, hardware, output string) {
	digest := sha256.Sum256(b.read(filepath.Join(folder, "root.img")))
	description := strings.NewReplacer("@VERSION@", version, "@HARDWARE@", hardware, "@SHA256@", fmt.Sprintf("%x", digest)).
		Replace(string(b.read(b.source("scripts/swupdate/sw-description"))))
	must(b.t, os.WriteFile(filepath.Join(folder, "sw-description"), []byte(description), 0o600))
	must(b.t, runTool("sh", "-ec", `cd "$1"
		openssl cms -sign -in sw-description -out sw-description.sig -signer "$2" -inkey "$3" -outform DER -nosmimecap -binary
		printf '%s\n' sw-description sw-description.sig root.img | cpio -o -H crc >"$4"`,
		"sh", folder, b.vendor.path("installer.pem"), b.vendor.path("installer.key"), output))
}

// issueInstallerKey writes installer.pem and installer.key, with which both installers
// check an image. The certificate is valid whatever the box's unset clock says.
func (b *imageBench) issueInstallerKey() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(b.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Firmware"}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageEmailProtection},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(b.t, err)
	for name, block := range map[string]*pem.Block{
		"installer.pem": {Type: "CERTIFICATE", Bytes: certificate},
		"installer.key": {Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)},
	} {
		must(b.t, os.WriteFile(b.vendor.path(name), pem.EncodeToMemory(block), 0o600))
	}
}
