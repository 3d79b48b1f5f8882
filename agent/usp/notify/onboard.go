package notify

import (
	"slices"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxIgnoredOnBoardRequests is how often the box offers itself to a controller
// that sends it requests, and so knows it, but answers no Notify.
const maxIgnoredOnBoardRequests = 3

func (r *recipient) newOnBoardRequest() *notification {
	host := r.service.Host
	request := &wire.OnBoardRequest{OUI: host.OUI, ProductClass: host.ProductClass, SerialNumber: host.Serial, AgentVersions: wire.SupportedVersions}
	return r.newNotification(nil, request, r.now())
}

// offerOnBoarding is the box's own request (R-NOT.5). It is called under the lock.
func (r *recipient) offerOnBoarding() {
	if slices.ContainsFunc(r.queue, (*notification).isOnBoardRequest) {
		return
	}
	n := r.newOnBoardRequest()
	n.isVoluntary = true
	r.enqueue(n)
}

// requestOnBoarding is SendOnBoardRequest(), which is retried until it is answered (R-NOT.6a).
func (r *recipient) requestOnBoarding() {
	r.update(func() { r.enqueue(r.newOnBoardRequest()) })
	r.save()
}

// givesUpOnBoarding is called under the lock.
func (r *recipient) givesUpOnBoarding(n *notification) bool {
	if !n.isVoluntary || !r.link.hasSpoken || n.attempts < maxIgnoredOnBoardRequests || n.due > r.now() {
		return false
	}
	r.service.Host.Log.Info("the controller knows the box but does not answer its OnBoardRequest", "controller", r.controller.ID)
	r.noteOnBoard()
	return true
}

func (r *recipient) noteOnBoard() {
	r.flash.mustWrite = r.flash.mustWrite || !r.isOnBoard
	r.isOnBoard = true
}
