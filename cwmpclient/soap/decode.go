package soap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"
)

// maxID bounds what a reply has to echo.
const maxID = 1024

// BareFault is the error for a fault of SOAP's own, such as a server gives for a
// namespace or header that it does not know.
type BareFault struct {
	Reason string // left out of Error, since it may echo a secret
}

func (*BareFault) Error() string { return "SOAP fault without a CWMP fault in it" }

// ArgumentError reports a well-formed envelope whose arguments break the schema. A
// request like that is answered with a fault, and the session goes on.
type ArgumentError struct {
	Method  string
	Problem string // names the argument and never quotes its value
}

func (e *ArgumentError) Error() string { return e.Method + ": " + e.Problem }

// Decode reads an envelope. With an *ArgumentError the headers and the type of
// the body are still valid; with any other error nothing is.
func Decode(data []byte, limits Limits) (Envelope, error) {
	root, err := parse(data, limits)
	if err != nil {
		return Envelope{}, err
	}
	if strings.EqualFold(root.Tag, "html") {
		return Envelope{}, errors.New("<html> is not a SOAP 1.1 envelope")
	}
	if root.Tag != "Envelope" || root.NamespaceURI() != envelopeNamespace {
		return Envelope{}, errors.New("the document is not a SOAP 1.1 envelope")
	}
	body := firstChild(root, "Body")
	if body == nil || len(body.ChildElements()) != 1 {
		return Envelope{}, errors.New("the SOAP body must hold exactly one message")
	}
	element := firstChild(body, "")
	var e Envelope
	switch namespace := element.NamespaceURI(); {
	case element.Tag == "Fault":
		reason, _ := textOf(firstChild(element, "faultstring"))
		element = firstChild(firstChild(element, "detail"), "Fault")
		if element == nil {
			return Envelope{}, &BareFault{Reason: reason}
		}
		e.Body = &Fault{}
	case namespace == "" || strings.HasPrefix(namespace, namespacePrefix):
		e.Body = New(element.Tag)
	default:
		e.Body = &Unknown{Name: element.Tag}
	}
	e.Version = versionOfNamespace(element.NamespaceURI())
	e.readHeaders(firstChild(root, "Header"))
	if len(e.ID) > maxID {
		return Envelope{}, fmt.Errorf("%w of %d bytes for its ID", ErrLimit, maxID)
	}

	c := codec{element: element}
	e.Body.describe(&c)
	if c.problem != "" {
		return e, &ArgumentError{Method: e.Body.Method(), Problem: c.problem}
	}
	return e, nil
}

func (e *Envelope) readHeaders(parent *etree.Element) {
	header := func(name string) string {
		text, _ := textOf(firstChild(parent, name))
		return text
	}
	e.ID = header("ID")
	e.HoldRequests = isTrue(strings.TrimSpace(header("HoldRequests")))
	if text := header("UseCWMPVersion"); text != "" {
		e.UseVersion = cmp.Or(parseVersion(text), OtherVersion)
	}
	for text := range strings.SplitSeq(header("SupportedCWMPVersions"), ",") {
		if version := parseVersion(text); version != 0 && !slices.Contains(e.SupportedVersions, version) {
			e.SupportedVersions = append(e.SupportedVersions, version)
		}
	}
	if text := strings.TrimSpace(header("SessionTimeout")); text != "" {
		seconds, _ := strconv.ParseUint(text, 10, 32) // only a hint, so nonsense counts as absent
		e.SessionTimeout = time.Duration(seconds) * time.Second
	}
}
