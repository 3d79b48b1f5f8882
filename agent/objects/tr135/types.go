package tr135

import (
	"errors"
	"math"
	"net/netip"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

var (
	boolean     = datamodel.Spec{Type: datamodel.Boolean}
	dateTime    = datamodel.Spec{Type: datamodel.DateTime}
	unsigned    = datamodel.Spec{Type: datamodel.UnsignedInt}
	positive    = datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Min: 1, Max: math.MaxUint32}}
	percent     = datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Max: 100}}
	sixteenBits = datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Max: math.MaxUint16}}
	// A limit of -1 is no limit.
	limit = datamodel.Spec{Type: datamodel.Int, Range: &datamodel.Range{Min: -1, Max: math.MaxInt32}}
	// These change too often for active notification.
	gauge       = datamodel.Spec{Type: datamodel.UnsignedInt, Notify: datamodel.NotifyNeverActive}
	signedGauge = datamodel.Spec{Type: datamodel.Int, Notify: datamodel.NotifyNeverActive}
	// liveMetric changes as often, but the ACS may watch it.
	liveMetric = datamodel.Spec{Type: datamodel.UnsignedInt, Range: sixteenBits.Range, Volatile: true}

	text32   = datamodel.Spec{MaxLength: 32}
	text64   = datamodel.Spec{MaxLength: 64}
	text256  = datamodel.Spec{MaxLength: 256}
	text1024 = datamodel.Spec{MaxLength: 1024}
	eedid    = datamodel.Spec{Type: datamodel.HexBinary, MaxLength: 256}
	status   = datamodel.Spec{Enum: []string{"Disabled", "Enabled", "Error"}}

	reference  = datamodel.Spec{MaxLength: 256, Reference: true}
	references = datamodel.Spec{MaxLength: 1024, Reference: true}

	samples       = datamodel.Spec{Check: func(v string) error { return checkItems(v, &unsigned) }}
	signedSamples = datamodel.Spec{Check: func(v string) error { return checkItems(v, &signedGauge) }}
	metrics       = datamodel.Spec{Check: func(v string) error { return checkItems(v, &sixteenBits) }}
	booleans      = datamodel.Spec{Check: func(v string) error { return checkItems(v, &boolean) }}
	aspectRatios  = datamodel.Spec{Check: func(v string) error { return checkItems(v, &aspectRatio) }}
	aspectRatio   = datamodel.Spec{Check: checkAspectRatio}

	audioStandard      = datamodel.Spec{Check: func(v string) error { return checkName(v, audioStandardNames) }}
	audioStandards     = datamodel.Spec{Check: func(v string) error { return checkNames(v, audioStandardNames) }}
	videoStandards     = datamodel.Spec{Check: func(v string) error { return checkNames(v, videoStandardNames) }}
	avcProfiles        = datamodel.Spec{Check: func(v string) error { return checkNames(v, avcProfileNames) }}
	avcLevels          = datamodel.Spec{Check: func(v string) error { return checkNames(v, avcLevelNames) }}
	audioFormat        = datamodel.Spec{Check: func(v string) error { return checkName(v, audioFormatNames) }}
	audioFormats       = datamodel.Spec{Check: func(v string) error { return checkNames(v, audioFormatNames) }}
	compositeStandard  = datamodel.Spec{Check: func(v string) error { return checkName(v, compositeNames) }}
	compositeStandards = datamodel.Spec{Check: func(v string) error { return checkNames(v, compositeNames) }}
	videoFormat        = datamodel.Spec{Check: func(v string) error { return checkName(v, videoFormatNames) }}
	videoFormats       = datamodel.Spec{Check: func(v string) error { return checkNames(v, videoFormatNames) }}
	resolution         = datamodel.Spec{Check: func(v string) error { return checkName(v, resolutionNames) }}
	resolutions        = datamodel.Spec{Check: func(v string) error { return checkNames(v, resolutionNames) }}
	serviceType        = datamodel.Spec{Check: func(v string) error { return checkName(v, serviceTypeNames) }}
	serviceTypes       = datamodel.Spec{Check: func(v string) error { return checkNames(v, serviceTypeNames) }}
)

// The space in "MPEG2-Part3 -Layer2" is TR-135's.
const (
	audioStandardNames = "MPEG1-Part3-Layer2,MPEG1-Part3-Layer3,MPEG2-Part3 -Layer2,MPEG2-Part3-Layer3,MPEG2.5,MP3-PRO,MP3-Surround," +
		"MPEG2-AAC-LC,MPEG4-AAC-LC,MPEG4-AAC-MP,MPEG4-BSAC,MPEG4-AAC-HE-v2,MPEG-Surround,DOLBY-AC3,DOLBY-DD+,DTS," +
		"DTS-HD"
	videoStandardNames = "MPEG2-Part2,MPEG4-Part2,MPEG4-Part10,SMPTE-VC-1"
	avcProfileNames    = "BASELINE,MAIN,EXTENDED,HIGH,HIGH 10,HIGH 4:2:2,HIGH 4:4:4"
	avcLevelNames      = "1,1b,1.1,1.2,1.3,2,2.1,2.2,3,3.1,3.2,4,4.1,4.2,5,5.1"
	audioFormatNames   = "ANALOG-MONO,ANALOG-2-CHANNELS,ANALOG-5.1-CHANNELS,DIGITAL-OPTICAL-SP/DIF,DIGITAL-COAXIAL-SP/DIF,HDMI,RF"
	compositeNames     = "NTSC-J,NTSC-M,PAL-B,PAL-D,PAL-G,PAL-H,PAL-I,PAL-N,PAL-M,SECAM-B,SECAM-G,SECAM-H,SECAM-D,SECAM-K,SECAM-K1," +
		"SECAM-L"
	videoFormatNames = "CVBS,S-Video,YPrPb,RGsB,RGB,HDMI,DVI,RF"
	resolutionNames  = "640x480p/60Hz,1280x720p/60Hz,1920x1080i/60Hz,720x480p/60Hz,720(1440)x480i/60Hz,1280x720p/50Hz," +
		"1920x1080i/50Hz,720x576p/50Hz,720(1440)x240p/60Hz,2880x480i/60Hz,2880x240p/60Hz,1440x480p/60Hz," +
		"1920x1080p/60Hz,720(1440)x288p/50Hz,2880x576i/50Hz,2880x288p/50Hz,1440x576p/50Hz,1920x1080p/50Hz," +
		"1920x1080p/24Hz,1920x1080p/25Hz,1920x1080p/30Hz,2880x480p/60Hz,2880x576p/50Hz," +
		"1920x1080i (1250 total)/50Hz,720(1440)x480i/120Hz,720x480p/120Hz,1920x1080i/120Hz,1280x720p/120Hz," +
		"720(1440)x480i/240Hz,720x480p/240Hz,720(1440)x576i/100Hz,720x576p/100Hz,1920x1080i/100Hz,1280x720p/100Hz," +
		"720(1440)x576i/200Hz,720x576p/200Hz,1280x720p/24Hz,1280x720p/25Hz,1280x720p/30Hz,1920x1080p/120Hz," +
		"1920x1080p/100Hz"
	serviceTypeNames = "IPTV,VoD,IP,TEST,IP-All,CAB,DTT,SAT,PVR"
)

// checkName also takes the empty string, and a vendor's own value (TR-106 3.3),
// which is the only way to say HEVC or 2160p.
func checkName(value, names string) error {
	if value == "" || listHas(names, value) || strings.HasPrefix(value, "X_") && !strings.Contains(value, ",") {
		return nil
	}
	return errors.New("expected X_<OUI>_<name> or one of " + names)
}

func checkNames(list, names string) error {
	return checkItems(list, &datamodel.Spec{Check: func(item string) error { return checkName(item, names) }})
}

func checkItems(list string, spec *datamodel.Spec) error {
	if list == "" {
		return nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			return errors.New("expected a list without empty items")
		}
		if _, err := spec.Canonical(item); err != nil {
			return errors.New("in the list, " + err.Error())
		}
	}
	return nil
}

func checkAspectRatio(value string) error {
	width, height, _ := strings.Cut(value, ":")
	if value == "" || width != "" && height != "" && strings.Trim(width+height, "0123456789") == "" {
		return nil
	}
	return errors.New("expected a ratio such as 16:9")
}

func checkAddress(value string) error {
	if _, err := netip.ParseAddr(value); value != "" && err != nil {
		return errors.New("expected an IP address")
	}
	return nil
}

func listHas(list, wanted string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(item) == wanted {
			return true
		}
	}
	return false
}
