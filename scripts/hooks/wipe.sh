#!/bin/sh
# Factory reset for a box that keeps the subscriber's data on a partition.
#
#   factory_reset: [wipe.sh, -k, /data/stbagent, -d, /usr/share/factory/data, /data]
#
# It empties the partition but for each -k PATH, copies in what is below -d FOLDER
# if that exists, and reboots. Keep state_dir: the agent resets that itself.
# -f FILE is hooks.factory_reset_done, which must lie in a folder that is kept.
# -r ROOT prefixes /proc/mounts.
set -eu
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"

usage() {
	echo "usage: $0 [-r ROOT] [-k PATH]... [-d DEFAULTS] [-f FILE] MOUNT_POINT" >&2
	exit 2
}

defaults='' done_file=''
while getopts r:k:d:f: option; do
	case $option in
	r) root=$OPTARG ;;
	k) kept=$kept${OPTARG%/}$newline ;;
	d) defaults=$OPTARG ;;
	f) done_file=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[ $# -eq 1 ] || usage

need_erasable "$1"
is_mounted "$1" || fail "$1 is not mounted, so its data cannot be erased"
empty "$1"
[ ! -d "$defaults" ] || cp -a "$defaults/." "$1/"
finish_reset "$done_file"
# In an orderly shutdown the player would write its settings again.
reboot -f
