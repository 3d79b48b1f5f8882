package control

import (
	"net"
	"os"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// Windows gives each user a temporary folder, and what is made there inherits its access list.

func isPrivateFolder(info os.FileInfo) bool { return info.IsDir() }

func listenPrivately(path string) (net.Listener, error) { return net.Listen("unix", path) }
