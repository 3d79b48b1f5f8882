package relay

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
)

const (
	maxIDLength    = 256
	requestTimeout = 10 * time.Second
)

// Answer is the newest copy of each of a box's topics.
type Answer struct {
	ID string `json:"id"`
	// Online is nil if no broker knows.
	Online *bool `json:"online"`
	// Reason is why the box is offline: standby, reboot, shutdown or lost.
	Reason string `json:"reason,omitempty"`
	// AgeSeconds is the time since the box's latest message.
	AgeSeconds int64            `json:"age_seconds"`
	Groups     map[string]Group `json:"groups"`
	// Replica is set if no broker had to be asked.
	Replica bool `json:"replica"`
	// Unreachable lists those of the box's two brokers that did not answer, and may have a newer copy.
	Unreachable []string `json:"unreachable,omitempty"`
}

// Group is a box's payload, with where it was found and how long it had been there.
type Group struct {
	Boot       uint32          `json:"boot"`
	Seq        uint64          `json:"seq"`
	Time       string          `json:"time,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Truncated  bool            `json:"truncated,omitempty"`
	Values     json.RawMessage `json:"values"`
	AgeSeconds int64           `json:"age_seconds"`
	Broker     string          `json:"broker"`
}

// Known reports whether any broker had something.
func (a Answer) Known() bool { return a.Online != nil || len(a.Groups) > 0 }

func (b *box) answer(id string, replica bool) Answer {
	a := Answer{ID: id, Groups: map[string]Group{}, Replica: replica}
	newest := map[string]mqtt.Stamp{}
	for _, c := range b.copies {
		broker := c.source.broker.String()
		if !c.answered || c.source.link == nil {
			a.Unreachable = append(a.Unreachable, broker)
		}
		for name, m := range c.topics {
			if stamp, taken := newest[name]; taken && !stamp.Before(m.Stamp) {
				continue
			}
			age := int64((m.Age + time.Since(m.at)) / time.Second)
			first := !a.Known()
			var group Group
			switch text := string(m.Payload); {
			case name == mqtt.Online && (text == "true" || text == "false"):
				a.Online = new(text == "true")
				a.Reason = m.Reason
			case name != mqtt.Online && json.Unmarshal(m.Payload, &group) == nil:
				group.AgeSeconds = age
				group.Broker = broker
				a.Groups[name] = group
			default:
				continue
			}
			newest[name] = m.Stamp
			if first || age < a.AgeSeconds {
				a.AgeSeconds = age
			}
		}
	}
	return a
}

// Handler serves GET /boxes/<OUI>-<serial> and GET /stats.
func (r *Relay) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, r.Stats()) })
	mux.HandleFunc("GET /boxes/{id}", func(w http.ResponseWriter, request *http.Request) {
		refuse := func(status int, why string) { reply(w, status, map[string]string{"error": why}) }
		id := request.PathValue("id")
		if len(id) > maxIDLength {
			refuse(http.StatusBadRequest, "no box has so long an ID")
			return
		}
		ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
		defer cancel()
		switch answer, err := r.Ask(ctx, id); {
		case err != nil:
			refuse(http.StatusServiceUnavailable, "the relay is overloaded")
		case answer.Known():
			reply(w, http.StatusOK, answer)
		case len(answer.Unreachable) > 0:
			refuse(http.StatusServiceUnavailable, "no status was found, and "+answer.Unreachable[0]+" does not answer")
		default:
			refuse(http.StatusNotFound, "no broker has a status of this box; an ID is OUI-serial")
		}
	})
	return mux
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}
