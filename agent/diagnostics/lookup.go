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

type lookupStatus string

const (
	lookupSuccess     lookupStatus = "Success"
	lookupNoServer    lookupStatus = "Error_DNSServerNotAvailable"
	lookupNotResolved lookupStatus = "Error_HostNameNotResolved"
	lookupTimeout     lookupStatus = "Error_Timeout"
	lookupOther       lookupStatus = "Error_Other"
)

// answer is one repetition of a name look-up.
type answer struct {
	status        lookupStatus
	server        netip.Addr
	took          time.Duration
	authoritative bool
	// exists is set if the name is known, even with no address of the type asked for.
	exists    bool
	name      string
	addresses []string
}

func (a answer) answerType() string {
	switch {
	case a.status != lookupSuccess:
		return "None"
	case a.authoritative:
		return "Authoritative"
	}
	return "NonAuthoritative"
}

func successes(answers []answer) (count uint32) {
	for _, a := range answers {
		if a.status == lookupSuccess {
			count++
		}
	}
	return count
}

// lookUp asks the server itself. net.Resolver would consult /etc/hosts, hide
// lost packets behind retries, and not tell whether an answer is authoritative.
func (j *job) lookUp(ctx context.Context) {
	ownServer, domain := readResolvConf(j.host.Files)
	host := j.inputs[nsLookup.target()]
	if !strings.Contains(host, ".") {
		host += "." + domain
	}
	server, err := j.nameServer(ctx, ownServer)
	if err != nil {
		j.fail(errorDNSServer, err)
		return
	}
	for repetition := range nsLookup.repetitions().In(j.inputs) {
		pause(ctx, repetition)
		a := j.ask(ctx, server, host, dnsmessage.TypeA)
		if a.exists && a.status != lookupSuccess {
			first := a.took
			a = j.ask(ctx, server, host, dnsmessage.TypeAAAA)
			a.took = first
		}
		if ctx.Err() != nil {
			j.fail(errorOther, ctx.Err())
			return
		}
		a.server = server
		j.answers = append(j.answers, a)
	}
	if successes(j.answers) == 0 {
		j.fail(errorOther, errors.New("every look-up failed, the first with "+string(j.answers[0].status)))
	}
}

// nameServer does not guard the box's own server, which is often on loopback:
// the ACS did not choose it.
func (j *job) nameServer(ctx context.Context, own string) (netip.Addr, error) {
	if chosen := dnsServer.In(j.inputs); chosen != "" {
		found, err := j.host.HTTP.Guard.Resolve(ctx, "ip", chosen)
		if err != nil {
			return netip.Addr{}, err
		}
		return found[0], nil
	}
	if own == "" {
		return netip.Addr{}, errors.New("/etc/resolv.conf is unreadable or names no server")
	}
	return netip.ParseAddr(own)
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

func (j *job) ask(ctx context.Context, server netip.Addr, host string, recordType dnsmessage.Type) answer {
	query, err := newQuery(host, recordType)
	if err != nil {
		return answer{status: lookupNotResolved}
	}
	conn, err := j.socket.dialer().DialContext(ctx, "udp", netip.AddrPortFrom(server, j.dnsPort).String())
	if err != nil {
		return answer{status: lookupNoServer}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	sent := time.Now()
	_ = conn.SetDeadline(sent.Add(nsLookup.timeout().In(j.inputs))) // It fails only if the write will too.
	_, err = conn.Write(query)
	for packet := make([]byte, 1500); err == nil; {
		var n int
		n, err = conn.Read(packet)
		if a, ok := parseAnswer(packet[:n], binary.BigEndian.Uint16(query)); ok {
			a.took = time.Since(sent)
			return a
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return answer{status: lookupTimeout}
	}
	return answer{status: lookupNoServer}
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
func parseAnswer(packet []byte, id uint16) (answer, bool) {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil || !header.Response || header.ID != id || parser.SkipAllQuestions() != nil {
		return answer{}, false
	}
	a := answer{status: lookupNotResolved, authoritative: header.Authoritative, exists: header.RCode == dnsmessage.RCodeSuccess}
	if !a.exists && header.RCode != dnsmessage.RCodeNameError {
		a.status = lookupOther
	}
	for a.exists && len(a.addresses) < maxAddresses {
		record, err := parser.AnswerHeader()
		if err != nil {
			break
		}
		data, err := parser.UnknownResource()
		if err != nil {
			break
		}
		if address, ok := netip.AddrFromSlice(data.Data); ok && (record.Type == dnsmessage.TypeA || record.Type == dnsmessage.TypeAAAA) {
			a.status, a.name, a.addresses = lookupSuccess, printableName(record.Name.String()), append(a.addresses, address.String())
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
