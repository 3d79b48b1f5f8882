package control

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/status"
)

// Verb is the form of one request.
type Verb struct {
	Name, Arguments string
	// NeedsConnection is set if the request is of use only to a client that stays connected.
	NeedsConnection bool
	least, most     int
	ownerOnly       bool
}

// Verbs lists the requests.
func Verbs() []Verb {
	const many = math.MaxInt
	return []Verb{
		{Name: "status"},
		{Name: "get", Arguments: "PATH...", least: 1, most: many},
		{Name: "set", Arguments: "PATH=VALUE...", least: 1, most: many},
		{Name: "publish", Arguments: "PATH=VALUE...", least: 1, most: many},
		{Name: "withdraw", Arguments: "PATH", least: 1, most: 1},
		{Name: "tie", NeedsConnection: true},
		{Name: "ready"},
		{Name: "inform"},
		{Name: "event", Arguments: "CODE", least: 1, most: many},
		{Name: "transferred", Arguments: "[NAME=VALUE...]", most: many},
		{Name: "standby"},
		{Name: "wake"},
		{Name: "busy", Arguments: "[SECONDS]", most: 1},
		{Name: "idle"},
		{Name: "watch"},
		{Name: "claim", Arguments: "PATH", least: 1, most: 1, NeedsConnection: true},
		{Name: "dhcp", Arguments: "OPTION HEX", least: 1, most: 2, ownerOnly: true},
		{Name: "reset", ownerOnly: true},
	}
}

// FindVerb returns the named verb if it takes that many arguments.
func FindVerb(name string, arguments int) (Verb, error) {
	verbs := Verbs()
	at := slices.IndexFunc(verbs, func(v Verb) bool { return v.Name == name })
	if at < 0 {
		return Verb{}, refuse(Usage, "no such request: %.20q", name)
	}
	if verb := verbs[at]; arguments < verb.least || arguments > verb.most {
		return Verb{}, refuse(Usage, "usage: %s", strings.TrimSpace(name+" "+verb.Arguments))
	}
	return verbs[at], nil
}

func (p *peer) perform(ctx context.Context, name, rest string) error {
	if strings.Count(rest, " ") >= MaxArguments {
		return refuse(Limit, "a request holds at most %d arguments", MaxArguments)
	}
	args, err := parseWords(rest)
	if err != nil {
		return err
	}
	verb, err := FindVerb(name, len(args))
	switch {
	case err != nil:
		return err
	case verb.ownerOnly && !p.owner:
		return refuse(Denied, "%s: only the agent's own user may do this", name)
	case (name == "set" || name == "reset") && p.software.HasClaims():
		// It could wait for a write that only this connection can answer.
		return refuse(Usage, "a connection that has claimed cannot %s: open a second one", name)
	}
	switch name {
	case "status":
		return p.status()
	case "get":
		return p.get(ctx, args)
	case "set":
		return p.set(ctx, args)
	case "publish":
		return p.publish(ctx, args)
	case "withdraw":
		return p.withdraw(ctx, args[0])
	case "tie":
		p.tied = true
		return nil
	case "ready":
		p.backend.Ready()
		return nil
	case "inform":
		return p.backend.Inform()
	case "event":
		return p.backend.RaiseEvent(strings.Join(args, " "))
	case "transferred":
		return p.transferred(args)
	case "standby":
		return p.backend.Standby()
	case "wake":
		return p.backend.Wake()
	case "busy":
		return p.beBusy(args)
	case "idle":
		p.setBusy(false)
		p.busy.lease(0)
		return nil
	case "watch":
		p.watch()
		return nil
	case "claim":
		return p.claim(ctx, args[0])
	case "dhcp":
		return p.dhcp(args[0], strings.Join(args[1:], ""))
	case "reset":
		return p.backend.Reset(ctx)
	}
	return refuse(Usage, "%s is not served", name)
}

func (p *peer) status() error {
	status := p.backend.Status()
	if !p.owner {
		hideACS(&status)
		hideControllers(&status)
	}
	line, err := statusLine(status)
	if err == nil {
		p.send(line, false)
	}
	return err
}

func statusLine(s Status) ([]byte, error) {
	if s.PendingEvents == nil {
		s.PendingEvents = []string{}
	}
	if s.Transfers == nil {
		s.Transfers = []status.Transfer{}
	}
	text, err := json.Marshal(s)
	return []byte("status " + string(text) + "\n"), err
}

// hideACS drops a session's error too, which can name the host, the user or a redirect.
func hideACS(s *Status) {
	if s.LastSession != nil && s.LastSession.Error != "" {
		const vague = "the session failed; only the agent's own user may see why"
		if s.Reason == s.LastSession.Error {
			s.Reason = vague
		}
		s.LastSession = new(*s.LastSession)
		s.LastSession.Error = vague
	}
	s.ACSURL = ""
	s.ConnectionRequest.URL = ""
	s.ConnectionRequest.Others = nil
}

func (p *peer) get(ctx context.Context, paths []string) error {
	err := p.model.Get(ctx, paths, func(param *datamodel.Param) {
		p.send(formatLine("value", param.Type.String(), param.Path+"="+param.Value), false)
	})
	var refusal *datamodel.Error
	if errors.As(err, &refusal) && refusal.Reason == datamodel.UnknownPath {
		return cmp.Or(p.missingDot(ctx, refusal.Path), err)
	}
	return err
}

// missingDot returns an error if path is an object's but for the final dot.
func (p *peer) missingDot(ctx context.Context, path string) error {
	if datamodel.Path(path).HasWildcard() || p.model.Resolve(ctx, path+".") == nil {
		return nil
	}
	return refuse(Unknown, "%s is an object, so its path ends in a dot", path)
}

func (p *peer) set(ctx context.Context, args []string) error {
	changes, err := ParseAssignments(args)
	if err != nil {
		return err
	}
	requests := make([]datamodel.Request, len(changes))
	for i, change := range changes {
		requests[i].Change = change
	}
	return p.backend.SetAs(ctx, p.role, requests)
}

func (p *peer) publish(ctx context.Context, args []string) error {
	values, err := ParseAssignments(args)
	if err != nil {
		return err
	}
	p.published = true
	return p.software.Publish(ctx, p.model, values)
}

func (p *peer) withdraw(ctx context.Context, prefix string) error {
	if !datamodel.Path(prefix).IsRooted() {
		return refuse(Unknown, "expected a path that begins with %q", datamodel.RootPath)
	}
	if p.backend.External().Withdraw(p.model, prefix) == nil {
		return p.missingDot(ctx, prefix)
	}
	return nil
}

func (p *peer) beBusy(args []string) error {
	if len(args) == 0 {
		p.setBusy(true)
		return nil
	}
	const most = int(MaxBusy / time.Second)
	seconds, err := strconv.Atoi(args[0])
	if err != nil || seconds < 1 || seconds > most {
		return refuse(Invalid, "expected a number of seconds from 1 to %d", most)
	}
	p.busy.lease(time.Duration(seconds) * time.Second)
	return nil
}

func (p *peer) dhcp(option, payload string) error {
	number, err := strconv.ParseUint(option, 10, 16)
	if err != nil {
		return refuse(Invalid, "expected an option number, such as 43")
	}
	// dhclient writes bytes with colons between them and no leading zeros.
	if octets := strings.Split(payload, ":"); len(octets) > 1 {
		for i, octet := range octets {
			if len(octet) == 1 {
				octets[i] = "0" + octet
			}
		}
		payload = strings.Join(octets, "")
	}
	data, err := hex.DecodeString(payload)
	if err != nil {
		return refuse(Invalid, "expected the option's payload in hex")
	}
	return p.backend.DHCP(int(number), data)
}

// hideControllers leaves only whether each is connected.
func hideControllers(s *Status) {
	for i, controller := range s.Controllers {
		s.Controllers[i] = status.Controller{Connected: controller.Connected}
	}
}
