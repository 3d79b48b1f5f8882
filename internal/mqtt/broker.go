package mqtt

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/internal/httpurl"
)

// Broker is the address of an MQTT server.
type Broker struct {
	// Host is in lower case, and without brackets.
	Host string
	Port uint16
	TLS  bool
}

// UnmarshalText reads mqtt://host[:port] or mqtts://host[:port]. Its error never
// quotes the text, which may hold a password.
func (b *Broker) UnmarshalText(text []byte) error {
	u, err := url.Parse(string(text))
	if err != nil || u.Scheme != "mqtt" && u.Scheme != "mqtts" || u.Hostname() == "" ||
		u.User != nil || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("expected mqtt://host:port or mqtts://host:port, without credentials or a path")
	}
	secure := u.Scheme == "mqtts"
	defaultPort := uint16(1883)
	if secure {
		defaultPort = 8883
	}
	port, err := httpurl.PortNumber(u, defaultPort)
	if err != nil {
		return err
	}
	*b = Broker{Host: strings.ToLower(u.Hostname()), Port: port, TLS: secure}
	return nil
}

// Address is host:port. Choose hashes nothing else of a broker.
func (b Broker) Address() string { return net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))) }

func (b Broker) String() string {
	if b.TLS {
		return "mqtts://" + b.Address()
	}
	return "mqtt://" + b.Address()
}

// CheckDistinct refuses a list that has a broker twice.
func CheckDistinct(brokers []Broker) error {
	seen := map[string]bool{}
	for _, b := range brokers {
		if seen[b.Address()] {
			return errors.New(b.Address() + " is listed twice")
		}
		seen[b.Address()] = true
	}
	return nil
}

// Choose returns a box's home broker and, if there is another broker, its second
// choice. Rendezvous hashing makes that independent of the list's order, and
// moves only a broker's own boxes when it is added or removed.
func Choose(brokers []Broker, box string) []Broker {
	var best [2]Broker
	var scores [2][]byte
	for _, b := range brokers {
		score := sha256.Sum256([]byte(b.Address() + " " + box))
		if bytes.Compare(score[:], scores[0]) > 0 {
			best = [2]Broker{b, best[0]}
			scores = [2][]byte{score[:], scores[0]}
		} else if bytes.Compare(score[:], scores[1]) > 0 {
			best[1] = b
			scores[1] = score[:]
		}
	}
	return best[:min(len(brokers), len(best))]
}
