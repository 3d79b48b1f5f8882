#!/bin/sh
# The program of software_modules for opkg, both OpenEmbedded's and OpenWrt's.
#
#   opkg.sh [-d DOMAIN] [-m PATTERN] [-r ROOT] list | install FILE | uninstall UUID
#
# -d is the vendor's domain, from which each UUID is made (TR-181 Annex C).
# -m is a shell pattern, and only the packages that match it are managed.
# -r is an offline root.
#
# For an Update, the agent names the unit in the variable UPDATE_UUID.
set -euf

LC_ALL=C
export LC_ALL
domain=opkg.invalid pattern='*' root=''

# The exit statuses by which the agent knows a cause.
corrupted=80 mismatch=81 no_room=82 downgrade=83 invalid_state=84

fail() {
	status=$1
	shift
	printf '%s\n' "$*" >&2
	exit "$status"
}

run_opkg() {
	if [ -n "$root" ]; then set -- --offline-root "$root" "$@"; fi
	opkg "$@" </dev/null
}

is_managed() {
	# shellcheck disable=SC2254 # It is a pattern.
	case $1 in $pattern) return 0 ;; esac
	return 1
}

# with_uuids reads lines of "NAME VERSION", and puts before each the version 5 UUID of NAME.DOMAIN. in the
# namespace for DNS names. One sha1sum hashes them all, since a box is slow to start a program for each.
with_uuids() (
	texts=$(mktemp -d)
	trap 'rm -rf "$texts"' EXIT
	cd "$texts"
	cat >units
	[ -s units ] || exit 0
	count=0
	# These are the only characters of a package's name that Annex C has encoded.
	sed 's/ .*//; s/\./%2e/g; s/+/%2b/g' units | while read -r label; do
		count=$((count + 1))
		printf '\153\247\270\020\235\255\021\321\200\264\000\300\117\324\060\310%s' "$label.$domain." >"$count" || exit
		echo "$count"
	done >files
	xargs sha1sum <files >hashes
	awk '{
		getline unit <"units"
		variant = substr("89ab", (index("0123456789abcdef", substr($1, 17, 1)) - 1) % 4 + 1, 1)
		print substr($1, 1, 8) "-" substr($1, 9, 4) "-5" substr($1, 14, 3) "-" variant substr($1, 18, 3) "-" substr($1, 21, 12), unit
	}' hashes
)

# installed prints "NAME VERSION HOW" for each package. HOW is "dependency" or "named".
# On an offline root a package's scripts do not run, so it stays unpacked.
installed() {
	records=$(run_opkg status) || fail 1 "opkg status failed"
	printf '%s\n\n' "$records" | awk -v offline="$root" '
		$1 == "Package:" { name = $2; how = "named"; present = 0 }
		$1 == "Version:" { version = $2 }
		$1 == "Status:" { present = $NF == "installed" || offline != "" && $NF == "unpacked" }
		$1 == "Auto-Installed:" && $2 == "yes" { how = "dependency" }
		NF == 0 && present { print name, version, how; present = 0 }'
}

version_of() {
	packages=$(installed) || exit
	printf '%s\n' "$packages" | awk -v name="$1" '$1 == name { print $2 }'
}

# list leaves out what opkg has installed only because another package needs it.
list() {
	packages=$(installed) || exit
	printf '%s\n' "$packages" | while read -r package release how; do
		if [ "$how" = named ] && is_managed "$package"; then printf '%s %s\n' "$package" "$release"; fi
	done | with_uuids
}

# change ARGUMENT... runs opkg, which can fail with status 0, and keeps its messages in $said.
change() {
	changed=true
	said=$(run_opkg "$@" 2>&1) || changed=false
	sync
}

# explain exits with the cause that opkg's messages give. The first of its errors says the most.
explain() {
	case $said in
	*'Only have '*' available'* | *'No space left'*) fail $no_room "the box has no room for $name" ;;
	*'depended upon'* | *'essential package'*) fail $invalid_state "$name is essential, or another package needs it" ;;
	esac
	fail 1 "$(printf '%s\n' "${said##*Collected errors:}" | sed 's/^ \* [a-z_]*: //' | tr -s '\n\t' '  ' | cut -c 1-150)"
}

# control_of FILE reads OpenWrt's tar format itself, since that opkg cannot describe a file.
control_of() {
	{ tar -xzOf "$1" ./control.tar.gz | tar -xzOf - ./control; } 2>/dev/null || run_opkg info "$1" 2>/dev/null
}

field() { printf '%s\n' "$control" | awk -v key="$1:" '$1 == key { print $2; exit }'; }

install() {
	# opkg takes an argument for a file only if it ends in .ipk.
	folder=$(mktemp -d)
	trap 'rm -rf "$folder"' EXIT
	file=$folder/unit.ipk
	ln -s "$(readlink -f "$1")" "$file"

	control=$(control_of "$file") || true
	name=$(field Package) version=$(field Version) architecture=$(field Architecture)
	if [ -z "$name" ] || [ -z "$version" ]; then fail $corrupted "the file is no opkg package"; fi
	is_managed "$name" || fail 1 "$name does not match $pattern"
	unit=$(printf '%s %s\n' "$name" "$version" | with_uuids)
	if [ -n "${UPDATE_UUID-}" ] && [ "$UPDATE_UUID" != "${unit%% *}" ]; then fail 1 "the file holds another unit, $name"; fi
	architectures=$(run_opkg print-architecture)
	case $architectures in
	*"arch $architecture "*) ;;
	*) fail $mismatch "$name is built for $architecture" ;;
	esac

	before=$(version_of "$name")
	if [ -n "$before" ] && run_opkg compare-versions "$version" '<<' "$before"; then
		fail $downgrade "$name $before is installed, and $version is older"
	fi
	if [ "$before" != "$version" ]; then
		change install "$file"
		if ! $changed || [ "$(version_of "$name")" != "$version" ]; then explain; fi
	fi
	printf '%s\n' "$unit"
}

uninstall() {
	units=$(list)
	name=$(printf '%s\n' "$units" | awk -v uuid="$1" '$1 == uuid { print $2 }')
	[ -n "$name" ] || fail 1 "no package has the UUID $1"
	change remove "$name"
	if ! $changed || [ -n "$(version_of "$name")" ]; then explain; fi
}

usage="usage: opkg.sh [-d DOMAIN] [-m PATTERN] [-r ROOT] list | install FILE | uninstall UUID"
while getopts d:m:r: option; do
	case $option in
	d) domain=$OPTARG ;;
	m) pattern=$OPTARG ;;
	r) root=$OPTARG ;;
	*) fail 2 "$usage" ;;
	esac
done
shift $((OPTIND - 1))
case ${1-}:$# in
list:1) list ;;
install:2) install "$2" ;;
uninstall:2) uninstall "$2" ;;
*) fail 2 "$usage" ;;
esac
