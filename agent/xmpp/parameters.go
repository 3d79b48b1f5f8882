package xmpp

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
)

const (
	objectPath   = datamodel.RootPath + "XMPP."
	serverPath   = datamodel.RootPath + "ManagementServer."
	jabberIDPath = serverPath + "ConnReqJabberID"

	maxConnections = 4
	maxServers     = 8

	// The values of ServerConnectAlgorithm.
	bySRV   = "DNS-SRV"
	byDNS   = "DNS"
	byTable = "ServerTable"

	clientPort = 5222
)

// The settings of ManagementServer, of a connection, and of a row in its server table.
var (
	reference      = datamodel.TextSetting(serverPath+"ConnReqXMPPConnection", datamodel.Spec{Reference: true}, "")
	allowedSenders = datamodel.TextSetting(serverPath+"ConnReqAllowedJabberIDs", datamodel.Spec{Check: checkSenders}, "")

	enable    = datamodel.BoolSetting("Enable", false)
	username  = datamodel.TextSetting("Username", datamodel.Spec{MaxLength: 256, Check: checkUsername}, "")
	password  = datamodel.TextSetting("Password", datamodel.Spec{MaxLength: 256, Secret: true}, "")
	domain    = datamodel.TextSetting("Domain", datamodel.Spec{MaxLength: 64, Check: checkHost}, "")
	resource  = datamodel.TextSetting("Resource", datamodel.Spec{MaxLength: 64}, "")
	algorithm = datamodel.ChoiceSetting("ServerConnectAlgorithm", bySRV, byDNS, byTable)
	useTLS    = datamodel.BoolSetting("UseTLS", false)

	keepAliveSeconds = datamodel.NumberSetting("KeepAliveInterval", longBetween(-1, math.MaxInt64), -1)
	connectAttempts  = datamodel.NumberSetting("ServerConnectAttempts", datamodel.Spec{Type: datamodel.UnsignedInt}, 16)
	retryInitial     = datamodel.DurationSetting("ServerRetryInitialInterval", datamodel.Between(1, math.MaxUint16), time.Second, time.Minute)
	retryMultiplier  = datamodel.NumberSetting("ServerRetryIntervalMultiplier", datamodel.Between(1000, math.MaxUint16), 2000)
	retryMax         = datamodel.DurationSetting("ServerRetryMaxInterval", datamodel.Between(1, math.MaxUint32), time.Second, 30720*time.Second)

	priority      = datamodel.NumberSetting("Priority", datamodel.Between(0, math.MaxUint16), 0)
	weight        = datamodel.NumberSetting("Weight", longBetween(-1, math.MaxUint16), -1)
	serverAddress = datamodel.TextSetting("ServerAddress", datamodel.Spec{MaxLength: 256, Check: checkHost}, "")
	port          = datamodel.NumberSetting("Port", datamodel.Between(0, math.MaxUint16), clientPort)
)

func longBetween(low, high int64) datamodel.Spec {
	return datamodel.Spec{Type: datamodel.Long, Range: &datamodel.Range{Min: low, Max: high}}
}

// Declare is a datamodel.Part.
func (s *service) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		checked := reference
		xmpp := o.Snapshot(objectPath)
		checked.Check = func(value string) error { return checkReference(value, xmpp) }
		o.Settings(nil, checked, allowedSenders)
		o.Value("ConnReqJabberID", datamodel.Spec{Notify: datamodel.NotifyDefaultActive}, s.saved.Get().JabberID)
	})
	device.Object("XMPP", func(o *datamodel.Object) {
		o.String("SupportedServerConnectAlgorithms", strings.Join(algorithm.Enum, ","))
		o.StoredTable("Connection", datamodel.TableSpec{MaxRows: maxConnections}, s.declareConnection)
	})
}

func (s *service) declareConnection(row *datamodel.Object, _ uint32) {
	row.Alias()
	row.FunctionalKey(username.Name(), domain.Name(), resource.Name())
	row.Settings(nil, enable, username, password, domain, resource, algorithm, useTLS,
		keepAliveSeconds, connectAttempts, retryInitial, retryMultiplier, retryMax)

	var jabberID string
	if bound := s.saved.Get(); bound.Connection == row.Path() {
		jabberID = bound.JabberID
	}
	now := s.stateOf(row.Path())
	row.String("JabberID", jabberID)
	row.String("Status", string(now.status))
	row.Time("LastChangeDate", now.since)
	row.Bool("TLSEstablished", now.status == connected)
	row.Object("Stats", func(o *datamodel.Object) {
		o.Uint("ReceivedMessages", now.stats.Received.Load())
		o.Uint("TransmittedMessages", now.stats.Sent.Load())
		o.Uint("ReceivedErrorMessages", now.stats.ReceivedErrors.Load())
		o.Uint("TransmittedErrorMessages", now.stats.SentErrors.Load())
	})
	row.StoredTable("Server", datamodel.TableSpec{MaxRows: maxServers}, func(o *datamodel.Object, _ uint32) {
		o.Alias()
		o.FunctionalKey(serverAddress.Name(), port.Name())
		o.Settings(nil, enable, priority, weight, serverAddress, port)
	})
}

func connections(object datamodel.Snapshot) []datamodel.Snapshot { return object.Rows("Connection.") }

func checkReference(value string, object datamodel.Snapshot) error {
	if value != "" && !slices.ContainsFunc(connections(object), func(row datamodel.Snapshot) bool { return datamodel.RefersTo(value, row.Path()) }) {
		return errors.New("expected a row of " + objectPath + "Connection. that exists")
	}
	return nil
}

// checkUsername follows RFC 7622 3.3.1.
func checkUsername(name string) error {
	if strings.ContainsAny(name, `"&'/:<>@`) || strings.ContainsFunc(name, unicode.IsSpace) {
		return errors.New(`expected the part of an address before the @, without spaces or any of "&'/:<>@`)
	}
	return nil
}

func checkHost(host string) error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil && strings.Trim(host, nameCharacters) != "" {
		return errors.New("expected an IP address or a host name, without a port; an international name needs its xn-- form")
	}
	return nil
}

// parseSenders reads a list of TR-106 3.2.2, in which an item may have percent escapes.
func parseSenders(list string) (senders []client.JID) {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if unescaped, err := url.PathUnescape(item); err == nil {
			item = unescaped
		}
		senders = append(senders, client.JID(item))
	}
	return senders
}

func checkSenders(list string) error {
	const maxItems, maxLength = 32, 256
	if strings.Count(list, ",") >= maxItems || len(list) > maxItems*maxLength*utf8.UTFMax {
		return fmt.Errorf("expected at most %d addresses of %d characters", maxItems, maxLength)
	}
	for _, sender := range parseSenders(list) {
		if sender.Domain() == "" || utf8.RuneCountInString(string(sender)) > maxLength {
			return fmt.Errorf("expected addresses such as acs@example.net, of at most %d characters", maxLength)
		}
	}
	return nil
}
