#!/bin/sh
# Hooks for an Enigma2 image with one slot.
#
#   install_firmware: [enigma2.sh, -s, /var/lib/stbagent, install]
#   factory_reset:    [enigma2.sh, erase, /etc/enigma2, /media/hdd/movie]
#
# The image is the zip file for USB flashing. It is unpacked beside itself.
# Flashing erases the root, so install saves the subscriber's settings on the disk,
# and `restore` brings them back at the first boot. With -s, the agent's state goes
# from that folder to stbagent on the disk, which must be its state_copy. A box without
# a disk is flashed only without -s, and loses its settings.
# erase removes the settings and their backups, empties any further folders, and reboots.
# It leaves network shares alone. -f FILE is hooks.factory_reset_done.
# reset removes the file `settings` alone, and restarts Enigma2.
# -r ROOT prefixes the built-in paths.
set -eu
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/hooks/common-erase.sh
. "$(dirname "$0")/common-erase.sh"
# shellcheck source=scripts/hooks/enigma2-backup.sh
. "$(dirname "$0")/enigma2-backup.sh"

usage() {
	echo "usage: $0 [-r ROOT] [-s STATE_DIR] [-f FILE] install IMAGE | restore | erase SETTINGS_DIR [FOLDER...] | reset SETTINGS_DIR" >&2
	exit 2
}

state='' done_file=''
while getopts r:s:f: option; do
	case $option in
	r) root=$OPTARG ;;
	s) state=$OPTARG ;;
	f) done_file=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))

# Enigma2 writes its settings and timers as it exits, and runlevel 4 is without it.
stop_enigma2() {
	init 4
	tries=60
	while pidof enigma2 >/dev/null; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || fail "enigma2 did not stop"
		sleep 1
	done
}

# image_folder FOLDER prints the folder below it that has a root file system, by ofgwrite's names for one.
image_folder() {
	find "$1" -type f \( -name rootfs.bin -o -name rootfs.ubi -o -name 'rootfs*.tar.bz2' -o -name '*.tar.xz' -o -name '*.nfi' \
		-o -name oe_rootfs.bin -o -name root_cfe_auto.bin -o -name root_cfe_auto.jffs2 -o -name e2jffs2.img \) | sed -n '1s|/[^/]*$||p'
}

# disk_of FILE prints the folder in /media that holds the file, or else the usual one.
disk_of() {
	case $1 in
	"$root"/media/*/*) below=${1#"$root"/media/} ;;
	*) below=hdd ;;
	esac
	printf '%s\n' "$root/media/${below%%/*}"
}

# The agent stops first, so that it acknowledges nothing which the copy lacks.
hand_over_state() {
	"$root/etc/init.d/stbagent" stop >&2
	(umask 077 && put "$disk/stbagent/state.json" <"$state/state.json")
	rm -f "$disk/stbagent/state.json.spare"
}

# Each step is tried whatever the others do, since the box must not be left without its agent.
abandon_install() {
	set +e
	# An agent that inherited descriptor 3 would take this installer for still running.
	[ -z "$state" ] || "$root/etc/init.d/stbagent" start >/dev/null 2>&1 3>&-
	init 3
	[ -z "$disk" ] || discard_backup "$disk"
	rm -rf "$unpacked"
}

install_image() {
	[ -f "$1" ] || fail "there is no image at '$1'"
	disk=$(disk_of "$1")
	if ! is_mounted "$disk"; then
		[ -z "$state" ] || fail "$disk is not mounted, so flashing would erase the subscriber's settings and the agent's state"
		disk=''
	fi
	unpacked=$(dirname "$1")/unpacked
	rm -rf "$unpacked"
	trap 'rm -rf "$unpacked"' EXIT
	unzip -q "$1" -d "$unpacked" >&2
	folder=$(image_folder "$unpacked")
	[ -n "$folder" ] || fail "the image holds no root file system"
	# Of two, ofgwrite takes whichever it lists last, and the tarball does not fit such a box.
	[ ! -f "$folder/rootfs.ubi" ] || rm -f "$folder/rootfs.tar.bz2"

	trap abandon_install EXIT
	stop_enigma2
	[ -z "$disk" ] || make_backup "$disk"
	[ -z "$state" ] || hand_over_state
	sync
	ofgwrite "$folder" >&2
	# ofgwrite goes on in the background, ends this script and reboots. Returning
	# would let the agent reboot in the middle of the flashing.
	trap - EXIT
	sleep 1800
	trap abandon_install EXIT
	fail "ofgwrite did not reboot the box"
}

reset_network() {
	rm -f "$root"/etc/wpa_supplicant.*.conf* "$root/etc/auto.network" "$root/etc/default_gw"
	if [ -f "$defaults/interfaces" ]; then
		put "$root/etc/network/interfaces" <"$defaults/interfaces"
	else
		put_text "$root/etc/network/interfaces" "auto lo eth0${newline}iface lo inet loopback${newline}iface eth0 inet dhcp"
	fi
	forget_networks
}

is_on_network() { is_within "$1" "$(mount_points network)"; }

# This is what the full reset in OpenATV's menu does, and more. The disk comes first and
# the network last, so that a box whose disk cannot be erased still reaches its ACS.
erase_box() {
	defaults=$root/usr/share/enigma2/defaults
	for folder; do need_erasable "$folder"; done
	settings=$1
	shift
	trap 'init 3' EXIT
	stop_enigma2
	erase_backups
	for folder; do
		# A link on the subscriber's disk may lead anywhere, even into the root.
		[ -L "$folder" ] || is_on_network "$folder" || empty "$folder"
	done
	empty "$settings"
	mkdir -p "$settings"
	for file in "$defaults"/*; do
		if [ -f "$file" ] && [ "$file" != "$defaults/interfaces" ]; then cp "$file" "$settings/"; fi
	done
	reset_network
	finish_reset "$done_file"
	# The network keeps the old settings until then.
	reboot
	trap - EXIT
}

case ${1:-}:$# in
install:2) install_image "$2" ;;
restore:1) restore_backup ;;
erase:1) usage ;;
erase:*)
	shift
	erase_box "$@"
	;;
reset:2)
	trap 'init 3' EXIT
	stop_enigma2
	rm -f "$2/settings"
	finish_reset "$done_file"
	;;
*) usage ;;
esac
