# shellcheck shell=sh
# Goes into /etc/swupdate/conf.d/. It has the daemon write the slot that is not running.
case $(cat /proc/cmdline) in
*swupdate.slot=A*) SWUPDATE_ARGS="$SWUPDATE_ARGS -e slot,B" ;;
*swupdate.slot=B*) SWUPDATE_ARGS="$SWUPDATE_ARGS -e slot,A" ;;
esac
