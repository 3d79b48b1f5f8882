#!/bin/sh
# Firmware hooks for a running SWUpdate daemon and U-Boot. scripts/swupdate/ has the files that go with them.
#
#   install_firmware: [swupdate.sh, install]    # swupdate-client's options may follow
#   confirm_firmware: [swupdate.sh, confirm]
#   swupdate.sh on-trial                        # succeeds if the running image is not confirmed
#
# SWUpdate sets ustate to 1 after an install, and the boot script must set it
# to 3 when it falls back.
set -eu

fail() {
	echo "$*" >&2
	exit 1
}

# All at once, because fw_printenv may fail alike for a missing variable and for a broken flash.
read_environment() { environment=$(fw_printenv); }

# A variable that is missing counts as 0.
variable() { printf '%s\n' "$environment" | sed -n "s/^$1=//p" | grep . || echo 0; }

# An image that is installed but has not booted yet has a bootcount of 0.
on_trial() {
	[ "$(variable ustate)" = 2 ] || { [ "$(variable upgrade_available)" != 0 ] && [ "$(variable bootcount)" != 0 ]; }
}

# U-Boot's boot counter would roll the image back later, so it is stopped first.
end_trial() {
	for name in upgrade_available bootcount ustate; do
		[ "$(variable $name)" = 0 ] || fw_setenv $name 0
	done
}

# Compares the versions that the agent gives on standard input.
version_changed() {
	read -r before && read -r running && [ "$running" != version= ] && [ "${before#from_}" != "$running" ]
}

# Prints the first of SWUpdate's errors without its place in the source. The later ones follow from it.
first_error() { sed -n 's/.*ERROR \([^ ]* : [^ ]* : [0-9]* \)\{0,1\}: //p' | sed 1q; }

journal_cursor() { journalctl --quiet --lines=1 --show-cursor 2>/dev/null | sed -n 's/^-- cursor: //p'; }

daemon_log_after() {
	[ -n "$1" ] || return 0
	journalctl --sync
	journalctl --quiet --output=cat --after-cursor="$1" _COMM=swupdate
}

install_image() {
	# The running slot is about to be the only whole one.
	if read_environment && on_trial; then end_trial; fi
	cursor=$(journal_cursor)
	output=$(swupdate-client "$@" 2>&1) && return
	status=$?
	# The agent reports the last line. If the daemon refuses an image before it has
	# read all of it, the client sees only a broken pipe, and the reason is in the log.
	printf '%s\n' "$output" >&2
	{ daemon_log_after "$cursor"; printf '%s\n' "$output"; } | first_error >&2
	exit $status
}

confirm() {
	read_environment
	state=$(variable ustate)
	case $state in
	1 | 2) ;;
	3) fail "the bootloader fell back to the old image" ;;
	7) version_changed || fail "SWUpdate did not finish the install" ;;
	# An earlier run of this script, or SWUpdate itself, may have ended the trial.
	*) version_changed || fail "no update is on trial (ustate is '$state')" ;;
	esac
	end_trial
}

action=${1:-}
[ $# -eq 0 ] || shift

case $action in
install)
	[ $# -ge 1 ] || { echo "no image given" >&2; exit 2; }
	install_image "$@"
	;;
confirm)
	confirm
	;;
on-trial)
	read_environment
	on_trial
	;;
*)
	echo "usage: $0 install [OPTION...] IMAGE | confirm | on-trial" >&2
	exit 2
	;;
esac
