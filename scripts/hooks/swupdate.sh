#!/bin/sh
# Firmware hooks for a running SWUpdate daemon and U-Boot.
#
#   install_firmware: [swupdate.sh, install]    # swupdate-client's options may follow
#   confirm_firmware: [swupdate.sh, confirm]
#
# SWUpdate sets ustate to 1 after an install, and the boot script must set it
# to 3 when it falls back.
set -eu

# Compares the versions that the agent gives on standard input.
version_changed() {
	read -r before && read -r running && [ "$running" != version= ] && [ "${before#from_}" != "$running" ]
}

action=${1:-}
[ $# -eq 0 ] || shift

case $action in
install)
	[ $# -ge 1 ] || { echo "no image given" >&2; exit 2; }
	exec swupdate-client -q "$@" >&2
	;;
confirm)
	state=$(fw_printenv -n ustate)
	case $state in
	1 | 2) ;;
	3) echo "the bootloader fell back to the old image" >&2; exit 1 ;;
	# An earlier run of this script, or SWUpdate itself, may have ended the trial.
	*) version_changed || { echo "no update is on trial (ustate is '$state')" >&2; exit 1; } ;;
	esac
	# U-Boot's own boot counter would otherwise roll the image back later.
	for name in upgrade_available bootcount; do
		value=$(fw_printenv -n $name 2>/dev/null) || value=0
		[ "${value:-0}" = 0 ] || fw_setenv $name 0
	done
	[ "$state" = 0 ] || fw_setenv ustate 0
	;;
*)
	echo "usage: $0 install [OPTION...] IMAGE | confirm" >&2
	exit 2
	;;
esac
