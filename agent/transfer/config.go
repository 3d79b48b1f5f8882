package transfer

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// The values of verify. VerifyInstaller is for firmware, and VerifyNone for other files.
const (
	VerifySignature = "signature"
	VerifyInstaller = "installer"
	VerifyNone      = "none"
)

// Config holds the firmware, downloads, software_modules and upload sections of the configuration file.
type Config struct {
	Firmware  FirmwareConfig   `key:"firmware"`
	Downloads []DownloadConfig `key:"downloads"`
	Modules   ModulesConfig    `key:"software_modules"`
	Upload    UploadConfig     `key:"upload"`
}

// DownloadConfig names the hook that takes the files of one type.
type DownloadConfig struct {
	FileType string           `key:"file_type" required:"true"`
	Command  platform.Command `key:"command" required:"true"`
	// Verify is VerifySignature if it is empty.
	Verify string `key:"verify" oneof:"signature,none"`
	// Timeout is defaultApplyTimeout if it is zero.
	Timeout time.Duration `key:"timeout" max:"24h"`
	// WhileBusy runs the hook without waiting for the viewer.
	WhileBusy bool `key:"while_busy"`
}

// ModulesConfig names the program that lists, installs and uninstalls software modules.
type ModulesConfig struct {
	Command platform.Command `key:"command"`
	Verify  string           `key:"verify" oneof:"signature,none"`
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
	// ViewerWait is how long a busy box puts off the installer and the reboot of a plain Download.
	ViewerWait time.Duration `key:"viewer_wait" max:"168h"`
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
	return Config{Modules: ModulesConfig{Verify: VerifySignature}, Firmware: FirmwareConfig{
		Verify:          VerifySignature,
		SignatureSuffix: ".minisig",
		MaxSize:         4 << 30,
		ResumeTimeout:   15 * time.Minute,
		InstallTimeout:  time.Hour,
		RebootTimeout:   5 * time.Minute,
		ConfirmTimeout:  2 * time.Minute,
		ViewerWait:      4 * time.Hour,
	}}
}

func (c FirmwareConfig) checksSignature() bool { return c.Verify != VerifyInstaller }

func (c DownloadConfig) checksSignature() bool { return c.Verify != VerifyNone }

// ChecksSignature reports whether there is a program, and its files must be signed.
func (c ModulesConfig) ChecksSignature() bool { return len(c.Command) > 0 && c.Verify != VerifyNone }

// UsesKey reports whether firmware, a download or a software module must be signed with firmware.public_key.
func (c Config) UsesKey() bool {
	return c.Firmware.checksSignature() || c.Modules.ChecksSignature() || slices.ContainsFunc(c.Downloads, DownloadConfig.checksSignature)
}

// Validate checks the sections against each other.
func (c Config) Validate() error {
	if c.Firmware.PublicKey != "" && !c.UsesKey() {
		return errors.New("firmware.public_key would not be used, because verify is installer; remove one of the two")
	}
	listed := map[string]bool{}
	for i, download := range c.Downloads {
		if listed[download.FileType] {
			return fmt.Errorf("downloads[%d].file_type: %q is listed twice", i, download.FileType)
		}
		listed[download.FileType] = true
	}
	return nil
}

// Validate checks that an ACS can name the file type, and a signature too.
func (c DownloadConfig) Validate() error {
	const maxFileType = 64 // TR-069 A.3.2.8
	switch {
	case c.FileType == FirmwareImage:
		return errors.New("file_type: firmware goes to hooks.install_firmware")
	case len(c.FileType) > maxFileType, c.FileType != strings.TrimSpace(c.FileType), strings.Contains(c.FileType, ","):
		return fmt.Errorf("file_type: expected at most %d characters, with no comma and no space at either end", maxFileType)
	}
	return nil
}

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
