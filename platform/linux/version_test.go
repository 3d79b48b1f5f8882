package linux

import (
	"strings"
	"testing"
)

func TestVersionInTheSpellingsOfRealImages(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"/etc/image-version", "Creator = Acme\nVersion = 6.7\nBuild = 004\nDev = 000\n", "6.7-004"},
		{"/etc/image-version", "Version = 6.7\nBuild = 004\nDev = 012\n", "6.7-004-012"},
		{"/etc/image-version", "\uFEFFVERSION:\t6.7 \r\nBUILD: 4\r\n", "6.7-4"},
		{"/etc/image-version", "build_type=0\nVersion=other\nversion=7.5\nbuild=20260301\n", "7.5-20260301"},
		{"/usr/lib/enigma.info", "imagebuild='20260301'\nimagedevbuild='000'\nimgversion='9.1'\n", "9.1-20260301"},
		{"/version.txt", "BRANCH=stable\nImageName=XI6_4.2p1\n", "XI6_4.2p1"},
		{"/version.txt", "BRANCH=stable\nVERSION=4.2.1\n", "4.2.1"},
		{"/etc/os-release", "# VERSION_ID=1\nexport VERSION_ID=\"2.1\" # set by the build\n", "2.1"},
		{"/usr/lib/os-release", "VERSION_ID=12\nIMAGE_VERSION='3.4'\n", "3.4"},
	} {
		box := boxOver(t, boardFiles{"/etc/version": reproducibleTimestamp, test.file: test.content})
		if got := box.Describe().SoftwareVersion.Value; got != test.want {
			t.Errorf("%s with %q: got %q, want %q", test.file, test.content, got, test.want)
		}
	}
}

func TestVersionDoubt(t *testing.T) {
	const release = "/etc/os-release"
	for _, test := range []struct{ file, content, want string }{
		{"/etc/hostname", "box", "none was found"},
		{"/etc/version", "20180309123456\n", "reproducible"},
		{"/etc/version", "20260301101500\n", ""},
		{"/system/build.prop", "ro.build.version.incremental=eng.builder\n", "no digit"},
		{release, "NAME=Buildroot\nID=buildroot\nVERSION_ID=2025.02\n", "build system"},
		{release, "ID=poky\nVERSION_ID=5.0\nBUILD_ID=20180309123456\n", "build system"},
		{release, "ID=\"openwrt\"\nVERSION_ID=\"24.10.0\"\nBUILD_ID=\"r28427-6df0e3d02a\"\n", "build system"},
		{release, "ID=poky\nVERSION_ID=5.0\nBUILD_ID=20260301101500\n", ""},
		{release, "ID=buildroot\nVERSION_ID=2025.02\nIMAGE_VERSION=1.4\n", ""},
	} {
		got := boxOver(t, boardFiles{test.file: test.content}).VersionDoubt()
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s with %q: got %q, want %q", test.file, test.content, got, test.want)
		}
	}
}
