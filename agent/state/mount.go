package state

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/moby/sys/mountinfo"
)

var errNotMounted = errors.New("is not mounted")

// CheckMount returns an error unless Mount is empty or mounted.
func (p Place) CheckMount() error { return checkMount(p.Mount) }

func checkMount(mountPoint string) error {
	if mountPoint == "" {
		return nil
	}
	mounted, err := mountinfo.Mounted(mountPoint)
	switch {
	case mounted:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot tell whether %s is mounted: %w", mountPoint, err)
	}
	return fmt.Errorf("%s %w", mountPoint, errNotMounted)
}

// mountPointOf is empty if the kernel does not say.
func mountPointOf(dir string) string {
	mount, err := mountinfo.MountOf(dir)
	if err != nil {
		return ""
	}
	return mount.Mountpoint
}
