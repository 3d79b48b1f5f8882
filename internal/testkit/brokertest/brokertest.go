// Package brokertest runs real brokers on loopback, for tests and the benchmark.
package brokertest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/ports"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// Program is the broker, and the name of its Debian package.
const Program = "mosquitto" //nolint:misspell // It is spelled so.

// Server is one broker. It keeps its retained messages from Stop to Start.
type Server struct {
	// Broker is the name that clients know it by; see Cluster.Dial.
	Broker mqtt.Broker

	program, config string
	port            *ports.Reservation
	process         *exec.Cmd
	ended           chan struct{}
}

// Cluster is brokers with fixed names, so that boxes always have the same homes.
type Cluster []*Server

// Launch starts brokers that keep their files in folder. settings are further lines of their configuration.
func Launch(program, folder string, count int, settings string) (c Cluster, err error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	for i := range count {
		port, err := ports.Reserve()
		if err != nil {
			c.Stop()
			return nil, err
		}
		name := fmt.Sprintf("broker%d.test", i+1)
		s := &Server{
			Broker:  mqtt.Broker{Host: name, Port: 1883},
			program: program, config: filepath.Join(folder, name+".conf"), port: port,
		}
		text := fmt.Sprintf("user %s\nlog_type error\nset_tcp_nodelay true\npersistence true\npersistence_location %s/\npersistence_file %s.db\nlistener %d %s\n%s\n",
			self.Username, folder, name, port.Port(), port.Addr(), settings)
		if err = os.WriteFile(s.config, []byte(text), 0o600); err == nil {
			err = s.Start()
		}
		if err != nil {
			port.Release()
			c.Stop()
			return nil, err
		}
		c = append(c, s)
	}
	return c, nil
}

// Open is the setting that lets anyone in.
const Open = "allow_anonymous true"

// ForTest is Launch for a test, which is skipped without Program.
func ForTest(t testing.TB, count int, settings string) Cluster {
	t.Helper()
	c, err := Launch(reference.Program(t, Program), t.TempDir(), count, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

// Start returns once the broker listens.
func (s *Server) Start() error {
	var output bytes.Buffer
	process, ended := exec.Command(s.program, "-c", s.config), make(chan struct{})
	process.Stderr = &output
	if err := process.Start(); err != nil {
		return err
	}
	go func() {
		_ = process.Wait() // Its output says more.
		close(ended)
	}()
	s.process = process
	s.ended = ended
	for range 1000 {
		if conn, err := net.Dial("tcp", s.Address()); err == nil {
			return conn.Close()
		}
		select {
		case <-ended:
			return fmt.Errorf("the broker ended: %s", &output)
		case <-time.After(10 * time.Millisecond):
		}
	}
	s.Stop()
	return fmt.Errorf("the broker does not listen on %s", s.Address())
}

// Stop ends the broker in good order, if it runs.
func (s *Server) Stop() {
	_ = s.process.Process.Signal(syscall.SIGTERM)
	<-s.ended
}

// Address is where the broker really listens.
func (s *Server) Address() string { return s.port.String() }

// Stop ends every broker for good.
func (c Cluster) Stop() {
	for _, s := range c {
		s.Stop()
		s.port.Release()
	}
}

// Brokers lists the names.
func (c Cluster) Brokers() (brokers []mqtt.Broker) {
	for _, s := range c {
		brokers = append(brokers, s.Broker)
	}
	return brokers
}

// Choose returns a box's home and second choice.
func (c Cluster) Choose(ouiAndSerial string) (chosen Cluster) {
	for _, broker := range mqtt.Choose(c.Brokers(), mqtt.BoxID(ouiAndSerial)) {
		chosen = append(chosen, c.find(broker.Address()))
	}
	return chosen
}

func (c Cluster) find(address string) *Server {
	for _, s := range c {
		if s.Broker.Address() == address {
			return s
		}
	}
	return nil
}

// Dial is a platform.DialFunc that reaches the cluster's names and nothing else.
func (c Cluster) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	s := c.find(address)
	if s == nil {
		return nil, fmt.Errorf("%s is not in the cluster", address)
	}
	return new(net.Dialer).DialContext(ctx, network, s.Address())
}
