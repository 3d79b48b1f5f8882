package xmpp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
)

const nsConnectionRequest = "urn:broadband-forum-org:cwmp:xmppConnReq-1-0"

// answer handles a request from anyone on the XMPP network (TR-069 K.2.1.3).
func (s *service) answer(request client.Request, reply func(client.Condition)) {
	refuse := func(condition client.Condition, reason string) {
		// Only at debug level, or a stranger could fill the log.
		s.host.Log.Debug("XMPP request refused", "from", fmt.Sprintf("%.256s", request.From), "reason", reason)
		reply(condition)
	}
	name, hasName := request.Payload.Child(nsConnectionRequest, "username")
	secret, hasSecret := request.Payload.Child(nsConnectionRequest, "password")
	switch {
	case !request.Payload.Is(nsConnectionRequest, "connectionRequest"):
		refuse(client.ServiceUnavailable, "not a connection request")
	case !s.allows(request.From):
		refuse(client.NotAuthorized, "the sender is not in ConnReqAllowedJabberIDs")
	case !request.IsGet || !hasName || !hasSecret:
		refuse(client.BadRequest, "expected the type get, a username and a password")
	default:
		s.host.ConnectionRequests.Receive(name.Text, secret.Text, func(refusal error) {
			switch {
			case refusal == nil:
				reply(client.Success)
			case errors.Is(refusal, feature.ErrWrongCredentials):
				refuse(client.NotAuthorized, refusal.Error())
			default:
				refuse(client.ServiceUnavailable, refusal.Error())
			}
		})
	}
}

func (s *service) allows(sender client.JID) bool {
	allowed := parseSenders(allowedSenders.In(s.host.Model))
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(each client.JID) bool { return each.Covers(sender) })
}
