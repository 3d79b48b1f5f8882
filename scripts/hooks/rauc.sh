#!/bin/sh
# Firmware hooks for RAUC with two sets of slots.
#
#   install_firmware: [rauc.sh, install, NOTE]
#   confirm_firmware: [rauc.sh, confirm, NOTE]
#
# NOTE is a file on a partition that both slots mount. It names the slot that
# was running before, since mark-good also succeeds there after a fallback.
set -eu

booted_slot() {
	rauc status --output-format=shell | sed -n "s/^RAUC_SYSTEM_BOOTED_BOOTNAME='\(..*\)'\$/\1/p" | grep . ||
		{ echo "rauc does not say which slot is running" >&2; return 1; }
}

case ${1:-}:$# in
install:3)
	booted_slot >"$2"
	sync
	exec rauc install "$3"
	;;
confirm:2)
	before=$(cat "$2")
	now=$(booted_slot)
	[ "$now" != "$before" ] || { echo "the box is back in slot $before" >&2; exit 1; }
	exec rauc status mark-good
	;;
*)
	echo "usage: $0 install NOTE BUNDLE | confirm NOTE" >&2
	exit 2
	;;
esac
