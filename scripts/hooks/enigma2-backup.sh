#!/bin/sh
# The part of enigma2.sh that carries the subscriber's settings over an upgrade.
#
# Every Enigma2 distribution keeps them as a tar file on the disk, and unpacks that over
# the new root. OpenATV and OpenPLi do so by themselves at the first boot, and get the
# file where they look for it. OpenViX and OpenBH ask the viewer, so `restore` does it.
# shellcheck disable=SC2154 # common.sh sets root.

own_backup=stbagent/settings.tar.gz
# The subscriber's own backup has this suffix while ours is in its place.
set_aside=.before-upgrade

# settled_mark is in a root that needs no backup. Flashing removes it.
settled_mark() { printf '%s\n' "$root/etc/stbagent/settings-restored"; }

mark_settled() {
	mkdir -p "$root/etc/stbagent"
	: >"$(settled_mark)"
}

# image_fact KEY prints a value of enigma.info, without running that file.
image_fact() { sed -n "s/^$1=['\"]*\([A-Za-z0-9._-]*\).*/\1/p" "$root/usr/lib/enigma.info" 2>/dev/null; }

# native_backup prints where on the disk this image restores from, if it does.
native_backup() {
	if [ -e "$root/etc/init.d/settings-restore" ]; then
		printf 'backup_%s_%s/enigma2settingsbackup.tar.gz\n' "$(image_fact distro)" "$(image_fact machinebuild)"
	elif [ -e "$root/etc/init.d/settings-restore.sh" ]; then
		printf 'backup/PLi-AutoBackup%s.tar.gz\n' "$(sed 's/://g' "$root/sys/class/net/eth0/address" 2>/dev/null)"
	fi
}

# pack writes the tar file. /etc/enigma2 has the settings, channels and timers.
pack() (
	cd "$root/" || exit
	set -- etc/enigma2
	for name in etc/tuxbox/config etc/network/interfaces etc/wpa_supplicant*.conf etc/wpa_supplicant etc/default_gw \
		etc/auto.network etc/hostname etc/timezone etc/localtime etc/stbagent/name-servers; do
		if [ -e "$name" ]; then set -- "$@" "$name"; fi
	done
	# As a link it leads to a file that each boot makes anew.
	if [ -f etc/resolv.conf ] && [ ! -L etc/resolv.conf ]; then set -- "$@" etc/resolv.conf; fi
	tar -czf - "$@"
)

# make_backup DISK. The file holds Wi-Fi passwords, so only root may read it.
make_backup() {
	discard_backup "$1"
	mark_settled
	mkdir -p "$1/stbagent"
	(umask 077 && pack >"$1/$own_backup.new") || fail "cannot save the subscriber's settings on $1"
	mv "$1/$own_backup.new" "$1/$own_backup"

	native=$(native_backup)
	[ -n "$native" ] || return 0
	mkdir -p "$1/${native%/*}"
	# withdraw_native can undo this from any step, since the power may fail or the disk fill up.
	put_text "$1/$own_backup.place" "$native"
	(umask 077 && cat "$1/$own_backup" >"$1/$native.new") || fail "cannot save the subscriber's settings on $1"
	sync
	[ ! -e "$1/$native" ] || mv "$1/$native" "$1/$native$set_aside"
	mv "$1/$native.new" "$1/$native"
	case $native in
	backup/*) : >"$1/backup/.timestamp" ;;
	*)
		# Without noplugins, OpenATV would ask the viewer which plug-ins to install.
		mkdir -p "$1/images/config"
		: >"$1/images/config/settings"
		: >"$1/images/config/noplugins"
		;;
	esac
}

# withdraw_native DISK takes ours from where the image restores, and puts the subscriber's own back.
withdraw_native() {
	[ -s "$1/$own_backup.place" ] || return 0
	native=$1/$(cat "$1/$own_backup.place")
	if [ -e "$native$set_aside" ]; then
		mv -f "$native$set_aside" "$native"
	elif cmp -s "$native" "$1/$own_backup"; then
		rm -f "$native"
	fi
	rm -f "$native.new" "$1/images/config/settings" "$1/images/config/noplugins" "$1/$own_backup.place"
}

discard_backup() {
	withdraw_native "$1"
	rm -f "$1/$own_backup" "$1/$own_backup.new"
}

find_backup() {
	for disk in "$root"/media/*; do
		[ ! -f "$disk/$own_backup" ] || return 0
	done
	return 1
}

# restore_backup runs at every boot, before Enigma2. In a root that has been in use it
# restores nothing, since the backup may be older than the settings.
restore_backup() {
	restored=false
	if [ ! -e "$(settled_mark)" ]; then
		# A USB disk may still be spinning up.
		tries=30
		while ! find_backup && ! is_mounted "$root/media/hdd" && [ $tries -gt 0 ]; do
			tries=$((tries - 1))
			sleep 1
		done
		# A damaged backup is not tried again, or each boot would undo the viewer's changes.
		if find_backup && tar -C "$root/" -xzf "$disk/$own_backup"; then
			restored=true
			sync
			"$root/etc/init.d/networking" restart >&2 || true
		fi
		mark_settled
		sync
	fi
	find_backup || return 0
	withdraw_native "$disk"
	# It may be all that is left of the settings, as when the disk was missing at the first boot.
	$restored || mv -f "$disk/$own_backup" "$disk/$own_backup.unused"
	discard_backup "$disk"
}

# erase_backups removes whatever an image would restore by itself after a reset.
erase_backups() {
	for disk in "$root"/media/*; do
		rm -f "$disk/$own_backup"* "$disk/images/config/settings"
		# A share may hold other boxes' backups.
		is_on_network "$disk" || rm -f "$disk"/backup_*/*enigma2settingsbackup.tar.gz* "$disk"/backup/PLi-AutoBackup*
	done
}
