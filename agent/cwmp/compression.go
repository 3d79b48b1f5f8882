package cwmp

import (
	"errors"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/cwmpclient"
)

// refusedCompressionPeriod is how long requests stay uncompressed for an ACS that cannot take them otherwise.
const refusedCompressionPeriod = 24 * time.Hour

// compressionChoice drops compression for an ACS that fails on it (TR-069 3.4.7).
// Not every server says 415: some give another error, stall or hang up. So the
// retry of any compressed session is uncompressed.
type compressionChoice struct {
	// chosen is the ACS's setting, which the rest is about.
	chosen cwmpclient.Compression
	// retrying is set from the failure of a compressed session until a session completes.
	retrying bool
	// suspected is set from such a failure until a compressed session completes.
	suspected bool
	// offUntil is an uptime.
	offUntil time.Duration
}

// next returns the compression for a session that begins now.
func (c *compressionChoice) next(chosen cwmpclient.Compression, now time.Duration) cwmpclient.Compression {
	if chosen != c.chosen {
		*c = compressionChoice{chosen: chosen, retrying: c.retrying}
	}
	if c.retrying || now < c.offUntil {
		return cwmpclient.Uncompressed
	}
	return chosen
}

func (c *compressionChoice) succeeded(compressed bool) {
	c.retrying = false
	c.suspected = c.suspected && !compressed
}

// failed follows a compressed session, and reports whether compression is taken
// to be the cause. One failure without a reason may be an outage.
func (c *compressionChoice) failed(err error, now time.Duration) (refused bool) {
	failure, _ := errors.AsType[*cwmpclient.Error](err)
	refused = c.suspected || failure.Status == http.StatusUnsupportedMediaType
	if refused {
		c.offUntil = now + refusedCompressionPeriod
	}
	c.retrying = true
	c.suspected = true
	return refused
}
