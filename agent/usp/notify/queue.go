package notify

import (
	"cmp"
	"slices"
)

// The bounds on what waits for one controller.
const (
	maxQueued      = 1000
	maxQueuedBytes = 256 << 10
)

// queue has one controller's notifications, the oldest first.
type queue []*notification

// add puts n in the place of what it outdates. It returns what there is no room for:
// the least important, and of those the oldest. One of any size can wait alone.
func (q *queue) add(n *notification) (dropped []*notification) {
	for _, old := range q.remove(func(old *notification) bool { return old.isOutdatedBy(n) }) {
		// A value that keeps changing must neither put off its notification, nor be saved again.
		n.firstDue = min(n.firstDue, old.firstDue)
		n.isSaved = old.isSaved && n.isChange()
		if old.attempts == 0 {
			n.due = min(n.due, old.due)
		}
	}
	*q = append(*q, n)
	size := 0
	for _, each := range *q {
		size += each.size
	}
	for len(*q) > maxQueued || size > maxQueuedBytes && len(*q) > 1 {
		least := slices.MinFunc(*q, func(a, b *notification) int { return cmp.Compare(a.importance(), b.importance()) })
		q.remove(is(least))
		size -= least.size
		dropped = append(dropped, least)
	}
	return dropped
}

func is(n *notification) func(*notification) bool {
	return func(other *notification) bool { return other == n }
}

func (q *queue) remove(goes func(*notification) bool) (removed []*notification) {
	*q = slices.DeleteFunc(*q, func(n *notification) bool {
		if !goes(n) {
			return false
		}
		removed = append(removed, n)
		return true
	})
	if len(*q) == 0 {
		*q = nil // An idle agent keeps no array.
	}
	return removed
}

// follow puts each notification under its row's present settings, and removes those
// whose row is gone or disabled, or no longer asks for the retry that they wait for.
func (q *queue) follow(subscriptions []*subscription) (removed []*notification) {
	return q.remove(func(n *notification) bool {
		if n.cause == nil {
			return false
		}
		present := findRow(subscriptions, n.cause.row)
		if present == nil || n.attempts > 0 && !present.retry {
			return true
		}
		n.cause = present
		return false
	})
}
