// Package management binds the agent's own identity and settings to
// Device.DeviceInfo and Device.ManagementServer.
package management

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/httpurl"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

const (
	maxName       = 64
	maxCredential = 256
	maxURL        = 2048
)

// Config holds the factory values. What the ACS has set wins over them.
type Config struct {
	ACS ACS `key:"acs"`
	// Device has no key because its section also holds keys of the platform's.
	Device    Device
	Jitter    jitter.Policy `key:"jitter"`
	Retry     jitter.Retry  `key:"retry"`
	Periodic  Periodic      `key:"periodic"`
	Heartbeat Heartbeat     `key:"heartbeat"`
	Standby   Standby       `key:"standby"`
	DataModel DataModel     `key:"data_model"`
}

// DefaultConfig lacks only the ACS's URL and the device's names.
func DefaultConfig() Config {
	return Config{
		ACS:       ACS{Timeout: cwmpclient.DefaultTimeout, Version: soap.V14, FallbackAfter: 24 * time.Hour},
		Jitter:    jitter.DefaultPolicy(),
		Retry:     jitter.DefaultRetry(),
		Periodic:  Periodic{Enable: true, Interval: time.Hour},
		Heartbeat: Heartbeat{Interval: 5 * time.Minute},
	}
}

// ACS says how to connect to the server.
type ACS struct {
	URL      string `key:"url"`
	Username string `key:"username"`
	Password string `key:"password" secret:"true"`
	// Proxy is the URL of an HTTP proxy for the ACS and for file servers. It may hold a login.
	Proxy string `key:"proxy"`

	CAFile    string `key:"ca_file"`
	CertFile  string `key:"cert_file"`
	KeyFile   string `key:"key_file"`
	LegacyTLS bool   `key:"legacy_tls"`
	// AllowDowngrade lets a redirect or a new URL lead from https to http.
	AllowDowngrade bool `key:"allow_downgrade"`
	// AllowCleartextBasic answers a Basic challenge over http, which shows the password to the network.
	AllowCleartextBasic bool `key:"allow_cleartext_basic"`

	Version soap.Version  `key:"cwmp_version"`
	Timeout time.Duration `key:"timeout" min:"1s" max:"1h"`

	DHCPDiscovery bool `key:"dhcp_discovery"`
	// FallbackAfter is how long settings that have never completed a session may
	// fail before the last ones that did are tried. Zero is never.
	FallbackAfter time.Duration `key:"fallback_after"`

	// Optional lets URL be empty, on a box that USP controllers manage. A file that names a controller sets it.
	Optional bool
}

// Validate checks what no single field can show.
func (a ACS) Validate() error {
	var problems []error
	if a.URL == "" && !a.DHCPDiscovery && !a.Optional {
		problems = append(problems, errors.New("url is required: expected an http or https URL"))
	} else if err := checkURL(a.URL); a.URL != "" && err != nil {
		problems = append(problems, fmt.Errorf("url: %w", err))
	}
	if _, err := proxy.Parse(a.Proxy); err != nil {
		problems = append(problems, fmt.Errorf("proxy: %w", err))
	}
	if (a.CertFile == "") != (a.KeyFile == "") {
		problems = append(problems, errors.New("cert_file and key_file must be given together"))
	}
	return errors.Join(append(problems, checkText("username", a.Username, maxCredential), checkText("password", a.Password, maxCredential))...)
}

// LoadTrust reads the files that say which servers the box trusts, and who it is.
func (a ACS) LoadTrust(clock platform.Clock) (*trust.Trust, error) {
	files := trust.Files{Section: "acs", CA: a.CAFile, Certificate: a.CertFile, Key: a.KeyFile}
	return trust.Load(files, trust.Options{Legacy: a.LegacyTLS, Clock: clock})
}

func checkURL(text string) error {
	parsed, err := httpurl.Parse(text)
	switch {
	case errors.Is(err, httpurl.ErrUser):
		return errors.New("expected a URL without credentials; they have settings of their own")
	case err != nil, strings.ContainsFunc(text, unicode.IsSpace):
		return errors.New("expected an http or https URL, such as https://acs.example.net/cwmp")
	case len(text) > maxURL:
		return fmt.Errorf("expected at most %d characters", maxURL)
	}
	if port := parsed.Port(); port != "" {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return errors.New("expected a port from 1 to 65535")
		}
	}
	return nil
}

func checkText(key, text string, limit int) error {
	if utf8.RuneCountInString(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s: expected one line of at most %d characters", key, limit)
	}
	return nil
}

// OUI is an organisation's identifier: six upper-case hex digits.
type OUI string

// UnmarshalText also takes lower case and the separators of a MAC address.
func (o *OUI) UnmarshalText(text []byte) error {
	digits := strings.ToUpper(strings.TrimSpace(string(text)))
	digits = strings.ReplaceAll(digits, ":", "")
	digits = strings.ReplaceAll(digits, "-", "")
	if len(digits) != 6 || strings.Trim(digits, "0123456789ABCDEF") != "" {
		return errors.New("expected six hex digits, such as 00AB12")
	}
	*o = OUI(digits)
	return nil
}

// Device names the product.
type Device struct {
	Manufacturer     string `key:"manufacturer" required:"true"`
	OUI              OUI    `key:"oui" required:"true"`
	ProductClass     string `key:"product_class" required:"true"`
	Serial           string `key:"serial"`
	Description      string `key:"description"`
	ProvisioningCode string `key:"provisioning_code"`
}

// Validate holds the names to the lengths of the data model.
func (d Device) Validate() error {
	return errors.Join(
		checkText("manufacturer", d.Manufacturer, maxName),
		checkText("product_class", d.ProductClass, maxName),
		checkText("serial", d.Serial, maxName),
		checkText("description", d.Description, maxCredential),
		checkText("provisioning_code", d.ProvisioningCode, maxName),
	)
}

// Periodic sets the periodic Inform.
type Periodic struct {
	Enable   bool          `key:"enable"`
	Interval time.Duration `key:"interval" min:"1s" max:"4294967295s"`
}

// Validate refuses what PeriodicInformInterval cannot show.
func (p Periodic) Validate() error { return wholeSeconds("interval", p.Interval) }

// Heartbeat sets the heartbeat Inform.
type Heartbeat struct {
	Enable   bool          `key:"enable"`
	Interval time.Duration `key:"interval" min:"30s" max:"4294967295s"`
}

// Validate refuses what ReportingInterval cannot show.
func (h Heartbeat) Validate() error { return wholeSeconds("interval", h.Interval) }

func wholeSeconds(key string, length time.Duration) error {
	if length%time.Second != 0 {
		return fmt.Errorf("%s: expected a whole number of seconds", key)
	}
	return nil
}

// Standby sets when waking is reported.
type Standby struct {
	// ReportAfter is how long a standby must last to raise WAKEUP. Nil is never.
	ReportAfter *time.Duration `key:"report_after" max:"2147483647s"`
}

// DataModel chooses the tree.
type DataModel struct {
	Root objects.Root `key:"root"`
}
