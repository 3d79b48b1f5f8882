package connectionrequest

import (
	"cmp"
	"crypto/rand"
	"math"
	"net/netip"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient/connreq"
	"github.com/stbagent/stbagent/internal/digest"
)

const objectPath = datamodel.RootPath + "ManagementServer."

const paramUDPAddress = "UDPConnectionRequestAddress"

// The writable parameters.
const (
	paramUsername     = "ConnectionRequestUsername"
	paramPassword     = "ConnectionRequestPassword"
	paramHTTPEnable   = "HTTPConnectionRequestEnable"
	paramNotifyLimit  = "UDPConnectionRequestAddressNotificationLimit"
	paramSTUNEnable   = "STUNEnable"
	paramSTUNServer   = "STUNServerAddress"
	paramSTUNPort     = "STUNServerPort"
	paramSTUNUsername = "STUNUsername"
	paramSTUNPassword = "STUNPassword"
	paramSTUNMax      = "STUNMaximumKeepAlivePeriod"
	paramSTUNMin      = "STUNMinimumKeepAlivePeriod"
)

// Declare is the datamodel.Part for the connection request and STUN parameters
// of Device.ManagementServer.
func (s *Service) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		text, secret := datamodel.Spec{MaxLength: 256}, datamodel.Spec{MaxLength: 256, Secret: true}
		flag, count := datamodel.Spec{Type: datamodel.Boolean}, datamodel.Spec{Type: datamodel.UnsignedInt}
		setting := func(name string, spec datamodel.Spec) {
			if o.Wants(name) {
				o.Setting(name, spec, s.factory(name), nil)
			}
		}
		if o.Wants("ConnectionRequestURL") {
			o.Value("ConnectionRequestURL", datamodel.Spec{Notify: datamodel.NotifyDefaultActive}, s.URL())
		}
		setting(paramUsername, text)
		setting(paramPassword, secret)
		if s.deps.Root == objects.Device2 {
			setting(paramHTTPEnable, flag)
			o.String("SupportedConnReqMethods", "HTTP,STUN")
		} else {
			setting(paramNotifyLimit, count)
		}
		if o.Wants(paramUDPAddress) || o.Wants("NATDetected") {
			address, translated := s.UDPAddress()
			o.String(paramUDPAddress, address)
			o.Bool("NATDetected", translated)
		}
		setting(paramSTUNEnable, flag)
		setting(paramSTUNServer, text)
		setting(paramSTUNPort, datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Max: math.MaxUint16}})
		setting(paramSTUNUsername, text)
		setting(paramSTUNPassword, secret)
		setting(paramSTUNMax, datamodel.Spec{Type: datamodel.Int, Range: &datamodel.Range{Min: -1, Max: math.MaxInt32}})
		setting(paramSTUNMin, count)
	})
}

func (s *Service) factory(name string) string {
	request, stun := &s.config.ConnectionRequest, &s.config.STUN
	switch name {
	case paramUsername:
		return cmp.Or(request.Username, s.snapshot().defaultUsername)
	case paramPassword:
		return request.Password
	case paramHTTPEnable:
		return "true"
	case paramSTUNEnable:
		return strconv.FormatBool(stun.Enable)
	case paramSTUNServer:
		return stun.Server
	case paramSTUNPort:
		return strconv.Itoa(int(stun.Port))
	case paramSTUNUsername:
		return stun.Username
	case paramSTUNPassword:
		return stun.Password
	case paramSTUNMax:
		return strconv.Itoa(int(stun.KeepAliveMax / time.Second))
	case paramSTUNMin:
		return strconv.Itoa(int(stun.KeepAliveMin / time.Second))
	}
	return "0"
}

func (s *Service) text(name string) string {
	if value, ok := s.deps.Model.Stored(objectPath + name); ok {
		return value
	}
	return s.factory(name)
}

func (s *Service) flag(name string) bool { return s.text(name) == "true" }

func (s *Service) number(name string) int64 {
	n, _ := strconv.ParseInt(s.text(name), 10, 64) // The model has checked it.
	return n
}

func (s *Service) seconds(name string) time.Duration {
	return time.Duration(s.number(name)) * time.Second
}

func (s *Service) credentials() digest.Credentials {
	return digest.Credentials{Username: s.text(paramUsername), Password: s.text(paramPassword)}
}

type savedData struct {
	Path string `json:"path,omitempty"`
	// UDPRequest may be stale, which refuses no request that it should take.
	UDPRequest connreq.History `json:"udp_request,omitzero"`
}

// path is drawn once for each box, and again after a factory reset. It has one
// segment because Oktopus gets the Digest uri of any other wrong.
func (s *Service) path() string {
	if s.saved.Get().Path == "" {
		if err := s.saved.Record(func(saved *savedData) { saved.Path = cmp.Or(saved.Path, "/"+rand.Text()) }); err != nil {
			s.deps.Log.Warn("the connection request path is not saved yet", "error", err)
		}
	}
	return s.saved.Get().Path
}

// URL is ConnectionRequestURL. It is empty only if the box's address is unknown
// or the ACS has disabled HTTP connection requests.
func (s *Service) URL() string {
	now := s.snapshot()
	if !now.address.IsValid() || !s.flag(paramHTTPEnable) {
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
	case now.mapped.IsValid() && s.flag(paramSTUNEnable):
		return now.mapped.String(), now.mapped != local
	case local.IsValid() && local.Port() != 0:
		return local.String(), false
	}
	return "", false
}
