package acs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpurl"
)

const connectionRequestTimeout = 5 * time.Second

// requestConnection makes a connection request (TR-069 3.2.2).
func (s *Server) requestConnection(ctx context.Context, b *box) error {
	s.mu.Lock()
	address := b.RequestURL
	login := digest.Credentials{
		Username: cmp.Or(b.login.Username, s.config.BoxLogin.Username),
		Password: cmp.Or(b.login.Password, s.config.BoxLogin.Password),
	}
	s.mu.Unlock()
	target, err := httpurl.Resolve(nil, address)
	if err != nil || target.Scheme != "http" {
		return errors.New("it has no http ConnectionRequestURL")
	}
	if login.Password == "" {
		return errors.New("its connection request password is not known")
	}
	ctx, cancel := context.WithTimeout(ctx, connectionRequestTimeout)
	defer cancel()
	// A bare Transport follows no redirect and uses no proxy.
	transport := &http.Transport{DialContext: s.Dial}
	defer transport.CloseIdleConnections()
	authorization := http.Header{}
	for {
		response, err := transport.RoundTrip((&http.Request{URL: target, Header: authorization.Clone()}).WithContext(ctx))
		if err != nil {
			return fmt.Errorf("the connection request failed: %w", err)
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4096) // only so that the connection can be used again
		response.Body.Close()
		if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNoContent {
			return nil
		}
		if response.StatusCode != http.StatusUnauthorized || len(authorization) > 0 {
			return fmt.Errorf("the connection request got status %d", response.StatusCode)
		}
		answer, err := digest.Choose(response.Header.Values("WWW-Authenticate"), login)
		if err != nil {
			return err
		}
		if answer.IsBasic() {
			return errors.New("the box asks for Basic authentication, which would reveal the password")
		}
		authorization.Set("Authorization", answer.Header(http.MethodGet, target.RequestURI()))
	}
}
