package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

const maxRequest = 4 << 20

// line is one JSON line of a response: notes, then an error or an answer.
type line[Answer any] struct {
	Note, Error string
	Answer      *Answer
}

// Handler serves requests with a function, which may send notes while it works.
func Handler[Request, Answer any](respond func(ctx context.Context, request Request, note func(string)) (Answer, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		send := func(l line[Answer]) {
			_ = json.NewEncoder(w).Encode(l) // a client that has gone ends the request's context
			_ = http.NewResponseController(w).Flush()
		}
		var request Request
		var answer Answer
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err == nil {
			answer, err = respond(r.Context(), request, func(text string) { send(line[Answer]{Note: text}) })
		}
		if err != nil {
			send(line[Answer]{Error: err.Error()})
		} else {
			send(line[Answer]{Answer: &answer})
		}
	})
}

// Ask sends one request over a connection to a server's Handler.
// Ending ctx withdraws an order that has not yet reached its box.
func Ask[Answer any](ctx context.Context, conn net.Conn, request any, note func(string)) (none Answer, err error) {
	defer conn.Close()
	body, err := json.Marshal(request)
	if err != nil {
		return none, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://stblab/", bytes.NewReader(body))
	if err != nil {
		return none, err
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	response, err := transport.RoundTrip(post)
	if err == nil {
		defer response.Body.Close()
		for lines := json.NewDecoder(response.Body); err == nil; {
			var next line[Answer]
			err = lines.Decode(&next)
			switch {
			case next.Answer != nil:
				return *next.Answer, nil
			case next.Error != "":
				return none, errors.New(next.Error)
			case next.Note != "":
				note(next.Note)
			}
		}
	}
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	return none, fmt.Errorf("the connection to the server was lost: %w", err)
}
