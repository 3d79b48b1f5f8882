package acs

import "context"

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

func (s *Server) answer(ctx context.Context, request Request, note func(string)) (answer Answer, err error) {
	switch {
	case request.Order != nil:
		answer.Response.Message, err = s.Do(ctx, *request.Order, note)
	case request.Events != nil:
		answer.Events, err = s.Events(*request.Events)
	default:
		answer.Boxes = s.Boxes()
	}
	return answer, err
}
