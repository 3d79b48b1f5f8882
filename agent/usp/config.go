package usp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/configschema"
	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

const (
	maxControllers = 8
	maxCredential  = 256

	// idPlaceholder in a topic stands for the box's endpoint ID, so that a fleet can share one file.
	idPlaceholder     = "<id>"
	defaultAgentTopic = "usp/agent/" + idPlaceholder
)

// Config is the section `usp`. Without controllers nothing runs.
type Config struct {
	// EndpointID defaults to os::<OUI>-<serial>.
	EndpointID  string       `key:"endpoint_id"`
	Controllers []Controller `key:"controllers"`
	// Roles are those beside full-access and read-only, by name.
	Roles map[string]role.Role `key:"roles"`
	// Proxy is the URL of an HTTP proxy that tunnels every connection. It may hold a login.
	Proxy string `key:"proxy"`
}

// Controller is one that the box obeys.
type Controller struct {
	// ID is its endpoint ID.
	ID string `key:"id" required:"true"`
	// Role is full-access if it is empty. A file must leave the key out for that, so that
	// a template's unset variable grants nothing.
	Role string `key:"role" nonempty:"true"`
	// Topic is where the controller listens on the broker.
	Topic  string `key:"topic"`
	Server `key:",inline"`
}

// Server says how a controller is reached. Controllers whose Server is the same broker share one connection.
type Server struct {
	// Exactly one of MQTT and WebSocket is set.
	MQTT      mqtt.Broker `key:"mqtt"`
	WebSocket mtp.URL     `key:"websocket"`
	// AgentTopic is where the box listens on the broker.
	AgentTopic string `key:"agent_topic"`

	// Username defaults to the box's endpoint ID if there is a password.
	Username string `key:"username"`
	Password string `key:"password" secret:"true"`
	// CAFile replaces the system's roots.
	CAFile   string `key:"ca_file"`
	CertFile string `key:"cert_file"`
	KeyFile  string `key:"key_file"`
	// Trust, if set, is used in place of the three files, so that many agents can share one.
	Trust *trust.Trust
}

func (s Server) isMQTT() bool { return s.MQTT != mqtt.Broker{} }

func (s Server) agentTopic() string { return cmp.Or(s.AgentTopic, defaultAgentTopic) }

func (s Server) hasTLS() bool { return s.MQTT.TLS || s.WebSocket.TLS }

// HasControllers tells the loader of the file that acs.url is optional.
func (c Config) HasControllers() bool { return len(c.Controllers) > 0 }

// checkLimits applies a file's limits to a Config that a program has filled in.
func (c *Config) checkLimits() error {
	return configschema.Of(reflect.TypeFor[Config]()).Err("usp", reflect.ValueOf(c).Elem())
}

// Validate checks what no single field can show.
func (c Config) Validate() error {
	var problems []error
	if c.EndpointID != "" {
		problems = append(problems, withKey("endpoint_id", checkOwnID(c.EndpointID)))
	}
	_, err := proxy.Parse(c.Proxy)
	problems = append(problems, withKey("proxy", err))
	if len(c.Controllers) > maxControllers {
		return fmt.Errorf("controllers: at most %d are allowed", maxControllers)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Roles)) {
		problems = append(problems, withKey("roles", role.CheckName(name)))
	}
	for i, controller := range c.Controllers {
		key := fmt.Sprintf("controllers[%d].", i)
		if slices.ContainsFunc(c.Controllers[:i], func(earlier Controller) bool { return earlier.ID == controller.ID }) {
			problems = append(problems, fmt.Errorf("%sid: %s is listed twice", key, controller.ID))
		}
		if other := slices.IndexFunc(c.Controllers[:i], controller.couldGainRoleOf); other >= 0 {
			problems = append(problems, fmt.Errorf("%sagent_topic: %s has another role and the same topic on this broker, so either could "+
				"pass for the other; give each its own agent_topic, and have the broker let nobody else publish there", key, c.Controllers[other].ID))
		}
		if controller.ID == c.EndpointID {
			problems = append(problems, fmt.Errorf("%sid: this is the box's own endpoint_id", key))
		}
		if names := c.roleNames(); !slices.Contains(names, controller.roleName()) {
			problems = append(problems, fmt.Errorf("%srole: expected one of %s", key, strings.Join(names, ", ")))
		}
	}
	return errors.Join(problems...)
}

func (c Config) roleNames() []string {
	return append([]string{role.FullAccess, role.ReadOnly}, slices.Sorted(maps.Keys(c.Roles))...)
}

func (c Controller) roleName() string { return cmp.Or(c.Role, role.FullAccess) }

// couldGainRoleOf relies on the topic alone, since a broker does not say who has published a record.
// The box's own login makes no difference to that, and one broker may have several ports.
func (c Controller) couldGainRoleOf(other Controller) bool {
	isSameBroker := c.isMQTT() && strings.EqualFold(c.MQTT.Host, other.MQTT.Host)
	return isSameBroker && c.agentTopic() == other.agentTopic() && c.roleName() != other.roleName()
}

// Validate checks what no single field can show.
func (c Controller) Validate() error {
	problems := []error{withKey("id", checkControllerID(c.ID))}
	switch hasWebSocket := c.WebSocket != (mtp.URL{}); {
	case !c.isMQTT() && !hasWebSocket:
		return errors.New("mqtt or websocket is required")
	case c.isMQTT() && hasWebSocket:
		return errors.New("mqtt and websocket exclude each other")
	case hasWebSocket && c.Topic+c.AgentTopic != "":
		problems = append(problems, errors.New("topic and agent_topic are for mqtt, and this controller has a websocket"))
	case hasWebSocket:
	case c.Topic == "":
		problems = append(problems, errors.New("topic is required with mqtt: it is where the controller listens"))
	default:
		problems = append(problems, withKey("topic", mtp.CheckTopic(c.Topic)), withKey("agent_topic", mtp.CheckTopic(c.agentTopic())))
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		problems = append(problems, errors.New("cert_file and key_file must be given together"))
	}
	if c.CAFile+c.CertFile != "" && !c.hasTLS() {
		problems = append(problems, errors.New("ca_file and cert_file need an address that begins with mqtts:// or wss://"))
	}
	if len(c.Username) > maxCredential {
		problems = append(problems, fmt.Errorf("username: expected at most %d bytes", maxCredential))
	}
	return errors.Join(problems...)
}

// withKey returns nil if err is nil.
func withKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}

// Warn logs what is valid but may be a mistake: a connection without TLS, and a role's path that model lacks.
func (c *Config) Warn(ctx context.Context, model *datamodel.Model, log *slog.Logger) {
	for _, controller := range c.Controllers {
		if !controller.hasTLS() {
			log.Warn("without mqtts:// or wss://, anyone on the network can read the login and pass for the controller", "controller", controller.ID)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Roles)) {
		for _, target := range slices.Concat(c.Roles[name].Write, c.Roles[name].Operate) {
			if _, err := model.For(datamodel.USP).Schema(ctx, target); err != nil {
				log.Warn("a USP role names what this box lacks", "role", name, "path", target)
			}
		}
	}
}
