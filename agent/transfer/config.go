package transfer

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// The values of firmware.verify.
const (
	VerifySignature = "signature"
	VerifyInstaller = "installer"
)

// Config holds the firmware and upload sections of the configuration file.
type Config struct {
	Firmware FirmwareConfig `key:"firmware"`
	Upload   UploadConfig   `key:"upload"`
}

// FirmwareConfig says which images are taken, and how long each step may last.
type FirmwareConfig struct {
	Verify string `key:"verify" oneof:"signature,installer"`
	// PublicKey is a minisign key, or the absolute path of a file that holds one.
	PublicKey       string `key:"public_key"`
	SignatureSuffix string `key:"signature_suffix"`
	// MaxSize counts bytes.
	MaxSize int64 `key:"max_size" min:"1"`
	// ResumeTimeout is how long a broken download may go without a new byte.
	ResumeTimeout time.Duration `key:"resume_timeout" max:"24h"`
	// InstallTimeout is how long an installer may hold back its report and a reboot.
	InstallTimeout time.Duration `key:"install_timeout" min:"1s" max:"24h"`
	RebootTimeout  time.Duration `key:"reboot_timeout" min:"1s" max:"24h"`
	ConfirmTimeout time.Duration `key:"confirm_timeout" min:"1s" max:"1h"`
	// SecurityVersion is the running image's. An image with a lower one is refused.
	SecurityVersion uint32 `key:"security_version"`
}

// UploadConfig lists the files that an ACS may ask for, by absolute path.
type UploadConfig struct {
	LogFiles    []string `key:"log_files"`
	ConfigFiles []string `key:"config_files"`
}

// DefaultConfig demands a signature and has no key, so it installs nothing.
func DefaultConfig() Config {
	return Config{Firmware: FirmwareConfig{
		Verify:          VerifySignature,
		SignatureSuffix: ".minisig",
		MaxSize:         4 << 30,
		ResumeTimeout:   15 * time.Minute,
		InstallTimeout:  time.Hour,
		RebootTimeout:   5 * time.Minute,
		ConfirmTimeout:  2 * time.Minute,
	}}
}

func (c FirmwareConfig) checksSignature() bool { return c.Verify != VerifyInstaller }

// Validate checks what no single field can show.
func (c FirmwareConfig) Validate() error {
	if c.SignatureSuffix == "" {
		return errors.New("signature_suffix must not be empty")
	}
	if c.SecurityVersion != 0 && c.Verify == VerifyInstaller {
		return errors.New("security_version is read from an image's signature, so it cannot be enforced while verify is installer")
	}
	if c.PublicKey == "" {
		return nil
	}
	if c.Verify == VerifyInstaller {
		return errors.New("public_key would not be used, because verify is installer; remove one of the two")
	}
	if _, err := loadKey(c.PublicKey); err != nil {
		return fmt.Errorf("public_key: %w", err)
	}
	return nil
}

// Validate checks that every path is absolute.
func (c UploadConfig) Validate() error {
	return errors.Join(allAbsolute("log_files", c.LogFiles), allAbsolute("config_files", c.ConfigFiles))
}

func allAbsolute(key string, paths []string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("%s: %q is not an absolute path", key, path)
		}
	}
	return nil
}
