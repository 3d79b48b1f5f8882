package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// ErrNotRunning says that no agent listens on the socket.
var ErrNotRunning = errors.New("the agent is not running")

// ErrClosed says that the agent hung up before it had answered.
var ErrClosed = errors.New("the agent closed the connection")

// Client is a connection to an agent. It is not safe for concurrent use, and a
// call whose context ends closes it. A refusal is an *Error.
type Client struct {
	conn    net.Conn
	in      *bufio.Reader
	notices []Notice
}

// Value is a parameter that was read.
type Value struct {
	Path  string `json:"path"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

// Notice is a line that the agent sent unasked.
type Notice struct {
	// WriteID is set on a write to a claimed parameter, which needs an Answer.
	// It is empty on a change that is being watched.
	WriteID string
	Changes []datamodel.Change
	// NameOnly marks a change to a secret or to a table's rows.
	NameOnly bool
}

// Dial connects to the socket at path; see SocketPath.
func Dial(ctx context.Context, path string) (*Client, error) {
	var conn net.Conn
	err := withShortPath(path, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		if conn := dialAbstract(path); conn != nil {
			return newClient(conn), nil
		}
		return nil, fmt.Errorf("%w: nothing listens on %s", ErrNotRunning, path)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to use %s: it is for the agent's user and control.group", path)
	case err != nil:
		return nil, err
	}
	return newClient(conn), nil
}

// dialAbstract returns nil unless root or this user listens, since anyone may take an abstract address.
func dialAbstract(path string) *net.UnixConn {
	conn, err := net.DialUnix("unix", nil, abstractAddress(path))
	if err != nil {
		return nil
	}
	if !isOwner(conn) {
		conn.Close()
		return nil
	}
	return conn
}

func newClient(conn net.Conn) *Client { return &Client{conn: conn, in: bufio.NewReader(conn)} }

// Close ends the connection, and with it its claims, watch and busy.
func (c *Client) Close() error { return c.conn.Close() }

// Do makes a request whose reply has no data.
func (c *Client) Do(ctx context.Context, verb string, args ...string) error {
	return c.call(ctx, verb, args, func(string) error { return nil })
}

// Set writes all of the changes or none.
func (c *Client) Set(ctx context.Context, changes ...datamodel.Change) error {
	return c.Do(ctx, "set", assignments(changes)...)
}

// Publish supplies all of the values or none.
func (c *Client) Publish(ctx context.Context, values ...datamodel.Change) error {
	return c.Do(ctx, "publish", assignments(values)...)
}

// Status asks how the agent is doing.
func (c *Client) Status(ctx context.Context) (status Status, err error) {
	err = c.call(ctx, "status", nil, func(text string) error { return json.Unmarshal([]byte(text), &status) })
	return status, err
}

// Get reads parameters and subtrees. With an error it returns what could be read.
func (c *Client) Get(ctx context.Context, paths ...string) (values []Value, err error) {
	err = c.call(ctx, "get", paths, func(text string) error {
		words, err := parseWords(text)
		if err != nil || len(words) != 2 {
			return errors.New("the agent sent a malformed value")
		}
		path, value, _ := strings.Cut(words[1], "=")
		values = append(values, Value{Path: path, Type: words[0], Value: value})
		return nil
	})
	return values, err
}

// Next waits for a notice, after a watch or claim request.
func (c *Client) Next(ctx context.Context) (Notice, error) {
	defer c.closeOn(ctx)()
	for len(c.notices) == 0 {
		if _, _, err := c.read(ctx); err != nil {
			return Notice{}, err
		}
	}
	notice := c.notices[0]
	c.notices = c.notices[1:]
	return notice, nil
}

// Answer accepts a write if refusal is nil.
func (c *Client) Answer(writeID string, refusal error) error {
	line := formatLine("ok", writeID)
	if refusal != nil {
		line = errorLine("error", writeID, refusal)
	}
	_, err := c.conn.Write(line)
	return err
}

func (c *Client) closeOn(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { c.conn.Close() })
}

func (c *Client) call(ctx context.Context, verb string, args []string, data func(text string) error) error {
	if slices.Contains(args, "") {
		return refuse(Usage, "an argument is empty")
	}
	line := formatLine(append([]string{verb}, args...)...)
	if len(line) > MaxLine {
		return refuse(Limit, "a request holds at most %d bytes", MaxLine)
	}
	defer c.closeOn(ctx)()
	// If the agent has hung up, its reason is waiting to be read.
	_, _ = c.conn.Write(line)
	var malformed error
	for {
		kind, text, err := c.read(ctx)
		switch {
		case err != nil:
			return err
		case kind == "ok":
			return malformed
		case kind == "error":
			code, message, _ := strings.Cut(text, " ")
			return &Error{Code: Code(code), Message: message}
		case (kind == "status" || kind == "value") && malformed == nil:
			malformed = data(text)
		}
	}
}

// read returns the next line, and queues it if it is a notice.
func (c *Client) read(ctx context.Context) (kind, text string, err error) {
	line, err := c.in.ReadString('\n')
	if err != nil {
		if ctx.Err() != nil {
			return "", "", fmt.Errorf("the agent did not answer: %w", context.Cause(ctx))
		}
		return "", "", fmt.Errorf("%w: %w", ErrClosed, err)
	}
	kind, text, _ = strings.Cut(line[:len(line)-1], " ")
	if kind != "changed" && kind != "write" {
		return kind, text, nil
	}
	words, err := parseWords(text)
	if err != nil || len(words) == 0 {
		return "", "", errors.New("the agent sent a malformed notice")
	}
	var notice Notice
	if kind == "write" {
		notice.WriteID, words = words[0], words[1:]
	}
	for _, word := range words {
		path, value, hasValue := strings.Cut(word, "=")
		notice.Changes = append(notice.Changes, datamodel.Change{Path: path, Value: value})
		notice.NameOnly = !hasValue
	}
	c.notices = append(c.notices, notice)
	return kind, text, nil
}
