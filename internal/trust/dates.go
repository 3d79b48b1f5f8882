package trust

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// sourceDate stands for the date of the build, which a reproducible build cannot
// know. Move it forward at each release.
func sourceDate() time.Time { return time.Date(2027, time.January, 4, 0, 0, 0, 0, time.UTC) }

// plausibleYears is how far past the build a clock that nobody set is believed.
const plausibleYears = 10

// dateCheck says which dates of a certificate the clock is good enough to judge.
type dateCheck struct {
	now                 time.Time
	notBefore, notAfter bool
}

// dateCheckFor enforces NotBefore only on a clock that was set. One that merely
// shows a plausible date may be stale, and would refuse every renewed
// certificate. NotAfter is still enforced, since a stale clock is only behind.
func dateCheckFor(clock platform.Clock) dateCheck {
	if clock == nil {
		return dateCheck{now: time.Now(), notBefore: true, notAfter: true}
	}
	// The time is read last, so that a clock set meanwhile is not judged by its old value.
	set := platform.ClockKnownSet(clock)
	trusted := clock.ClockTrusted()
	now := clock.Now()
	farAhead := now.After(sourceDate().AddDate(plausibleYears, 0, 0))
	return dateCheck{now: now, notBefore: set, notAfter: set || trusted && !farAhead}
}

// validity is the time in which a certificate may be used.
type validity struct{ notBefore, notAfter time.Time }

func validityOf(certificate *x509.Certificate) validity {
	return validity{certificate.NotBefore, certificate.NotAfter}
}

func (d dateCheck) refuses(v validity) bool {
	return d.notBefore && d.now.Before(v.notBefore) || d.notAfter && d.now.After(v.notAfter)
}

// apply returns a copy that is always valid if the certificate passes the check.
// Signatures cover the raw bytes, so they still hold. A certificate that fails
// keeps its dates, for package x509 to refuse.
func (d dateCheck) apply(certificate *x509.Certificate) *x509.Certificate {
	if d.refuses(validityOf(certificate)) {
		return certificate
	}
	undated := *certificate
	undated.NotBefore = time.Time{}
	undated.NotAfter = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	return &undated
}

func (d dateCheck) pool(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(d.apply(certificate))
	}
	return pool
}

// otherPossibleTimes returns the dates in the chain that the clock does not rule
// out as the real time. The chain's root is valid at one of them: when it issued
// a certificate, or when the leaf ends.
func (d dateCheck) otherPossibleTimes(chain []*x509.Certificate) []time.Time {
	const longestChain = 5
	var times []time.Time
	for _, certificate := range chain[:min(len(chain), longestChain)] {
		times = append(times, certificate.NotBefore)
	}
	times = append(times, chain[0].NotAfter)
	return slices.DeleteFunc(times, func(moment time.Time) bool {
		return d.notBefore && moment.After(d.now) || d.notAfter && moment.Before(d.now)
	})
}
