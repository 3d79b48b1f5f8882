package linux

import (
	"encoding/hex"
	"os"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/stbagent/stbagent/platform"
)

func mediaOver(t *testing.T, files map[string]string) *Media {
	t.Helper()
	tree, root := fstest.MapFS{}, t.TempDir()
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	return NewMedia(Root(root))
}

func TestHDMIOutputs(t *testing.T) {
	const (
		edid    = "\x00\xff\xff\xff\xff\xff\xff\x00\x4c\x2d \n"
		drm     = "sys/class/drm/"
		amlogic = "sys/class/amhdmitx/amhdmitx0/"
	)
	hd := platform.VideoMode{Width: 1920, Height: 1080, Rate: 50, Interlaced: true}
	for name, c := range map[string]struct {
		files map[string]string
		want  []platform.HDMIOutput
	}{
		"none": {map[string]string{drm + "card0-Composite-1/status": "connected\n"}, nil},
		"DRM": {map[string]string{
			drm + "card0-HDMI-A-1/status": "connected\n", drm + "card0-HDMI-A-1/enabled": "enabled\n", drm + "card0-HDMI-A-1/edid": edid,
			drm + "card0-HDMI-A-2/status": "disconnected\n", drm + "card0-HDMI-A-2/enabled": "disabled\n", drm + "card0-HDMI-A-2/edid": edid,
		}, []platform.HDMIOutput{{Name: "card0-HDMI-A-1", Enabled: true, Connected: true, EDID: []byte(edid)}, {Name: "card0-HDMI-A-2"}}},
		"Amlogic before DRM": {map[string]string{
			amlogic + "hpd_state": "1", amlogic + "rawedid": hex.EncodeToString([]byte(edid)) + "\n", "sys/class/display/mode": "1080i50hz\n",
			drm + "card0-HDMI-A-1/status": "connected\n",
		}, []platform.HDMIOutput{{Name: "amhdmitx0", Enabled: true, Connected: true, Mode: hd, EDID: []byte(edid)}}},
		"Amlogic on composite": {map[string]string{
			amlogic + "hpd_state": "0", amlogic + "rawedid": "00ff", "sys/class/display/mode": "576cvbs\n",
		}, []platform.HDMIOutput{{Name: "amhdmitx0"}}},
		"Enigma2": {map[string]string{"proc/stb/hdmi/raw_edid": edid, "proc/stb/video/videomode": "1080i50\n"},
			[]platform.HDMIOutput{{Name: "hdmi", Enabled: true, Connected: true, Mode: hd, EDID: []byte(edid)}}},
		"Enigma2 unplugged": {map[string]string{"proc/stb/hdmi/raw_edid": "\x00\x00\x00\x00"}, []platform.HDMIOutput{{Name: "hdmi", Enabled: true}}},
	} {
		if got := mediaOver(t, c.files).HDMIOutputs(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestTunersAreFoundUnderTheRoot(t *testing.T) {
	if tuners := mediaOver(t, map[string]string{"dev/dvb0.frontend0": ""}).Tuners(); len(tuners) != 1 || tuners[0].Device() != "/dev/dvb0.frontend0" {
		t.Errorf("got %v", tuners)
	}
}

func TestParseVideoMode(t *testing.T) {
	const none = "0x0p/0Hz"
	for name, want := range map[string]string{
		"1080p": "1920x1080p/60Hz", "720p50": "1280x720p/50Hz", "576i": "720(1440)x576i/50Hz", "480p60hz": "720x480p/60Hz",
		"2160p60hz420": "3840x2160p/60Hz", "smpte24hz": "4096x2160p/24Hz",
		"4k2k30hz": "3840x2160p/30Hz", "4k2k50hz420": "3840x2160p/50Hz", "4k2ksmpte": "4096x2160p/24Hz",
		"1366x768p60hz": "1366x768p/60Hz", "720x576i50hz": "720(1440)x576i/50Hz",
		"": none, "pal": none, "null": none, "0x768p60hz": none, "768p60hz": none, "4k2k5g": none, "1080p0": none, "1080p999": none,
	} {
		if got := parseVideoMode(name).String(); got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func FuzzParseVideoMode(f *testing.F) {
	f.Add("2160p60hz420")
	f.Add("smpte24")
	f.Fuzz(func(t *testing.T, name string) {
		if mode := parseVideoMode(name); mode != (platform.VideoMode{}) && (mode.Width == 0 || mode.Height == 0 || mode.Rate == 0) {
			t.Errorf("%q gave %v", name, mode)
		}
	})
}
