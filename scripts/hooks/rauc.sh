#!/bin/sh
# Firmware hooks for RAUC with two sets of slots. scripts/rauc/ has the files that go with them.
#
#   install_firmware: [rauc.sh, install, NOTE]
#   confirm_firmware: [rauc.sh, confirm, NOTE]
#   rauc.sh boot NOTE        at every boot, before the agent, in place of rauc-mark-good
#   rauc.sh on-trial NOTE    succeeds if the running image is not confirmed
#
# NOTE is a file on a partition that both slots mount. It names the slot that ran
# the installer, so any other slot is on trial. When the trial is over it becomes
# NOTE.done, from which a late or repeated confirm still gets its answer.
set -eu

fail() {
	echo "$*" >&2
	exit 1
}

rauc_status() { rauc status --output-format=shell; }

booted_slot() {
	rauc_status | sed -n "s/^RAUC_SYSTEM_BOOTED_BOOTNAME='\(..*\)'\$/\1/p" | grep . || fail "rauc does not say which slot is running"
}

on_trial() { [ -e "$note" ] && [ "$(cat "$note")" != "$slot" ]; }

end_trial() {
	[ -e "$note" ] || return 0
	mv -f "$note" "$note.done"
	sync
}

install_bundle() {
	# The running slot is about to be the only whole one.
	rauc status mark-good
	echo "$slot" >"$note.new"
	sync
	mv -f "$note.new" "$note"
	sync
	output=$(rauc install "$1" 2>&1) && return
	status=$?
	# The agent reports the last line, and rauc's own says only that it failed.
	printf '%s\n' "$output" >&2
	printf '%s\n' "$output" | sed -n 's/^LastError: //p' >&2
	exit $status
}

confirm() {
	[ -e "$note" ] && record=$note || record=$note.done
	before=$(cat "$record")
	[ "$slot" != "$before" ] || fail "the box is back in slot $before"
	rauc status mark-good
	end_trial
}

# The bootloader counts every boot as an attempt, until the slot is marked good.
boot() {
	if on_trial; then
		echo "slot $slot is on trial until the agent confirms it"
		return
	fi
	rauc status mark-good
	# A boot script that runs out of slots tries them all again, unless they are marked bad.
	if [ -e "$note" ] && rauc_status | grep -q "^RAUC_SLOT_BOOT_STATUS_[0-9]*='bad'"; then
		rauc status mark-bad other
	fi
	end_trial
}

case ${1:-}:$# in
install:3 | confirm:2 | boot:2 | on-trial:2) ;;
*)
	echo "usage: $0 install NOTE BUNDLE | confirm NOTE | boot NOTE | on-trial NOTE" >&2
	exit 2
	;;
esac
note=$2
slot=$(booted_slot)
case $1 in
install) install_bundle "$3" ;;
confirm) confirm ;;
boot) boot ;;
on-trial) on_trial ;;
esac
