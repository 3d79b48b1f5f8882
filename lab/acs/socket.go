package acs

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

// ListenControl opens the socket at path, or in the default folder if that is empty.
func ListenControl(path string) (net.Listener, error) {
	if path == "" {
		folder, err := socketFolder()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(folder, fmt.Sprintf("acs-%d.sock", os.Getpid()))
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

// dialOrRemove returns nil if nothing listens, and clears a socket left by a killed ACS.
func dialOrRemove(path string) net.Conn {
	conn, err := net.Dial("unix", path)
	if info, statErr := os.Lstat(path); errors.Is(err, errRefused) && statErr == nil && info.Mode().Type() == os.ModeSocket {
		os.Remove(path)
	}
	return conn
}

// DialControl connects to the socket at path, or if that is empty to the one
// ACS that this user runs.
func DialControl(path string) (net.Conn, error) {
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
		path = filepath.Join(folder, entry.Name())
		if conn := dialOrRemove(path); conn != nil {
			conn.Close()
			running = append(running, path)
		}
	}
	switch len(running) {
	case 0:
		return nil, errors.New("no ACS is running; start one with 'stblab acs' in another terminal")
	case 1:
		return net.Dial("unix", running[0])
	}
	return nil, fmt.Errorf("several are running; choose one with --control: %s", strings.Join(running, " "))
}
