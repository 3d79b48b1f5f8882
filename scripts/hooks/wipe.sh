#!/bin/sh
# Factory reset for a box that keeps the subscriber's data on a partition.
#
#   factory_reset: [wipe.sh, -k, /data/stbagent, -d, /usr/share/factory/data, /data]
#
# It empties each partition but for each -k PATH and whatever else is mounted below it,
# copies into the first what is below -d FOLDER if that exists, and reboots.
# Keep state_dir: the agent resets that itself. -f FILE is hooks.factory_reset_done.
# It also removes the Wi-Fi networks from a writable /etc. -r ROOT prefixes /etc and /proc.
set -eu
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/hooks/common-erase.sh
. "$(dirname "$0")/common-erase.sh"

usage() {
	echo "usage: $0 [-r ROOT] [-k PATH]... [-d DEFAULTS] [-f FILE] MOUNT_POINT..." >&2
	exit 2
}

defaults='' done_file=''
while getopts r:k:d:f: option; do
	case $option in
	r) root=$OPTARG ;;
	k) keep "$OPTARG" ;;
	d) defaults=$OPTARG ;;
	f) done_file=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[ $# -ge 1 ] || usage

for partition; do
	need_erasable "$partition"
	is_mounted "$partition" || fail "$partition is not mounted, so its data cannot be erased"
	! is_within "$partition" "$kept" || fail "$partition is both to be kept and to be erased"
done
for partition; do empty "$partition"; done
forget_networks
[ ! -d "$defaults" ] || cp -a "$defaults/." "$1/"
finish_reset "$done_file"
# In an orderly shutdown the player would write its settings again.
reboot -f
