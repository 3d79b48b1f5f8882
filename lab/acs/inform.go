package acs

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
)

// Bounds on what one Inform can make the ACS hold.
const (
	maxInformBytes = 512 << 10
	maxEvents      = 64 // TR-069 A.3.3.1
	maxFieldLength = 1024
)

const requestURLSuffix = ".ManagementServer.ConnectionRequestURL"

func (s *Server) serveCWMP(w http.ResponseWriter, r *http.Request) {
	current := s.sessionOf(r)
	limit := maxInformBytes
	if current != nil {
		limit = soap.ACSLimits().Bytes
	}
	body, err := readBody(w, r, limit)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(w, fmt.Sprintf("the envelope exceeds %d bytes", limit), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errUnknownEncoding):
		http.Error(w, err.Error(), http.StatusUnsupportedMediaType)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case current != nil:
		current.exchange(body).send(w)
	case s.authenticate(w, r):
		s.admit(r, body).send(w)
	}
}

// authenticate checks the request that opens a session; later requests need only its cookie.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) bool {
	login := s.config.Login
	if login.Username == "" {
		return true
	}
	_, err := s.digest.Verify(r.Header.Get("Authorization"), r.Method, r.RequestURI, func(name string) (string, bool) {
		return login.Password, name == login.Username
	})
	if err != nil {
		w.Header().Set("WWW-Authenticate", s.digest.Challenge(err))
		w.WriteHeader(http.StatusUnauthorized)
	}
	return err == nil
}

// admit refuses before parsing, since a refusal has to be cheap.
func (s *Server) admit(r *http.Request, body []byte) (answer reply) {
	if len(body) == 0 {
		return reply{}
	}
	work := func() { answer = s.openSession(r, body) }
	if !s.limiter.Admit() {
		return s.refuse()
	}
	if !s.config.has(WorkerPool) {
		work()
	} else if !s.pool.run(work) {
		return s.refuse()
	}
	return answer
}

func (s *Server) refuse() reply {
	s.refused.Add(1)
	answer := reply{status: http.StatusServiceUnavailable, problem: "too many sessions"}
	if s.config.RetryAfter > 0 {
		answer.retryAfter = strconv.Itoa(int(s.config.RetryAfter.Seconds()))
	}
	return answer
}

func (s *Server) openSession(r *http.Request, body []byte) reply {
	request, err := s.decodeInform(body)
	if errors.As(err, new(*soap.ArgumentError)) {
		return faultReply(request, soap.ACSInvalidArguments, err.Error())
	} else if err != nil {
		return reply{status: http.StatusBadRequest, problem: err.Error()}
	}
	inform, ok := request.Body.(*soap.Inform)
	if !ok {
		return reply{status: http.StatusBadRequest, problem: "a session begins with an Inform, and goes on with its cookie"}
	}
	details, root := detailsOf(inform, r.RemoteAddr)
	if err := checkInform(inform, details); err != nil {
		return faultReply(request, soap.ACSInvalidArguments, err.Error())
	}
	b := s.findOrAdd(details.Identity)
	if b == nil {
		return faultReply(request, soap.ACSResourcesExceeded, fmt.Sprintf("this ACS holds at most %d boxes", maxBoxes))
	}
	now := time.Now()
	events := make([]Event, len(inform.Event))
	bootstrap := false
	for i, event := range inform.Event {
		events[i] = Event{details.Identity, now, event.Code, event.CommandKey}
		bootstrap = bootstrap || event.Code == "0 BOOTSTRAP"
	}
	provision := s.config.Provision && root != ""
	err = s.update(b, func() []Event {
		// Every session tries to provision a box until its row has a password, so a
		// session that breaks off, or a restart of the ACS, only delays that.
		if provision && bootstrap {
			b.login = digest.Credentials{}
			b.refusedLogin = false
		}
		provision = provision && b.login.Password == "" && !b.refusedLogin
		// A heartbeat need not repeat what is known.
		if details.RequestURL != "" || b.RequestURL == "" {
			b.Address, b.RequestURL = details.Address, details.RequestURL
		}
		if details.SoftwareVersion != "" {
			b.SoftwareVersion = details.SoftwareVersion
		}
		b.lastSeen = now
		return events
	})
	if err != nil {
		return faultReply(request, soap.ACSInternalError, "the database failed")
	}
	s.informs.Add(1)
	s.logInform(details, inform)

	answer := soap.Envelope{Version: namespaceOf(request), ID: request.ID, Body: &soap.InformResponse{}}
	for _, offered := range request.SupportedVersions {
		if offered <= soap.V14 {
			answer.UseVersion = max(answer.UseVersion, offered)
			answer.Version = answer.UseVersion
		}
	}
	opened := &session{server: s, box: b, version: answer.Version, origin: originOf(r)}
	if provision {
		opened.first = s.provision(b, root)
	}
	opened.begin()
	if s.config.has(ReadyResponses) {
		return reply{envelope: s.ready.encode(answer), cookie: opened.cookie}
	}
	return reply{envelope: soap.Encode(answer), cookie: opened.cookie}
}

func (s *Server) decodeInform(body []byte) (soap.Envelope, error) {
	if s.config.has(ReadyResponses) {
		return s.templates.decode(body)
	}
	return soap.Decode(body, soap.ACSLimits())
}

// detailsOf also returns the name of the data model's root object.
func detailsOf(inform *soap.Inform, peer string) (details Details, root string) {
	details.Identity = Identity{inform.DeviceID.OUI, inform.DeviceID.ProductClass, inform.DeviceID.SerialNumber}
	details.Address, _, _ = net.SplitHostPort(peer)
	for _, parameter := range inform.ParameterList {
		if before, found := strings.CutSuffix(parameter.Name, requestURLSuffix); found {
			root, details.RequestURL = before, parameter.Value
		} else if strings.HasSuffix(parameter.Name, "Device.DeviceInfo.SoftwareVersion") {
			details.SoftwareVersion = parameter.Value
		}
	}
	if target, err := url.Parse(details.RequestURL); err == nil && target.Hostname() != "" {
		details.Address = target.Hostname()
	}
	return details, root
}

func checkInform(inform *soap.Inform, details Details) error {
	longest := max(len(details.OUI), len(details.ProductClass), len(details.Serial), len(details.RequestURL), len(details.SoftwareVersion))
	for _, event := range inform.Event {
		longest = max(longest, len(event.Code), len(event.CommandKey))
	}
	switch {
	case details.Serial == "":
		return errors.New("SerialNumber is empty")
	case len(inform.Event) > maxEvents:
		return fmt.Errorf("more than %d events", maxEvents)
	case longest > maxFieldLength:
		return fmt.Errorf("an identifier, event, URL or version exceeds %d bytes", maxFieldLength)
	}
	return nil
}

func originOf(r *http.Request) url.URL {
	if r.TLS != nil {
		return url.URL{Scheme: "https", Host: r.Host}
	}
	return url.URL{Scheme: "http", Host: r.Host}
}

// isForced reports whether a parameter is in every Inform, changed or not.
func isForced(name string) bool {
	return slices.Contains([]string{
		"RootDataModelVersion", "DeviceSummary", "SpecVersion", "HardwareVersion",
		"ParameterKey", "ConnectionRequestURL", "AliasBasedAddressing",
	}, name[strings.LastIndexByte(name, '.')+1:])
}

func (s *Server) logInform(details Details, inform *soap.Inform) {
	if s.log == nil {
		return
	}
	var codes, values []string
	for _, event := range inform.Event {
		codes = append(codes, event.Code)
	}
	line := strings.Join(codes, ", ")
	if inform.RetryCount > 0 {
		line += fmt.Sprintf("  (retry %d)", inform.RetryCount)
	}
	for _, parameter := range inform.ParameterList {
		if slices.Contains(codes, "4 VALUE CHANGE") && !isForced(parameter.Name) && !strings.HasSuffix(parameter.Name, "Password") {
			values = append(values, "  "+parameter.Name+"="+parameter.Value)
		}
	}
	s.print(details.Serial, details.Address+"  "+line+strings.Join(values, ""))
}
