package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"
)

// boxService is what a bench server offers to boxes.
type boxService struct {
	// scheme gets an s with TLS.
	scheme, path string
	// keepAlive is TCP's, as in net.ListenConfig.
	keepAlive time.Duration
}

// listen also returns the URL.
func (s boxService) listen(address, certificateFile, keyFile string) (net.Listener, string, error) {
	if (certificateFile == "") != (keyFile == "") {
		return nil, "", usagef("--tls-cert and --tls-key must be given together")
	}
	config := net.ListenConfig{KeepAlive: s.keepAlive}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("--listen: %w", err)
	}
	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	location := "://" + bound.String() + s.path
	if certificateFile == "" {
		return listener, s.scheme + location, nil
	}
	pair, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		listener.Close()
		return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}}), s.scheme + "s" + location, nil
}
