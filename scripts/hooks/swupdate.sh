#!/bin/sh
# Firmware hooks for a running SWUpdate daemon and U-Boot.
#
#   install_firmware: [swupdate.sh, install]    # swupdate-client's options may follow
#   confirm_firmware: [swupdate.sh, confirm]
#
# SWUpdate sets ustate to 1 after an install, and the boot script must set it
# to 3 when it falls back.
set -eu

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
	*) echo "no update is on trial (ustate is '$state')" >&2; exit 1 ;;
	esac
	exec fw_setenv ustate 0
	;;
*)
	echo "usage: $0 install [OPTION...] IMAGE | confirm" >&2
	exit 2
	;;
esac
