package connection

import (
	"slices"
	"time"

	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/jitter"
)

// Target is one connection to keep.
type Target struct {
	// Name identifies the connection from one Apply to the next.
	Name string
	// Server's KeepAlive is also the interval of the pings on a WebSocket. Without a
	// ClientID, the one that a broker assigns is stored and used again.
	Server mtp.Server
	// Controllers are those that the connection reaches.
	Controllers []Controller
	// ReadOnly says that none of them could repair the box, so Attempts leaves the connection out.
	ReadOnly bool
	// Retry is the table of waits between attempts, and MaxRetryWait caps it unless it is zero.
	Retry        jitter.Retry
	MaxRetryWait time.Duration
}

// Controller is where the box's own records go. Topic is for MQTT.
type Controller struct {
	ID, Topic string
}

func (t *Target) find(controllerID string) (Controller, bool) {
	for _, controller := range t.Controllers {
		if controller.ID == controllerID {
			return controller, true
		}
	}
	return Controller{}, false
}

// connectsLike reports whether a connection that was made for t will do for other.
func (t *Target) connectsLike(other *Target) bool {
	server := other.Server
	if !server.IsMQTT() {
		server.KeepAlive = t.Server.KeepAlive // Only MQTT fixes it when it connects.
	}
	return server == t.Server && slices.Equal(other.Controllers, t.Controllers)
}
