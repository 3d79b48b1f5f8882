package transfer

import (
	"errors"
	"fmt"
	"math"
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
func (s *Service) pathOf(id, extension string) string {
	path := filepath.Join(s.deps.Dir, filePrefix+id+extension)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (s *Service) imagePath(id string) string  { return s.pathOf(id, ".image") }
func (s *Service) recordPath(id string) string { return s.pathOf(id, ".installer") }
func (s *Service) backupPath(id string) string { return s.pathOf(id, ".upgrade") }

// storedBytes is the length of a job's image so far.
func (s *Service) storedBytes(id string) int64 {
	if info, err := os.Stat(s.imagePath(id)); err == nil {
		return info.Size()
	}
	return 0
}

// jobFiles lists the names in the folder by the ID of their job.
func (s *Service) jobFiles() map[string][]string {
	files := map[string][]string{}
	entries, _ := os.ReadDir(s.deps.Dir) // The folder need not exist yet.
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), filePrefix)
		id, _, _ := strings.Cut(rest, ".")
		if ours && len(id) == idLength {
			files[id] = append(files[id], entry.Name())
		}
	}
	return files
}

// removeUnusedFiles keeps only the kept image and the files of jobs that are under way.
// An image stays until its upgrade has a result, because a recovery system reads it after the reboot.
func (s *Service) removeUnusedFiles() {
	for id, names := range s.jobFiles() {
		if j, queued := s.queue.Get().Jobs[id]; queued && j.Stage != Done && !j.onlyAwaitsBoot() {
			continue
		}
		for _, name := range names {
			if kept := s.queue.Get().Kept; kept != nil && name == filepath.Base(s.imagePath(kept.ID)) {
				continue
			}
			if err := os.Remove(filepath.Join(s.deps.Dir, name)); err != nil {
				s.deps.Log.Warn("a transfer's file cannot be removed", "error", err)
			}
		}
	}
}

// checkRoom says whether a file of the given size fits, of which have bytes
// are on disk.
func (s *Service) checkRoom(rules rules, size, have int64) error {
	if size > rules.maxSize {
		return noRoom("the %s has at least %d bytes, and %s is %d", rules.noun, size, rules.maxSizeName, rules.maxSize)
	}
	free, err := s.freeSpace()
	if err != nil {
		return err
	}
	if room := free - spaceReserve; size-have > room {
		return noRoom("the %s needs %d more bytes, and download_dir has room for %d", rules.noun, size-have, max(room, 0))
	}
	return nil
}

func (s *Service) freeSpace() (int64, error) {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(s.deps.Dir, &volume); err != nil {
		return 0, fmt.Errorf("download_dir: %w", err)
	}
	if volume.Blocks == 0 { // ramfs has no size.
		return math.MaxInt64, nil
	}
	return int64(volume.Bavail) * int64(volume.Bsize), nil //nolint:unconvert // Bsize has 32 bits on ARM and MIPS.
}

// stateLacksRoom says that a save has failed for lack of space, or that other
// programs have used up most of the reserve.
func (s *Service) stateLacksRoom() bool {
	free, err := s.freeSpace()
	return errors.Is(s.deps.Store.Err(), syscall.ENOSPC) || err == nil && free < spaceReserve/4
}
