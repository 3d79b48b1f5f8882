package transfer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	filePrefix = "transfer-"
	// spaceReserve is left free, since the state usually shares the partition.
	spaceReserve = 1 << 20
)

// pathOf is absolute, so that an installer can neither take it for an option
// nor lose it by changing folder.
func (m *Manager) pathOf(id, extension string) string {
	path := filepath.Join(m.deps.Dir, filePrefix+id+extension)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (m *Manager) imagePath(id string) string  { return m.pathOf(id, ".image") }
func (m *Manager) recordPath(id string) string { return m.pathOf(id, ".installer") }

// stored is the length of a job's image so far.
func (m *Manager) stored(id string) int64 {
	if info, err := os.Stat(m.imagePath(id)); err == nil {
		return info.Size()
	}
	return 0
}

// sweep removes the files of jobs that are done or gone. An image stays until
// its upgrade is judged, because a recovery system reads it after the reboot.
func (m *Manager) sweep() {
	entries, _ := os.ReadDir(m.deps.Dir) // The folder need not exist yet.
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), filePrefix)
		id, _, _ := strings.Cut(rest, ".")
		if j, queued := m.queue.Get().Jobs[id]; !ours || len(id) != idLength || queued && j.Stage != Done {
			continue
		}
		if err := os.Remove(filepath.Join(m.deps.Dir, entry.Name())); err != nil {
			m.deps.Log.Warn("a transfer's file cannot be removed", "error", err)
		}
	}
}

// checkRoom says whether an image of the given size fits, of which have bytes
// are on disk.
func (m *Manager) checkRoom(size, have int64) error {
	if size > m.config.MaxSize {
		return fmt.Errorf("the image has at least %d bytes, and firmware.max_size is %d", size, m.config.MaxSize)
	}
	var volume syscall.Statfs_t
	if err := syscall.Statfs(m.deps.Dir, &volume); err != nil {
		return fmt.Errorf("download_dir: %w", err)
	}
	// ramfs has no size, and reports no blocks at all.
	free := int64(volume.Bavail)*int64(volume.Bsize) - spaceReserve //nolint:unconvert // Bsize has 32 bits on ARM and MIPS.
	if volume.Blocks > 0 && size-have > free {
		return fmt.Errorf("the image needs %d more bytes, and download_dir has room for %d", size-have, max(free, 0))
	}
	return nil
}
