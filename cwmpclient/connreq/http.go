package connreq

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// These limit the resources that an unauthenticated peer can use.
const (
	maxConnections     = 16
	maxRequests        = 8
	maxRequestBytes    = 8 << 10
	connectionLifetime = 30 * time.Second
)

// Serve answers HTTP connection requests. It returns once listener is closed
// and it has ended every connection.
func (r *Receiver) Serve(listener net.Listener) {
	var open connections
	defer open.closeAll()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			r.options.Log.Warn("cannot accept a connection request", "error", err)
			time.Sleep(time.Second)
			continue
		}
		open.serve(conn, r.serveConn)
	}
}

// serveConn answers one connection's requests. It calls challenged before it sends a 401.
func (r *Receiver) serveConn(conn net.Conn, challenged func()) {
	_ = conn.SetDeadline(time.Now().Add(connectionLifetime)) // It fails only if reading will too.
	limited := &io.LimitedReader{R: conn}
	reader := bufio.NewReaderSize(limited, 1024)
	for left := maxRequests; left > 0; left-- {
		limited.N = maxRequestBytes
		if _, err := reader.Peek(1); err != nil {
			return
		}
		request, err := http.ReadRequest(reader)
		if err != nil {
			status := http.StatusBadRequest
			if limited.N == 0 {
				status = http.StatusRequestHeaderFieldsTooLarge
			}
			respond(conn, status, "", true)
			return
		}
		// A payload is ignored (TR-069 3.2.2.2); one past the limit ends the connection.
		_, unread := io.Copy(io.Discard, request.Body)
		status, header := r.checkRequest(request, conn.RemoteAddr())
		last := status != http.StatusUnauthorized || request.Close || unread != nil || left == 1
		if status == http.StatusUnauthorized {
			challenged()
		}
		respond(conn, status, header, last)
		if status == http.StatusOK {
			r.options.Requested()
		}
		if last {
			return
		}
	}
}

// checkRequest returns the response's status and any header line that goes with it.
func (r *Receiver) checkRequest(request *http.Request, peer net.Addr) (status int, header string) {
	if request.URL.Path != r.options.Path() {
		return http.StatusNotFound, ""
	}
	if request.Method != http.MethodGet {
		return http.StatusMethodNotAllowed, "Allow: GET\r\n"
	}
	user := r.options.Credentials()
	_, err := r.digest.Verify(request.Header.Get("Authorization"), request.Method, request.RequestURI,
		func(name string) (string, bool) { return user.Password, mayLogIn(user, name) })
	if err != nil {
		// Only at debug level, or a stranger could fill the log.
		r.options.Log.Debug("connection request challenged", "peer", peer, "reason", err)
		return http.StatusUnauthorized, "WWW-Authenticate: " + r.digest.Challenge(err) + "\r\n"
	}
	if !r.withinRateLimit() {
		r.options.Log.Debug("connection request refused", "peer", peer, "reason", errTooMany)
		return http.StatusServiceUnavailable, ""
	}
	return http.StatusOK, ""
}

func respond(conn net.Conn, status int, header string, last bool) {
	if last {
		header += "Connection: close\r\n"
	}
	// A peer that has gone shows at the next read.
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\n%sContent-Length: 0\r\n\r\n", status, http.StatusText(status), header)
}
