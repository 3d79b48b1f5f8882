package xmpp

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// defaultKeepAlive is a little under five minutes, after which some NATs forget an idle connection.
	defaultKeepAlive = 4 * time.Minute
	longestKeepAlive = 365 * 24 * time.Hour
)

// target is the settings whose change takes a new connection.
type target struct {
	// row is the path of the connection.
	row       string
	account   client.Account
	algorithm string
	// table has the enabled servers, if the algorithm uses them.
	table []server
}

func readTarget(row datamodel.Snapshot) target {
	t := target{row: row.Path(), algorithm: algorithm.In(row), account: client.Account{
		Username: username.In(row), Password: password.In(row), Resource: resource.In(row),
		Domain: strings.TrimSuffix(domain.In(row), "."), // RFC 7622 3.2
	}}
	for _, entry := range row.Rows("Server.") {
		if t.algorithm == byTable && enable.In(entry) && serverAddress.In(entry) != "" {
			t.table = append(t.table, server{
				host: withoutBrackets(serverAddress.In(entry)), port: uint16(port.In(entry)),
				priority: int(priority.In(entry)), weight: int(max(weight.In(entry), 0)),
			})
		}
	}
	return t
}

func withoutBrackets(host string) string { return strings.Trim(host, "[]") }

func (t *target) equal(other *target) bool {
	return t.row == other.row && t.account == other.account && t.algorithm == other.algorithm && slices.Equal(t.table, other.table)
}

func (t *target) check() error {
	switch {
	case t.account.Username == "" || t.account.Password == "" || t.account.Domain == "":
		return errors.New("it needs a Username, a Password and a Domain")
	case t.algorithm == byTable && len(t.table) == 0:
		return errors.New("its Server table has no enabled row with an address")
	}
	return nil
}

// proposedJID is the address that the box asks for.
func (t *target) proposedJID() string {
	return t.account.Username + "@" + t.account.Domain + "/" + t.account.Resource
}

// timing is the settings that change under a connection without ending it.
type timing struct {
	// keepAlive is zero for none.
	keepAlive time.Duration
	reconnect jitter.Reconnect
}

func readTiming(row datamodel.Snapshot) timing {
	t := timing{keepAlive: defaultKeepAlive, reconnect: jitter.DefaultReconnect()}
	if seconds := keepAliveSeconds.In(row); seconds >= 0 {
		t.keepAlive = time.Duration(min(seconds, int64(longestKeepAlive/time.Second))) * time.Second
	}
	if attempts := connectAttempts.In(row); attempts > 0 {
		t.reconnect = jitter.Reconnect{
			Initial: retryInitial.In(row), Multiplier: uint32(retryMultiplier.In(row)), Max: retryMax.In(row), Attempts: uint32(attempts),
		}
	}
	return t
}
