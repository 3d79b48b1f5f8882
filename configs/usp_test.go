package configs_test

import (
	"strings"
	"testing"
)

const (
	namesOnly     = "device: {manufacturer: Acme, oui: 00AB12, product_class: Box}\n"
	labController = `{id: "self::lab", websocket: "wss://usp.example.net/agent/hunter2?token=hunter2"}`
)

func TestAControllerMakesTheACSOptional(t *testing.T) {
	if _, _, err := loadText(t, namesOnly+"usp: {controllers: []}"); err == nil || !strings.Contains(err.Error(), "acs.url is required") {
		t.Errorf("without a controller: %v", err)
	}
	if _, _, err := loadText(t, namesOnly, "STBAGENT_USP_CONTROLLERS=["+labController+"]"); err != nil {
		t.Errorf("with one from the environment: %v", err)
	}
	_, settings, err := loadText(t, namesOnly+`usp:
  proxy: http://me:hunter2@proxy.example.net:3128
  controllers:
    - {id: "self::acme", mqtt: "mqtts://broker.example.net", topic: usp/controller, agent_topic: usp/agent/<id>, password: hunter2}
    - `+labController)
	if err != nil {
		t.Fatal(err)
	}
	for _, setting := range settings {
		if strings.Contains(setting.Value, "hunter2") {
			t.Errorf("%s shows as %s", setting.Key, setting.Value)
		}
	}
}

func TestMistakesInTheUSPSection(t *testing.T) {
	one := func(keys string) string { return "controllers: [{" + keys + "}]" }
	for section, want := range map[string]string{
		one(`websocket: "ws://a"`):                 "usp.controllers[0].id: is required",
		one(`id: "self:: a", websocket: "ws://a"`): "usp.controllers[0].id: expected the controller's endpoint ID",
		one(`id: a`): "usp.controllers[0].mqtt or websocket is required",
		one(`id: a, websocket: "ws://a", mqtt: "mqtt://a"`):          "exclude each other",
		one(`id: a, websocket: "https://a"`):                         "expected ws://host:port/path",
		one(`id: a, websocket: "ws://me:hunter2@a"`):                 "without credentials",
		one(`id: a, websocket: "ws://a", topic: t`):                  "are for mqtt",
		one(`id: a, mqtt: "mqtt://a"`):                               "usp.controllers[0].topic is required",
		one(`id: a, mqtt: "mqtt://a", topic: t, agent_topic: +`):     "usp.controllers[0].agent_topic: a topic must not hold",
		one(`id: a, websocket: "wss://a", cert_file: /c`):            "must be given together",
		one(`id: a, websocket: "ws://a", ca_file: /c`):               "need an address that begins with mqtts:// or wss://",
		one(`id: a, websocket: "ws://a", role: readonly`):            "usp.controllers[0].role: expected one of full-access, read-only",
		"controllers: [" + labController + "," + labController + "]": "usp.controllers[1].id: self::lab is listed twice",
		"endpoint_id: box1":                                          "usp.endpoint_id: expected scheme:authority:instance",
		"roles: {read-only: {write: [Device.]}}":                     "usp.roles: read-only is built in",
		"roles: {support: {write: [Time.]}}":                         "usp.roles.support.write: ",
		"roles: {support: {operate: [Device.Reboot]}}":               "usp.roles.support.operate: ",
		"proxy: socks5://me:hunter2@proxy.example.net:1":             "usp.proxy: expected http://host:port",
	} {
		_, _, err := loadText(t, namesOnly+"acs: {url: 'https://acs.example.net'}\nusp: {"+section+"}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v; want %q", section, err, want)
		}
	}
}

func TestAnEmptyRoleIsNotFullAccess(t *testing.T) {
	for _, empty := range []string{"", `""`, "null", "~", " # $ROLE"} {
		_, _, err := loadText(t, namesOnly+"usp:\n  controllers:\n    - id: a\n      role: "+empty+"\n      websocket: ws://a\n")
		if err == nil || !strings.Contains(err.Error(), "usp.controllers[0].role: is empty") {
			t.Errorf("role: %s gives %v", empty, err)
		}
	}
}

func TestControllersWithDifferentRolesCannotShareATopic(t *testing.T) {
	const admin = `{id: admin, mqtt: "mqtts://broker", topic: admin}`
	for keys, isRefused := range map[string]bool{
		`role: read-only, mqtt: "mqtts://broker"`:                              true,
		`role: read-only, mqtt: "mqtt://Broker", username: viewer`:             true,
		`role: read-only, mqtt: "mqtts://broker", agent_topic: usp/agent/<id>`: true,
		`role: read-only, mqtt: "mqtts://broker", agent_topic: viewer/<id>`:    false,
		`role: read-only, mqtt: "mqtts://other"`:                               false,
		`role: full-access, mqtt: "mqtts://broker"`:                            false,
	} {
		_, _, err := loadText(t, namesOnly+"usp: {controllers: ["+admin+", {id: viewer, topic: viewer, "+keys+"}]}")
		if (err != nil) != isRefused || isRefused && !strings.Contains(err.Error(), "give each its own agent_topic") {
			t.Errorf("%s: %v", keys, err)
		}
	}
}
