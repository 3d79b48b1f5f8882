# shellcheck shell=sh
# Options of SWUpdate's daemon. This file goes into /etc/swupdate/conf.d/.

# Debian's build otherwise reports success and leaves U-Boot's environment as it was.
SWUPDATE_ARGS="$SWUPDATE_ARGS -B uboot"

# It writes the slot that is not running.
case $(cat /proc/cmdline) in
*swupdate.slot=A*) SWUPDATE_ARGS="$SWUPDATE_ARGS -e slot,B" ;;
*swupdate.slot=B*) SWUPDATE_ARGS="$SWUPDATE_ARGS -e slot,A" ;;
esac
