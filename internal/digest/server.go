package digest

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The reasons for which Server.Verify refuses a request.
var (
	ErrNoCredentials = errors.New("no Digest credentials")
	ErrDenied        = errors.New("wrong Digest credentials")
	// ErrStale means that the password was right, but the nonce is expired,
	// foreign or already used with that count.
	ErrStale = errors.New("stale or replayed Digest nonce")
)

// ServerConfig sets up a Server.
type ServerConfig struct {
	Realm string
	// Algorithm is the one that is offered and accepted; MD5 if empty. There is
	// no list, because some clients merge several challenges into one.
	Algorithm Algorithm
	// Lifetime is that of a nonce; five minutes if zero.
	Lifetime time.Duration
	// Capacity is how many nonces can be in use at once, at least; 64 if zero.
	// Past it the oldest become stale. Memory is taken only as needed.
	Capacity int
	// AnyURI also accepts a response for the uri that the client states, where that
	// is not the request's target. It is safe for a server that has only one resource.
	AnyURI bool
	// Uptime is a clock that never steps, such as platform.Clock's. It is required.
	Uptime func() time.Duration
}

// Server issues challenges and checks the answers. Its nonces are signed, so
// only a client that knows a password makes it remember anything. It is safe
// for concurrent use.
type Server struct {
	config ServerConfig
	key    [32]byte
	serial atomic.Uint64

	mu            sync.Mutex
	recent, older map[uint64]uint32 // the highest count seen, by the nonce's serial
	forgotten     uint64            // the highest serial dropped from those
}

// NewServer returns a Server with a key of its own.
func NewServer(config ServerConfig) *Server {
	config.Algorithm = cmp.Or(config.Algorithm, MD5)
	config.Lifetime = cmp.Or(config.Lifetime, 5*time.Minute)
	config.Capacity = cmp.Or(config.Capacity, 64)
	s := &Server{config: config}
	rand.Read(s.key[:])
	return s
}

// Challenge returns a WWW-Authenticate value with a new nonce. refusal is what
// Verify returned, or nil.
func (s *Server) Challenge(refusal error) string {
	challenge := "Digest realm=" + quote(s.config.Realm) + `, qop="auth", nonce="` +
		s.nonce(s.serial.Add(1), s.config.Uptime()) + `", algorithm=` + string(s.config.Algorithm)
	if errors.Is(refusal, ErrStale) {
		challenge += ", stale=true"
	}
	return challenge
}

func (s *Server) nonce(serial uint64, issued time.Duration) string {
	stamp := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, serial), uint64(issued))
	mac := hmac.New(sha256.New, s.key[:])
	mac.Write(stamp)
	return hex.EncodeToString(mac.Sum(stamp)[:32])
}

// Verify checks an Authorization value against the request's method and its
// target as sent (http.Request.RequestURI), and returns the user's name.
// password looks that name up.
func (s *Server) Verify(authorization, method, uri string, password func(username string) (string, bool)) (string, error) {
	fields := parseFields(authorization)
	if len(fields) == 0 || !strings.EqualFold(fields[0].scheme, "Digest") {
		return "", ErrNoCredentials
	}
	params := fields[0].params
	count, err := strconv.ParseUint(params["nc"], 16, 32)
	if err != nil {
		return "", ErrDenied
	}
	// The expected response is made from our own realm, algorithm, qop and
	// target, so a client that used others fails without a check for each.
	secret, known := password(params["username"])
	e := exchange{s.config.Algorithm, s.config.Realm, params["nonce"], params["cnonce"], params["nc"]}
	isFor := func(uri string) bool {
		expected := e.response(Credentials{params["username"], secret}, method, uri)
		return hmac.Equal([]byte(expected), []byte(strings.ToLower(params["response"])))
	}
	right := isFor(uri) || s.config.AnyURI && isFor(params["uri"])
	if !right || !known {
		return "", ErrDenied
	}
	if serial, fresh := s.parseNonce(e.nonce); !fresh || !s.recordUse(serial, uint32(count)) {
		return "", ErrStale
	}
	return params["username"], nil
}

// parseNonce returns the serial of a nonce, and whether this server issued it within Lifetime.
func (s *Server) parseNonce(nonce string) (serial uint64, fresh bool) {
	raw, err := hex.DecodeString(nonce)
	if err != nil || len(raw) < 16 {
		return 0, false
	}
	serial, issued := binary.BigEndian.Uint64(raw), time.Duration(binary.BigEndian.Uint64(raw[8:]))
	return serial, hmac.Equal([]byte(nonce), []byte(s.nonce(serial, issued))) && s.config.Uptime()-issued <= s.config.Lifetime
}

// recordUse records a use of a nonce, unless it could be a replay.
func (s *Server) recordUse(serial uint64, count uint32) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	highest := max(s.recent[serial], s.older[serial])
	if count <= highest || highest == 0 && serial <= s.forgotten {
		return false
	}
	if s.recent == nil || s.recent[serial] == 0 && len(s.recent) >= s.config.Capacity {
		for dropped := range s.older {
			s.forgotten = max(s.forgotten, dropped)
		}
		s.older = s.recent
		s.recent = map[uint64]uint32{}
	}
	s.recent[serial] = count
	return true
}
