package acs

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// task is a chain of requests that runs within one session.
type task struct {
	// start returns the first request, given the ACS's address as the box knows it.
	start func(origin url.URL) soap.Message
	// then takes the response to each request, and returns the next one or nil.
	then func(response soap.Message) soap.Message
	// refused, if not nil, is called when the box answers with a fault.
	refused func()
	// request is the one under way, and response the last that the box gave.
	request, response soap.Message
	done              chan error
}

func newTask(request soap.Message) *task {
	return &task{
		start: func(url.URL) soap.Message { return request },
		then:  func(soap.Message) soap.Message { return nil },
		done:  make(chan error, 1),
	}
}

func (s *Server) takeTask(b *box) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(b.tasks) == 0 {
		return nil
	}
	next := b.tasks[0]
	b.tasks = slices.Delete(b.tasks, 0, 1)
	return next
}

// perform queues t, makes a connection request and waits for the last response. If ctx
// ends before t has been sent, it never will be.
func (s *Server) perform(ctx context.Context, b *box, t *task, note func(string)) (soap.Message, error) {
	s.mu.Lock()
	b.tasks = append(b.tasks, t)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		b.tasks = slices.DeleteFunc(b.tasks, func(queued *task) bool { return queued == t })
	}()
	if err := s.requestConnection(ctx, b); err != nil {
		note("waiting for the box's next session: " + err.Error())
	}
	if err := await(ctx, t.done); err != nil {
		return nil, err
	}
	return t.response, nil
}

func await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// provision makes the task that gives a box connection request credentials.
func (s *Server) provision(b *box, root string) *task {
	values := []soap.ParameterValue{
		{Name: root + ".ManagementServer.ConnectionRequestUsername", Value: "stblab"},
		{Name: root + ".ManagementServer.ConnectionRequestPassword", Value: rand.Text()},
	}
	t := newTask(&soap.SetParameterValues{ParameterList: values})
	t.then = func(soap.Message) soap.Message {
		s.rememberLogin(b, values)
		return nil
	}
	t.refused = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		b.refusedLogin = true
	}
	return t
}

// rememberLogin keeps the connection request credentials among values that a box has accepted.
func (s *Server) rememberLogin(b *box, values []soap.ParameterValue) {
	_ = s.update(b, func() []Event { // a failed write stops Serve
		for _, value := range values {
			if strings.HasSuffix(value.Name, ".ManagementServer.ConnectionRequestUsername") {
				b.login.Username = value.Value
			} else if strings.HasSuffix(value.Name, ".ManagementServer.ConnectionRequestPassword") {
				b.login.Password = value.Value
			}
		}
		return nil
	})
}
