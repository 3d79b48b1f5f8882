package main

import (
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/control"
)

const orderHelp = `

BOX is a serial, or OUI-ProductClass-Serial where serials collide. The running ACS
sends the box a connection request if it can, and otherwise waits for its next
session. Interrupting withdraws an order that has not yet been sent.`

type (
	verb = verbOf[acs.Request]
	// declareVerb adds a verb's own flags.
	declareVerb = func(*pflag.FlagSet) buildRequest
	// buildRequest turns a verb's operands into a request, once its flags are parsed.
	buildRequest = func(operands []string) (acs.Request, error)
)

func acsOperator() operator[acs.Request, acs.Answer] {
	return operator[acs.Request, acs.Answer]{
		server: control.Server{Command: "acs", Title: "ACS"}, verbs: verbs(), boxHelp: orderHelp,
		canCarry: fitsXML, cannotCarry: "XML cannot carry control characters or text that is not UTF-8",
		format: func(request acs.Request, answer acs.Answer) (string, any, error) {
			text, value := formatAnswer(request, answer)
			return text, value, nil
		},
	}
}

func verbs() []verb {
	return append([]verb{
		{"list", "", 0, 0, "Lists the boxes that have informed.", declareList},
		{"events", "[BOX]", 0, 1, "Lists the newest events, oldest first.", declareEvents},
	}, orderVerbs()...)
}

func declareList(*pflag.FlagSet) buildRequest {
	return func([]string) (acs.Request, error) { return acs.Request{}, nil }
}

func declareEvents(flags *pflag.FlagSet) buildRequest {
	var query acs.EventQuery
	flags.StringVar(&query.Code, "event", "", "only events with this `CODE`, such as '1 BOOT'")
	newest := declareNewest(flags, "events")
	return func(operands []string) (_ acs.Request, err error) {
		query.Box = strings.Join(operands, "")
		query.Since, query.Limit, err = newest()
		return acs.Request{Events: &query}, err
	}
}

func fitsXML(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })
}
