#!/system/bin/sh
# Hooks for Android's recovery, on a box without A/B slots.
#
#   install_firmware: [android-recovery.sh, install, /cache/recovery]
#   confirm_firmware: [android-recovery.sh, confirm, /cache/recovery]
#   factory_reset:    [android-recovery.sh, reset, /cache/recovery]
#
# download_dir must be a folder that recovery can read, such as /cache/stbagent.
set -eu

fail() {
	echo "$*" >&2
	exit 1
}

# Compares the versions that the agent gives on standard input.
version_changed() {
	read -r before && read -r running && [ "$running" != version= ] && [ "${before#from_}" != "$running" ]
}

# enter_recovery COMMAND SECONDS does not return while the box shuts down. The agent
# would take the work for done, and its reboot hook would start the main system.
enter_recovery() {
	mkdir -p "$folder"
	printf '%s\n' "$1" >"$folder/command"
	sync
	status=0
	reboot recovery && sleep "$2" || status=$?
	# A signal is the shutdown itself, so recovery must still find its command.
	[ $status -le 128 ] || exit $status
	rm -f "$folder/command"
	fail "the box did not reboot into recovery"
}

# judge FILE reads recovery's verdict: the package's path, 1 for success or 0, and details.
judge() {
	{ read -r _ && read -r verdict; } <"$1" || verdict=
	[ "$verdict" != 1 ] || exit 0
	code=$(sed -n 's/^error: \([0-9]*\).*/ (error \1)/p' "$1")
	fail "recovery did not install the package$code"
}

folder=${2:-}
# Android 14 removes last_install while it boots. stbagent.rc copies it here first.
saved_verdict=$folder/stbagent_last_install

case ${1:-}:$# in
install:3)
	# An older verdict must not pass for this one's.
	rm -f "$folder/last_install" "$saved_verdict"
	enter_recovery "--update_package=$3" 300
	;;
confirm:2)
	[ ! -f "$folder/last_install" ] || judge "$folder/last_install"
	[ ! -s "$saved_verdict" ] || judge "$saved_verdict"
	version_changed || fail "recovery left no verdict, and the version is not new"
	;;
reset:2)
	# The agent ends this hook after five minutes, and the command must be gone by then.
	enter_recovery --wipe_data 240
	;;
*)
	echo "usage: $0 install RECOVERY_DIR PACKAGE | confirm RECOVERY_DIR | reset RECOVERY_DIR" >&2
	exit 2
	;;
esac
