// Package control carries an operator's commands to a running bench server.
package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// The control listener is a Unix socket, which neither another host nor a web
// page can reach. By default it is in a folder for this user alone.

// Server is a kind of bench server.
type Server struct {
	// Command is the one of stblab that runs it, and Title is what messages call it.
	Command, Title string
}

func socketFolder() (string, error) {
	folder := filepath.Join(os.TempDir(), fmt.Sprintf("stblab-%d", os.Getuid()))
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(folder)
	if err != nil {
		return "", err
	}
	if !isPrivateFolder(info) {
		return "", fmt.Errorf("%s is not a folder that only you can use; name a socket with --control", folder)
	}
	return folder, nil
}

// Listen opens the socket at path, or in the default folder if that is empty.
func (s Server) Listen(path string) (net.Listener, error) {
	if path == "" {
		folder, err := socketFolder()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(folder, fmt.Sprintf("%s-%d.sock", s.Command, os.Getpid()))
	}
	// An absolute path cannot name an abstract socket, which has no permissions.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if conn := dialOrRemove(path); conn != nil {
		conn.Close()
	}
	return listenPrivately(path)
}

// dialOrRemove returns nil if nothing listens, and clears a socket left by a killed server.
func dialOrRemove(path string) net.Conn {
	conn, err := net.Dial("unix", path)
	if info, statErr := os.Lstat(path); errors.Is(err, errRefused) && statErr == nil && info.Mode().Type() == os.ModeSocket {
		os.Remove(path)
	}
	return conn
}

// Dial connects to the socket at path, or if that is empty to the one
// server of this kind that this user runs.
func (s Server) Dial(path string) (net.Conn, error) {
	if path != "" {
		return net.Dial("unix", path)
	}
	folder, err := socketFolder()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var running []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), s.Command+"-") {
			continue
		}
		path = filepath.Join(folder, entry.Name())
		if conn := dialOrRemove(path); conn != nil {
			conn.Close()
			running = append(running, path)
		}
	}
	switch len(running) {
	case 0:
		return nil, fmt.Errorf("no %s is running; start one with 'stblab %s' in another terminal", s.Title, s.Command)
	case 1:
		return net.Dial("unix", running[0])
	}
	return nil, fmt.Errorf("several are running; choose one with --control: %s", strings.Join(running, " "))
}
