package connreq

import "time"

const (
	// The history is saved at most maxSaves times in a row, and then once an hour.
	maxSaves   = 4
	savePeriod = maxSaves * time.Hour

	// clockMargin is how far apart the ACS's clock and the box's may be and still agree.
	clockMargin = 10 * time.Minute
	// longestRefusal bounds how long a timestamp that may be wrong shuts the ACS out.
	longestRefusal = time.Hour
)

// History is what keeps a UDP connection request from being replayed (TR-069 G.2.1.4).
type History struct {
	// Milliseconds, ID and Signature are those of the last authentic request.
	Milliseconds int64  `json:"milliseconds"`
	ID           string `json:"id"`
	Signature    string `json:"signature"`
	// Overruled is the signature of the last request whose timestamp was found to be too far ahead.
	Overruled string `json:"overruled,omitempty"`
}

// record adds a request to the history, unless it may be a replay.
func (r *Receiver) record(request datagram) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.history
	if request.id == last.ID || request.signature == last.Signature || request.signature == last.Overruled {
		return false
	}
	next := History{Milliseconds: request.milliseconds, ID: request.id, Signature: request.signature, Overruled: last.Overruled}
	if request.milliseconds <= last.Milliseconds {
		if !r.acceptsEarlier(request) {
			return false
		}
		next.Overruled = last.Signature
	}
	r.history = next
	r.refusingSince = nil
	if r.saves.take(r.options.Uptime(), maxSaves, savePeriod) {
		r.save()
	}
	return true
}

// acceptsEarlier reports whether a request counts although it is no later than the
// last one. An ACS whose clock jumped ahead and was corrected sends such requests.
func (r *Receiver) acceptsEarlier(request datagram) bool {
	now := r.options.Now()
	if time.UnixMilli(r.history.Milliseconds).Sub(now) <= clockMargin {
		return false
	}
	if time.UnixMilli(request.milliseconds).Sub(now).Abs() <= clockMargin {
		return true
	}
	// The box's clock agrees with neither request, so it cannot tell which is right.
	if r.refusingSince == nil {
		r.refusingSince = new(r.options.Uptime())
	}
	return r.options.Uptime()-*r.refusingSince >= longestRefusal
}

// Flush saves the history if a save was left out to spare the flash. Call it before the agent stops.
func (r *Receiver) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.save()
}

func (r *Receiver) save() {
	if r.history != r.saved {
		r.options.Save(r.history)
		r.saved = r.history
	}
}
