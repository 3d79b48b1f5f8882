//go:build qemu

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	requestsInSession = 18
	// Every third request books an Inform, unless the box may have this many.
	maxBookings = 12
	// firstSet keeps the numbers, as intervals, far beyond the test's length.
	firstSet = 1_000_000
)

// numberedSet gives all its parameters, and ParameterKey, the value n.
func numberedSet(n int) *soap.SetParameterValues {
	value := strconv.Itoa(n)
	request := setValues(
		"Device.DeviceInfo.ProvisioningCode", value, server+"PeriodicInformInterval", value,
		server+"ConnectionRequestUsername", value, server+"STUNUsername", value)
	request.ParameterKey = value
	return request
}

// churn is an ACS that keeps the box writing, and notes each acknowledgement as
// it arrives, since a session that is cut has no end.
type churn struct {
	mu  sync.Mutex
	acs *acstest.ACS
	// driving is false while the test asks its own questions.
	driving bool
	// left counts down the requests of this session.
	left int

	sentSet, acknowledgedSet int
	// booked holds the keys that are acknowledged and not yet delivered.
	booked      map[string]bool
	lastBooking string

	sets, bookings int // acknowledged
	faults         []*soap.Fault
}

func (c *churn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	envelope, _ := soap.Decode(body, soap.ACSLimits()) // An empty POST has no message, and acstest judges the rest.
	c.note(envelope.Body).ServeHTTP(w, r)
}

func (c *churn) note(message soap.Message) *acstest.ACS {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch message := message.(type) {
	case *soap.Inform:
		for _, event := range message.Event {
			delete(c.booked, event.CommandKey)
		}
		c.left = requestsInSession
		return c.acs
	case *soap.SetParameterValuesResponse:
		c.acknowledgedSet = c.sentSet
		c.sets++
	case *soap.ScheduleInformResponse:
		c.booked[c.lastBooking] = true
		c.bookings++
	case *soap.Fault:
		c.faults = append(c.faults, message)
	}
	if c.driving && c.left > 0 {
		c.acs.Queue(c.nextRequest())
	}
	return c.acs
}

func (c *churn) nextRequest() soap.Message {
	c.left--
	if c.left%3 == 0 && len(c.booked) < maxBookings {
		c.lastBooking = fmt.Sprint("after-", c.sentSet)
		return &soap.ScheduleInform{DelaySeconds: 1, CommandKey: c.lastBooking}
	}
	c.sentSet++
	return numberedSet(c.sentSet)
}

func (c *churn) with(use func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use()
}
