#!/system/bin/sh
# Firmware hooks for Android's recovery, on a box without A/B slots.
#
#   install_firmware: [android-recovery.sh, install, /cache/recovery]
#   confirm_firmware: [android-recovery.sh, confirm, /cache/recovery]
#
# download_dir must be a folder that recovery can read, such as /cache/stbagent.
set -eu

# Compares the versions that the agent gives on standard input.
version_changed() {
	read -r before && read -r running && [ "$running" != version= ] && [ "${before#from_}" != "$running" ]
}

case ${1:-}:$# in
install:3)
	mkdir -p "$2"
	# An older verdict must not pass for this one's.
	rm -f "$2/last_install"
	printf '%s\n' "--update_package=$3" >"$2/command"
	sync
	# The reboot hook would start the main system, so this script must not
	# return while the box shuts down.
	status=0
	reboot recovery && sleep 300 || status=$?
	# A signal is the shutdown itself, so recovery must still find its command.
	[ $status -le 128 ] || exit $status
	rm -f "$2/command"
	echo "the box did not reboot into recovery" >&2
	exit 1
	;;
confirm:2)
	# Android 14 removes the verdict while it boots.
	if [ ! -f "$2/last_install" ]; then
		version_changed || { echo "recovery left no verdict, and the version is not new" >&2; exit 1; }
		exit 0
	fi
	# Recovery writes the package's path, then 1 for success or 0.
	{ read -r _ && read -r verdict; } <"$2/last_install" || verdict=
	[ "$verdict" = 1 ] || { echo "recovery did not install the package" >&2; exit 1; }
	;;
*)
	echo "usage: $0 install RECOVERY_DIR PACKAGE | confirm RECOVERY_DIR" >&2
	exit 2
	;;
esac
