package linux

import (
	"path/filepath"
	"strings"

	"github.com/stbagent/stbagent/platform"
)

// reproducibleTimestamp is OpenEmbedded's default REPRODUCIBLE_TIMESTAMP_ROOTFS, as /etc/version has it.
const reproducibleTimestamp = "20180309123456"

func (b *Box) softwareVersion() platform.Finding {
	return b.describe(platform.Finding{}, b.config.Device.SoftwareVersionFile,
		locationOf("/version.txt", "imagename"), locationOf("/version.txt", "version"), locationOf("/version.txt"),
		locationOf("/system/build.prop", "ro.build.version.incremental"),
		// OpenViX's developer builds differ only in Dev.
		location{file: "/etc/image-version", keys: []string{"version", "build"}, suffixKey: "dev"},
		location{file: "/usr/lib/enigma.info", keys: []string{"imgversion", "imagebuild"}, suffixKey: "imagedevbuild"},
		locationOf("/etc/os-release", "IMAGE_VERSION"),
		locationOf("/etc/os-release", "VERSION_ID", "BUILD_ID"),
		locationOf("/usr/lib/os-release", "IMAGE_VERSION"),
		locationOf("/usr/lib/os-release", "VERSION_ID", "BUILD_ID"),
		locationOf("/etc/version"))
}

// VersionDoubt says why the software version may stay the same from one firmware
// to the next. It is empty if there is no such sign.
func (b *Box) VersionDoubt() string {
	version := b.softwareVersion()
	switch {
	case version.Value == "":
		return "none was found"
	case !strings.ContainsAny(version.Value, "0123456789"):
		return "it has no digit"
	case version.Value == reproducibleTimestamp:
		return "it is the date that OpenEmbedded gives every reproducible build"
	case filepath.Base(version.Source) == "os-release" && !namesTheImage(version):
		return "it is the release of the distribution or the build system"
	}
	return ""
}

// namesTheImage reports whether a version from os-release is the image's own. OpenWrt's
// BUILD_ID is only the revision of OpenWrt's sources.
func namesTheImage(version platform.Finding) bool {
	text, _ := Root("").Text(version.Source)
	if image := valueInAnySpelling(text, "IMAGE_VERSION"); image != "" {
		return strings.HasPrefix(image, version.Value)
	}
	build := valueInAnySpelling(text, "BUILD_ID")
	isFixed := build == reproducibleTimestamp || valueInAnySpelling(text, "ID") == "openwrt"
	return strings.ContainsAny(build, "0123456789") && !isFixed && !strings.Contains(version.Value, "=")
}
