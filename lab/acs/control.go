package acs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// Request is what an operator asks. With neither field it lists the boxes.
type Request struct {
	Events *EventQuery
	Order  *Order
}

// Answer has the field that fits the Request.
type Answer struct {
	Boxes    []Box
	Events   []Event
	Response Message `json:",omitzero"`
}

// line is one JSON line of a response: notes, then an error or an answer.
type line struct {
	Note, Error string
	Answer      *Answer
}

func (s *Server) controlHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		send := func(l line) {
			_ = json.NewEncoder(w).Encode(l) // a client that has gone ends the request's context
			_ = http.NewResponseController(w).Flush()
		}
		if answer, err := s.answer(w, r, func(text string) { send(line{Note: text}) }); err != nil {
			send(line{Error: err.Error()})
		} else {
			send(line{Answer: &answer})
		}
	})
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, note func(string)) (answer Answer, err error) {
	var request Request
	body, err := readBody(w, r, 4<<20)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	switch {
	case err != nil:
	case request.Order != nil:
		answer.Response.Message, err = s.Do(r.Context(), *request.Order, note)
	case request.Events != nil:
		answer.Events, err = s.Events(*request.Events)
	default:
		answer.Boxes = s.Boxes()
	}
	return answer, err
}

// Ask sends one request over a connection to a Server's control listener.
// Ending ctx withdraws an order that has not yet reached its box.
func Ask(ctx context.Context, control net.Conn, request Request, note func(string)) (Answer, error) {
	defer control.Close()
	body, err := json.Marshal(request)
	if err != nil {
		return Answer{}, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://acs/", bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return control, nil }}
	response, err := transport.RoundTrip(post)
	if err == nil {
		defer response.Body.Close()
		for lines := json.NewDecoder(response.Body); err == nil; {
			var next line
			err = lines.Decode(&next)
			switch {
			case next.Answer != nil:
				return *next.Answer, nil
			case next.Error != "":
				return Answer{}, errors.New(next.Error)
			case next.Note != "":
				note(next.Note)
			}
		}
	}
	if ctx.Err() != nil {
		return Answer{}, context.Cause(ctx)
	}
	return Answer{}, fmt.Errorf("the connection to the ACS was lost: %w", err)
}
