package connreq

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/internal/digest"
)

const unauthorized = "GET /path HTTP/1.1\r\n\r\n"

// hostListener hands out pipes that come from a chosen host.
type hostListener struct {
	net.Listener
	accepted chan net.Conn
}

type hostConn struct {
	net.Conn
	host byte
}

func (c hostConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, c.host)} }

func (l *hostListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *hostListener) dialFrom(host byte) net.Conn {
	near, far := net.Pipe()
	l.accepted <- hostConn{far, host}
	synctest.Wait()
	return near
}

func TestStreamOfConnectionsDoesNotEvictTheACS(t *testing.T) {
	const acsHost, otherHost = 1, 2
	for name, stream := range map[string]struct {
		host func(n byte) byte
		// asks is set if the stream knows the path, and early if it also runs before the ACS's first request.
		asks, early bool
	}{
		"idle, from the ACS's host": {host: func(byte) byte { return acsHost }},
		"idle, from many hosts":     {host: func(n byte) byte { return otherHost + n }},
		"idle, from one host":       {host: func(byte) byte { return otherHost }, early: true},
		"challenged, from one host": {host: func(byte) byte { return otherHost }, early: true, asks: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, listener := newBox("acs", "secret"), &hostListener{accepted: make(chan net.Conn)}
				defer close(listener.accepted)
				go b.Serve(listener)
				flood := func() {
					for n := range byte(100) {
						conn := listener.dialFrom(stream.host(n))
						if stream.asks {
							exchange(t, conn, unauthorized)
						}
					}
				}
				flood()
				acs := listener.dialFrom(acsHost)
				if stream.early {
					flood()
				}
				_, challenges := exchange(t, acs, unauthorized)
				flood()
				authorizer, err := digest.Choose(challenges, b.user)
				if err != nil {
					t.Fatal(err)
				}
				status, _ := exchange(t, acs, "GET /path HTTP/1.1\r\nAuthorization: "+authorizer.Header("GET", "/path")+"\r\n\r\n")
				if status != http.StatusOK {
					t.Errorf("the ACS got %d", status)
				}
			})
		})
	}
}
