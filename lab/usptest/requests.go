package usptest

import (
	"context"
	"errors"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/patience"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
)

// Send sends bytes as they are, such as those of wire.Encode, once the box is connected.
func (c *Controller) Send(t testing.TB, data []byte) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience.Timeout())
	defer cancel()
	if err := c.Bench.Send(ctx, "", data); err != nil {
		t.Fatal(err)
	}
}

// Try sends a request once the box is connected, and returns its response or its Error.
func (c *Controller) Try(t testing.TB, request wire.Body) (wire.Body, *wire.Error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience.Timeout())
	defer cancel()
	response, err := c.Bench.Do(ctx, "", request)
	failure, refused := errors.AsType[*wire.Error](err)
	if err != nil && !refused {
		t.Fatalf("%T: %v", request, err)
	}
	return response, failure
}

// Do is Try for a request that must get a response, such as a *wire.GetResp.
func Do[Response wire.Body](t testing.TB, c *Controller, request wire.Body) Response {
	t.Helper()
	body, failure := c.Try(t, request)
	response, ok := body.(Response)
	if !ok {
		t.Fatalf("%+v got %T, %v", request, body, failure)
	}
	return response
}

// succeed is Do for a request of which no part may fail.
func succeed[Response wire.Body](t testing.TB, c *Controller, request wire.Body, err error) Response {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	response := Do[Response](t, c, request)
	if err := errors.Join(controller.Failures(response)...); err != nil {
		t.Fatalf("%+v: %v", request, err)
	}
	return response
}

// Get returns the values below the paths, by their whole names. Here and below, any failure fails the test.
func (c *Controller) Get(t testing.TB, paths ...string) map[string]string {
	t.Helper()
	return controller.Values(succeed[*wire.GetResp](t, c, &wire.Get{Paths: paths}, nil)).Map()
}

// Set writes values, each given as PATH=VALUE.
func (c *Controller) Set(t testing.TB, assignments ...string) {
	t.Helper()
	request, err := controller.NewSet(assignments)
	succeed[*wire.SetResp](t, c, request, err)
}

// Add makes a row with values, each given as NAME=VALUE, and returns its path.
func (c *Controller) Add(t testing.TB, table string, assignments ...string) string {
	t.Helper()
	request, err := controller.NewAdd(table, assignments)
	return succeed[*wire.AddResp](t, c, request, err).Results[0].Path
}

// Delete removes rows.
func (c *Controller) Delete(t testing.TB, paths ...string) {
	t.Helper()
	succeed[*wire.DeleteResp](t, c, &wire.Delete{Paths: paths}, nil)
}

// Operate runs a command with arguments, each given as NAME=VALUE.
func (c *Controller) Operate(t testing.TB, command, key string, arguments ...string) wire.OperateResult {
	t.Helper()
	request, err := controller.NewOperate(command, key, arguments)
	return succeed[*wire.OperateResp](t, c, request, err).Results[0]
}

// Subscribe adds an enabled subscription, such as one of the kind "ValueChange", and returns
// its path. references are separated by commas. more holds further values, such as "NotifRetry=true".
func (c *Controller) Subscribe(t testing.TB, id, kind, references string, more ...string) string {
	t.Helper()
	return c.Add(t, controller.SubscriptionTable, append(controller.Subscription(kind, references), append(more, "ID="+id)...)...)
}
