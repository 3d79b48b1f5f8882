package diagnostics

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

const maxAddresses = 10 // the length of IPAddresses

// AnswerStatus is how one repetition of a name look-up ended, in the words of TR-181.
type AnswerStatus string

// The statuses of an answer.
const (
	AnswerSuccess     AnswerStatus = "Success"
	AnswerNoServer    AnswerStatus = "Error_DNSServerNotAvailable"
	AnswerNotResolved AnswerStatus = "Error_HostNameNotResolved"
	AnswerTimeout     AnswerStatus = "Error_Timeout"
	AnswerOtherError  AnswerStatus = "Error_Other"
)

// LookupRequest is the input of LookUp.
type LookupRequest struct {
	Options
	// HostName gets the box's domain if it has no dot.
	HostName string
	// DNSServer defaults to the one that the box uses.
	DNSServer   string
	Repetitions int
	// Timeout is for each query.
	Timeout time.Duration
}

// LookupResult has an answer for each repetition.
type LookupResult struct {
	Answers   []Answer
	Successes uint32
}

// Answer is one repetition of a name look-up.
type Answer struct {
	Status        AnswerStatus
	Server        netip.Addr
	ResponseTime  time.Duration
	Authoritative bool
	Name          string
	Addresses     []string
	// exists is set if the name is known, even with no address of the type asked for.
	exists bool
}

// LookUp asks the server itself. net.Resolver would consult /etc/hosts, hide
// lost packets behind retries, and not tell whether an answer is authoritative.
func (s *Service) LookUp(ctx context.Context, request LookupRequest) (LookupResult, error) {
	return run(ctx, s, "name look-up", request.Options, request.run)
}

func (r LookupRequest) run(ctx context.Context, j *job) (result LookupResult, err error) {
	ownServer, domain := readResolvConf(j.host.Files)
	if !strings.Contains(r.HostName, ".") {
		r.HostName += "." + domain
	}
	server, err := r.nameServer(ctx, j, ownServer)
	if err != nil {
		return result, &Error{ErrorDNSServer, err}
	}
	for repetition := range r.Repetitions {
		pause(ctx, repetition)
		a := r.ask(ctx, j, server, dnsmessage.TypeA)
		if a.exists && a.Status != AnswerSuccess {
			first := a.ResponseTime
			a = r.ask(ctx, j, server, dnsmessage.TypeAAAA)
			a.ResponseTime = first
		}
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		a.Server = server.Addr()
		result.Answers = append(result.Answers, a)
		if a.Status == AnswerSuccess {
			result.Successes++
		}
	}
	if result.Successes == 0 && len(result.Answers) > 0 {
		return result, errors.New("every look-up failed, the first with " + string(result.Answers[0].Status))
	}
	return result, nil
}

// nameServerOverride is a box whose configuration may replace the servers of resolv.conf.
type nameServerOverride interface {
	ConfiguredNameServer() (server netip.AddrPort, configured bool)
}

// nameServer does not guard the box's own server, which is often on loopback:
// the ACS did not choose it.
func (r LookupRequest) nameServer(ctx context.Context, j *job, inResolvConf string) (netip.AddrPort, error) {
	if r.DNSServer != "" {
		address, err := j.resolve(ctx, "ip", r.DNSServer)
		return netip.AddrPortFrom(address, j.dnsPort), err
	}
	if box, ok := j.host.Box.(nameServerOverride); ok {
		if server, configured := box.ConfiguredNameServer(); configured {
			return server, nil
		}
	}
	if inResolvConf == "" {
		return netip.AddrPort{}, errors.New("/etc/resolv.conf is unreadable or names no server")
	}
	address, err := netip.ParseAddr(inResolvConf)
	return netip.AddrPortFrom(address, j.dnsPort), err
}

// readResolvConf returns the first server and the box's domain. Of several
// domain and search lines the last counts (resolv.conf(5)).
func readResolvConf(files fs.FS) (server, domain string) {
	content, _ := fs.ReadFile(files, "etc/resolv.conf") // The ACS may name a server.
	for line := range strings.Lines(string(content)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "nameserver" && server == "":
			server = fields[1]
		case fields[0] == "domain", fields[0] == "search":
			domain = strings.TrimSuffix(fields[1], ".")
		}
	}
	return server, domain
}

func (r LookupRequest) ask(ctx context.Context, j *job, server netip.AddrPort, recordType dnsmessage.Type) Answer {
	query, err := newQuery(r.HostName, recordType)
	if err != nil {
		return Answer{Status: AnswerNotResolved}
	}
	conn, err := j.dialer().DialContext(ctx, "udp", server.String())
	if err != nil {
		return Answer{Status: AnswerNoServer}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	sent := time.Now()
	_ = conn.SetDeadline(sent.Add(r.Timeout)) // It fails only if the write will too.
	_, err = conn.Write(query)
	for packet := make([]byte, 1500); err == nil; {
		var n int
		n, err = conn.Read(packet)
		if a, ok := parseAnswer(packet[:n], binary.BigEndian.Uint16(query)); ok {
			a.ResponseTime = time.Since(sent)
			return a
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return Answer{Status: AnswerTimeout}
	}
	return Answer{Status: AnswerNoServer}
}

func newQuery(host string, recordType dnsmessage.Type) ([]byte, error) {
	name, err := dnsmessage.NewName(strings.TrimSuffix(host, ".") + ".")
	if err != nil {
		return nil, err
	}
	var id [2]byte
	rand.Read(id[:])
	builder := dnsmessage.NewBuilder(nil, dnsmessage.Header{ID: binary.BigEndian.Uint16(id[:]), RecursionDesired: true})
	question := dnsmessage.Question{Name: name, Type: recordType, Class: dnsmessage.ClassINET}
	if err := errors.Join(builder.StartQuestions(), builder.Question(question)); err != nil {
		return nil, err
	}
	return builder.Finish()
}

// parseAnswer reports false for a packet that does not answer the query. Of a
// truncated one it takes what is there.
func parseAnswer(packet []byte, id uint16) (Answer, bool) {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil || !header.Response || header.ID != id || parser.SkipAllQuestions() != nil {
		return Answer{}, false
	}
	a := Answer{Status: AnswerNotResolved, Authoritative: header.Authoritative, exists: header.RCode == dnsmessage.RCodeSuccess}
	if !a.exists && header.RCode != dnsmessage.RCodeNameError {
		a.Status = AnswerOtherError
	}
	for a.exists && len(a.Addresses) < maxAddresses {
		record, err := parser.AnswerHeader()
		if err != nil {
			break
		}
		data, err := parser.UnknownResource()
		if err != nil {
			break
		}
		if address, ok := netip.AddrFromSlice(data.Data); ok && (record.Type == dnsmessage.TypeA || record.Type == dnsmessage.TypeAAAA) {
			a.Status = AnswerSuccess
			a.Name = printableName(record.Name.String())
			a.Addresses = append(a.Addresses, address.String())
		}
	}
	return a, true
}

// printableName makes text of a DNS name, which can hold any byte.
func printableName(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '?'
		}
		return r
	}, strings.TrimSuffix(name, "."))
}
