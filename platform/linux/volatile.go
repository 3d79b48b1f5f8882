package linux

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Volatile reports whether path is on tmpfs or ramfs, so that a reboot would
// wipe it. A path that does not exist yet is judged by its nearest parent.
func Volatile(path string) bool {
	const maxLinks = 40 // As in the kernel.
	for links := 0; links < maxLinks; {
		var volume unix.Statfs_t
		if unix.Statfs(path, &volume) == nil {
			kind := uint32(volume.Type) // Signed on some 32-bit CPUs.
			return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC
		}
		parent := filepath.Dir(path)
		// Images often link a folder to one in /tmp that is made later.
		if target, err := os.Readlink(path); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(parent, target)
			}
			path = target
			links++
			continue
		}
		if parent == path {
			break
		}
		path = parent
	}
	return false
}
