#!/bin/sh
# Unpacks Debian packages of another architecture into DIR, from this machine's
# own apt sources. It needs no root and leaves apt's own state alone. A kernel's
# metapackage stands for the package that it depends on. The packages after
# --with-dependencies bring all that they need. DIR.versions lists what was unpacked.
set -eu

[ $# -ge 3 ] || { echo "usage: $0 DIR ARCHITECTURE PACKAGE... [--with-dependencies PACKAGE...]" >&2; exit 2; }
mkdir -p "$(dirname "$1")"
dir=$(realpath "$1") architecture=$2
shift 2

work=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial partial cache root
: >status
cat >apt.conf <<CONF
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::State::Lists "$work/lists";
Dir::State::status "$work/status";
Dir::Cache "$work/cache";
Dir::Cache::Archives "$work";
CONF

# Some other vendor's source may fail. Only the download decides.
apt-get -c apt.conf -qq update || true
for package; do
	shift
	case $package in
	--with-dependencies)
		apt-get -c apt.conf -qq --download-only --no-install-recommends install "$@"
		break
		;;
	linux-image-*)
		package=$(apt-cache -c apt.conf depends "$package" | awk '/Depends: linux-/ { print $2; exit }' | grep .) ||
			{ echo "the apt sources have no Debian kernel for $architecture; see docs/development.md" >&2; exit 1; }
		;;
	esac
	apt-get -c apt.conf -qq download "$package"
done
for deb in ./*.deb; do
	dpkg-deb -x "$deb" root
	dpkg-deb --show "$deb"
done >"$dir.versions"
mv -T root "$dir"
