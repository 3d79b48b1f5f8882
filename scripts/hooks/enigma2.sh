#!/bin/sh
# Hooks for an Enigma2 image with one slot.
#
#   install_firmware: [enigma2.sh, install]
#   factory_reset:    [enigma2.sh, reset, /etc/enigma2]
#
# The image is the zip file for USB flashing. It is unpacked beside itself.
set -eu

case ${1:-}:$# in
install:2)
	unpacked=${2%/*}/unpacked
	rm -rf "$unpacked"
	trap 'rm -rf "$unpacked"' EXIT
	unzip -q "$2" -d "$unpacked" >&2
	rootfs=$(find "$unpacked" -type f \( -name '*root*' -o -name e2jffs2.img \) | sed -n 1p)
	[ -n "$rootfs" ] || { echo "the image holds no root file system" >&2; exit 1; }
	ofgwrite "${rootfs%/*}" >&2
	# ofgwrite goes on in the background, ends this script and reboots. Returning
	# would let the agent reboot in the middle of the flashing.
	trap - EXIT
	sleep 1800
	echo "ofgwrite did not reboot the box" >&2
	exit 1
	;;
reset:2)
	# Enigma2 writes its settings as it exits, and runlevel 4 is without it.
	init 4
	trap 'init 3' EXIT
	tries=60
	while pidof enigma2 >/dev/null; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || { echo "enigma2 did not stop" >&2; exit 1; }
		sleep 1
	done
	rm -f "$2/settings"
	;;
*)
	echo "usage: $0 install IMAGE | reset SETTINGS_DIR" >&2
	exit 2
	;;
esac
