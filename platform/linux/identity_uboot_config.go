package linux

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const defaultFwEnvLock = "/var/lock/fw_printenv.lock"

// fwEnvConfig is what /etc/fw_env.config says of U-Boot's environment.
type fwEnvConfig struct {
	areas    []ubootArea
	lockFile string
}

// fwEnvNamespace is one set of variables in libubootenv's YAML format. The numbers
// are in C's notation, which is not YAML's.
type fwEnvNamespace struct {
	Size     string `yaml:"size"`
	LockFile string `yaml:"lockfile"`
	Devices  []struct {
		Path   string `yaml:"path"`
		Offset string `yaml:"offset"`
	} `yaml:"devices"`
}

// readFwEnvConfig reads either of libubootenv's formats.
func (b *Box) readFwEnvConfig() (fwEnvConfig, error) {
	text, err := b.root.Text("/etc/fw_env.config")
	if err != nil {
		return fwEnvConfig{}, err
	}
	chosen, err := b.root.Text("/proc/device-tree/chosen/u-boot,env-config")
	if unlessMissingOrDenied(err) != nil {
		return fwEnvConfig{}, err
	}
	config := parseFwEnvYAML(text, chosen)
	if len(config.areas) == 0 {
		config = fwEnvConfig{areas: parseFwEnvConfig(text), lockFile: defaultFwEnvLock}
	}
	if len(config.areas) == 0 {
		// This is the same at every start, so the next source gives a stable serial.
		return config, absence("fw_env.config locates no environment")
	}
	return config, nil
}

// parseFwEnvYAML takes the namespace that the bootloader has chosen, or else the first.
func parseFwEnvYAML(text, chosen string) fwEnvConfig {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return fwEnvConfig{}
	}
	pairs := document.Content[0].Content
	for i := 0; i+1 < len(pairs); i += 2 {
		var namespace fwEnvNamespace
		if (chosen == "" || pairs[i].Value == chosen) && pairs[i+1].Decode(&namespace) == nil {
			return namespace.config()
		}
	}
	return fwEnvConfig{}
}

func (n fwEnvNamespace) config() fwEnvConfig {
	config := fwEnvConfig{lockFile: cmp.Or(n.LockFile, defaultFwEnvLock)}
	size, sizeErr := strconv.ParseUint(n.Size, 0, 32)
	for _, device := range n.Devices[:min(len(n.Devices), 2)] {
		offset, offsetErr := strconv.ParseInt(cmp.Or(device.Offset, "0"), 0, 64)
		if sizeErr == nil && offsetErr == nil && device.Path != "" {
			config.areas = append(config.areas, ubootArea{device.Path, offset, int64(size)})
		}
	}
	return config
}

// parseFwEnvConfig reads as fw_printenv does: the offset in C's notation, the
// size always in hex, and only the first two lines that have both.
func parseFwEnvConfig(text string) (areas []ubootArea) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[0][0] == '#' || len(areas) == 2 {
			continue
		}
		offset, offsetErr := strconv.ParseInt(fields[1], 0, 64)
		size, sizeErr := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(fields[2]), "0x"), 16, 32)
		if offsetErr == nil && sizeErr == nil {
			areas = append(areas, ubootArea{fields[0], offset, int64(size)})
		}
	}
	return areas
}

// devicePath finds a device of fw_env.config. A UBI volume may be given by its
// name, as /dev/ubi0:env or, by the partition that holds it, as /dev/mtd3:env.
func devicePath(root Root, device string) (string, error) {
	holder, name, isVolume := strings.Cut(device, ":")
	if !isVolume || root.Exists(device) {
		return root.Path(device), nil
	}
	holder, err := filepath.EvalSymlinks(root.Path(holder))
	if err != nil {
		return "", err
	}
	holder = filepath.Base(holder)
	const class = "/sys/class/ubi"
	entries, err := root.readNames(class)
	if err != nil {
		return "", err
	}
	for _, volume := range entries {
		ubi, _, isVolume := strings.Cut(volume, "_")
		if !isVolume {
			continue
		}
		volumeName, nameErr := root.Text(class, volume, "name")
		partition, partitionErr := root.Text(class, ubi, "mtd_num")
		if err := cmp.Or(unlessAbsent(nameErr), unlessAbsent(partitionErr)); err != nil {
			return "", err
		}
		if volumeName == name && (holder == ubi || holder == "mtd"+partition) {
			return root.Path("/dev", volume), nil
		}
	}
	return "", absence("no UBI volume " + device)
}
