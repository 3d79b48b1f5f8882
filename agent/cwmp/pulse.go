package cwmp

import "slices"

// notePulses remembers the watched parameters that have changed and changed back,
// which no reading can show.
func (c *Client) notePulses(paths []string) {
	c.updateSnapshot(func(s *snapshot) {
		for _, path := range paths {
			if c.isNotified(path) && !slices.Contains(s.pulsed, path) {
				s.pulsed = append(s.pulsed, path)
			}
		}
	})
}

// markPulses has the next scan take those parameters for changed.
func (c *Client) markPulses() {
	var paths []string
	c.updateSnapshot(func(s *snapshot) { paths, s.pulsed = s.pulsed, nil })
	c.lightweight.watcher.MarkChanged(paths)
	c.watcher.MarkChanged(slices.DeleteFunc(paths, func(path string) bool { return !c.model.IsWatched(path) }))
}
