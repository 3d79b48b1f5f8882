package agent

import (
	"path/filepath"
	"reflect"
	"sync"

	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/internal/configschema"
)

// configFields is Config without its Validate method, which the check would call again.
type configFields Config

// checkedConfig also gives Config.Device the key that it has in a file.
type checkedConfig struct {
	Fields configFields      `key:",inline"`
	Device management.Device `key:"device"`
}

// configSchema is built once, because a fleet validates a Config for each of its agents.
var configSchema = sync.OnceValue(func() *configschema.Field { return configschema.Of(reflect.TypeFor[checkedConfig]()) })

// Validate applies the limits that hold for a configuration file. Each line of
// the error begins with a setting's key in such a file. It reads no file, so a
// wrong path shows only when the file is used.
func (c Config) Validate() error {
	if firmware := &c.Transfers.Firmware; filepath.IsAbs(firmware.PublicKey) && c.Transfers.UsesKey() {
		firmware.PublicKey = "" // In this copy, so that the key's file is not read.
	}
	checked := checkedConfig{Fields: configFields(c), Device: c.Device}
	return configSchema().Err("", reflect.ValueOf(&checked).Elem())
}
