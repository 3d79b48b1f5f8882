package client

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mellium.im/sasl"
)

// maxIterations bounds the work that a server can ask of the box. Prosody asks for 10,000.
const maxIterations = 100_000

// ErrAuthentication says that the server and the box do not accept each other's login.
var ErrAuthentication = errors.New("authentication failed")

func chooseMechanism(features Element) (sasl.Mechanism, error) {
	offered, _ := features.Child(nsSASL, "mechanisms")
	for _, mechanism := range []sasl.Mechanism{sasl.ScramSha256, sasl.ScramSha1, sasl.Plain} {
		if slices.ContainsFunc(offered.Children, func(e Element) bool { return strings.TrimSpace(e.Text) == mechanism.Name }) {
			return mechanism, nil
		}
	}
	return sasl.Mechanism{}, errors.New("the server offers none of SCRAM-SHA-256, SCRAM-SHA-1 and PLAIN")
}

// authenticate follows RFC 6120 6.4.
func (s *Session) authenticate(features Element, account Account) error {
	mechanism, err := chooseMechanism(features)
	if err != nil {
		return err
	}
	negotiator := sasl.NewClient(mechanism, sasl.Credentials(func() (username, password, identity []byte) {
		return []byte(account.Username), []byte(account.Password), nil
	}))
	more, response, err := negotiator.Step(nil)
	if err != nil {
		return err
	}
	message := "<auth xmlns='" + nsSASL + "' mechanism='" + mechanism.Name + "'>" + base64.StdEncoding.EncodeToString(response) + "</auth>"
	for {
		answer, err := s.exchange(message)
		switch {
		case err != nil:
			return err
		case answer.Is(nsSASL, "failure"):
			return fmt.Errorf("%w: %s", ErrAuthentication, answer.condition())
		case answer.Is(nsSASL, "success") && !more:
			return nil
		case !more || !answer.Is(nsSASL, "success") && !answer.Is(nsSASL, "challenge"):
			return errNotXMPP
		}
		// SCRAM ends with the server's proof, in a challenge or in the success.
		if more, response, err = step(negotiator, answer.Text); err != nil {
			return fmt.Errorf("%w: %w", ErrAuthentication, err)
		}
		if answer.Is(nsSASL, "success") {
			if more {
				return fmt.Errorf("%w: %w", ErrAuthentication, errNoProof)
			}
			return nil
		}
		message = "<response xmlns='" + nsSASL + "'>" + base64.StdEncoding.EncodeToString(response) + "</response>"
	}
}

var errNoProof = errors.New("the server has not proved that it knows the password")

// step gives a SCRAM message to the negotiator. That does as many iterations as it
// is told, and never returns from a message whose last field is malformed.
func step(negotiator *sasl.Negotiator, encoded string) (more bool, response []byte, err error) {
	message, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil {
		return false, nil, errNoProof
	}
	for field := range strings.SplitSeq(string(message), ",") {
		name, value, _ := strings.Cut(field, "=")
		if len(name) != 1 || value == "" {
			return false, nil, errNoProof
		}
		if count, err := strconv.Atoi(value); name == "i" && (err != nil || count < 1 || count > maxIterations) {
			return false, nil, fmt.Errorf("SCRAM's iteration count is not between 1 and %d", maxIterations)
		}
	}
	if more, response, err = negotiator.Step(message); err != nil {
		return false, nil, errNoProof
	}
	return more, response, nil
}
