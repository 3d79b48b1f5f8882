package connectionrequest

import (
	"cmp"
	"crypto/rand"
	"math"
	"net/netip"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient/connreq"
	"github.com/stbagent/stbagent/internal/digest"
)

const objectPath = datamodel.RootPath + "ManagementServer."

const udpAddressPath = objectPath + "UDPConnectionRequestAddress"

// The settings whose defaults do not come from the configuration.
var (
	httpEnable  = datamodel.BoolSetting(objectPath+"HTTPConnectionRequestEnable", true)
	notifyLimit = datamodel.DurationSetting(udpAddressPath+"NotificationLimit", datamodel.Spec{Type: datamodel.UnsignedInt}, time.Second, 0)
)

func textSetting(name, factory string) datamodel.Setting[string] {
	return datamodel.TextSetting(objectPath+name, datamodel.Spec{MaxLength: 256}, factory)
}

func secretSetting(name, factory string) datamodel.Setting[string] {
	return datamodel.TextSetting(objectPath+name, datamodel.Spec{MaxLength: 256, Secret: true}, factory)
}

func (s *Service) username() datamodel.Setting[string] {
	return textSetting("ConnectionRequestUsername", cmp.Or(s.config.ConnectionRequest.Username, s.snapshot().defaultUsername))
}

func (s *Service) password() datamodel.Setting[string] {
	return secretSetting("ConnectionRequestPassword", s.config.ConnectionRequest.Password)
}

type stunSettings struct {
	enable                     datamodel.Setting[bool]
	server, username, password datamodel.Setting[string]
	port                       datamodel.Setting[int64]
	maxPeriod, minPeriod       datamodel.Setting[time.Duration]
}

func (c *STUNConfig) settings() stunSettings {
	return stunSettings{
		enable:    datamodel.BoolSetting(objectPath+"STUNEnable", c.Enable),
		server:    textSetting("STUNServerAddress", c.Server),
		port:      datamodel.NumberSetting(objectPath+"STUNServerPort", datamodel.Between(0, math.MaxUint16), int64(c.Port)),
		username:  textSetting("STUNUsername", c.Username),
		password:  secretSetting("STUNPassword", c.Password),
		maxPeriod: datamodel.DurationSetting(objectPath+"STUNMaximumKeepAlivePeriod", datamodel.Between(-1, math.MaxInt32), time.Second, c.KeepAliveMax),
		minPeriod: datamodel.DurationSetting(objectPath+"STUNMinimumKeepAlivePeriod", datamodel.Spec{Type: datamodel.UnsignedInt}, time.Second, c.KeepAliveMin),
	}
}

// Declare is the datamodel.Part for the connection request and STUN parameters
// of Device.ManagementServer.
func (s *Service) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		datamodel.Group(o, func() (string, error) { return s.URL(), nil }, func(url string) {
			o.Value("ConnectionRequestURL", datamodel.Spec{Notify: datamodel.NotifyDefaultActive}, url)
		})
		o.Settings(nil, s.username(), s.password())
		if s.deps.Root == objects.Device2 {
			o.Settings(nil, httpEnable)
			o.String("SupportedConnReqMethods", s.supportedMethods())
		} else {
			o.Settings(nil, notifyLimit)
		}
		address, translated := s.UDPAddress()
		o.String("UDPConnectionRequestAddress", address)
		o.Bool("NATDetected", translated)
		stun := s.config.STUN.settings()
		o.Settings(nil, stun.enable, stun.server, stun.port, stun.username, stun.password, stun.maxPeriod, stun.minPeriod)
	})
}

func (s *Service) credentials() digest.Credentials {
	return digest.Credentials{Username: s.username().In(s.deps.Model), Password: s.password().In(s.deps.Model)}
}

func (s *Service) stunIsEnabled() bool { return s.config.STUN.settings().enable.In(s.deps.Model) }

type savedData struct {
	Path string `json:"path,omitempty"`
	// UDPRequest may be stale, which refuses no request that it should take.
	UDPRequest connreq.History `json:"udp_request,omitzero"`
}

// path is drawn once for each box, and again after a factory reset. It has one
// segment because Oktopus gets the Digest uri of any other wrong.
func (s *Service) path() string {
	if s.saved.Get().Path == "" {
		// The Inform need not wait for the flash. The path goes with the write that notes
		// the Inform's delivery, and without that write the next start sends a new Inform.
		s.saved.SaveLater(func(saved *savedData) { saved.Path = cmp.Or(saved.Path, "/"+rand.Text()) })
	}
	return s.saved.Get().Path
}

// URL is ConnectionRequestURL. It is empty only if the box's address is unknown
// or the ACS has disabled HTTP connection requests.
func (s *Service) URL() string {
	now := s.snapshot()
	if !now.address.IsValid() || !httpEnable.In(s.deps.Model) {
		return ""
	}
	return "http://" + netip.AddrPortFrom(now.address, now.httpPort).String() + s.path()
}

// UDPAddress is UDPConnectionRequestAddress and NATDetected. The address is
// empty while the port is closed.
func (s *Service) UDPAddress() (address string, translated bool) {
	now := s.snapshot()
	local := netip.AddrPortFrom(now.address, now.udpPort)
	switch {
	case now.mapped.IsValid() && s.stunIsEnabled():
		return now.mapped.String(), now.mapped != local
	case local.IsValid() && local.Port() != 0:
		return local.String(), false
	}
	return "", false
}
