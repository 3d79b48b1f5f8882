package genieacs

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

//go:embed provisions
var provisions embed.FS

// ownLoginCheck is the part of cwmp.auth that accepts the logins that the credentials provision gives.
const ownLoginCheck = `AUTH(DeviceID.ID, EXT("stbagent", "login", DeviceID.ID))`

// Load makes the model's presets match config, and tells note of each change.
// It changes nothing unless every check passes.
func Load(ctx context.Context, address *url.URL, config Config, note func(string)) error {
	if err := config.Validate(); err != nil {
		return err
	}
	api := nbi{address}
	if config.OwnLogins {
		if err := checkAuth(ctx, api); err != nil {
			return err
		}
	}
	if config.Rollout.File != "" {
		if err := checkImage(ctx, api, config.Rollout.File); err != nil {
			return err
		}
	}
	keyInUse, err := loadedKeyID(ctx, api)
	if err != nil {
		return err
	}
	keyID, err := installExtension(config.ExtDir, keyInUse)
	if err != nil {
		return err
	}
	wanted := config.presets(keyID)
	for _, provision := range []string{bootstrap, detect, credentials, jitter, firmware} {
		name := config.presetName(provision)
		if preset, isWanted := wanted[provision]; isWanted {
			if err := put(ctx, api, provision, name, preset); err != nil {
				return err
			}
			note("loaded " + name)
			continue
		}
		existing, err := find[preset](ctx, api, "presets", "_id", name)
		if err != nil {
			return err
		}
		if len(existing) > 0 {
			if _, err := api.call(ctx, http.MethodDelete, "presets", name, "", nil); err != nil {
				return err
			}
			note("removed " + name)
		}
	}
	return nil
}

func put(ctx context.Context, api nbi, provision, presetName string, preset preset) error {
	script, err := provisions.ReadFile("provisions/" + provision + ".js")
	if err != nil {
		return err
	}
	record, err := json.Marshal(preset)
	if err != nil {
		return err
	}
	if _, err := api.call(ctx, http.MethodPut, "provisions", namePrefix+provision, "", script); err != nil {
		return err
	}
	_, err = api.call(ctx, http.MethodPut, "presets", presetName, "", record)
	return err
}

// checkAuth keeps boxes from being given a login that GenieACS would refuse.
func checkAuth(ctx context.Context, api nbi) error {
	settings, err := find[struct{ Value string }](ctx, api, "config", "_id", "cwmp.auth")
	if err != nil {
		return err
	}
	plain := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "", "'", `"`)
	if len(settings) == 0 || !strings.Contains(plain.Replace(settings[0].Value), plain.Replace(ownLoginCheck)) {
		return fmt.Errorf("GenieACS would not check the boxes' own logins; under Admin, Config, add this to cwmp.auth: OR %s", ownLoginCheck)
	}
	return nil
}

// checkImage keeps a mistyped name from using up each box's one attempt.
func checkImage(ctx context.Context, api nbi, name string) error {
	const imageType = "1 Firmware Upgrade Image"
	files, err := find[struct{ Metadata struct{ FileType string } }](ctx, api, "files", "_id", name)
	if err != nil {
		return err
	}
	if len(files) == 0 || files[0].Metadata.FileType != imageType {
		return fmt.Errorf("GenieACS has no file %q of the type %q; upload it first", name, imageType)
	}
	return nil
}

// loadedKeyID names the key of the presets that are loaded, for any model. It is empty if there are none.
func loadedKeyID(ctx context.Context, api nbi) (string, error) {
	presets, err := find[preset](ctx, api, "presets", "configurations.0.name", namePrefix+credentials)
	if err != nil || len(presets) == 0 || len(presets[0].Configurations[0].Args) == 0 {
		return "", err
	}
	return fmt.Sprint(presets[0].Configurations[0].Args[0]), nil
}
