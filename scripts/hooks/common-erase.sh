#!/bin/sh
# What the hooks that erase the subscriber's data share. It needs common.sh.
# shellcheck disable=SC2154 # common.sh sets root and newline.

# mount_points all|network prints the kernel's list, or only the folders that belong to
# other machines, such as a NAS. BusyBox may lack `mountpoint`.
mount_points() {
	# The kernel writes a space as \040, and %b needs \0040 in case a digit follows.
	table=$(sed 's/\\/\\0/g' "$root/proc/mounts") || exit
	printf '%s\n' "$table" | while read -r _ mount_point type _; do
		case $1:$type in
		all:* | *:nfs | *:nfs4 | *:cifs | *:smb* | *:autofs | *:fuse.*) printf '%b\n' "$mount_point" ;;
		esac
	done
}

is_mounted() { mount_points all | grep -qxF "$(resolve "$1")"; }

# is_within PATH FOLDERS tests whether PATH is or lies below one of FOLDERS, which has a line for each.
is_within() (
	path=$(resolve "$1")
	while [ -n "$path" ]; do
		case $newline$2$newline in *"$newline$path$newline"*) exit 0 ;; esac
		case $path in */*) path=${path%/*} ;; *) break ;; esac
	done
	exit 1
)

need_absolute() {
	case $1 in /*) ;; *) fail "'$1' is not an absolute path" ;; esac
}

# need_erasable FOLDER refuses a relative path, and any that leads to the root.
need_erasable() {
	need_absolute "$1"
	[ "$(resolve "$1")" != "$(resolve "$root/")" ] || fail "'$1' is the root folder, and is not erased"
}

# links_to PATH prints each link that is followed on the way to PATH.
links_to() (
	path=$1
	while [ "$path" != "${path%/}" ]; do path=${path%/}; done
	[ -n "$path" ] || exit 0
	links_to "${path%/*}"
	[ -L "$path" ] || exit 0
	parent=$(resolve "${path%/*}/")
	printf '%s\n' "${parent%/}/${path##*/}"
	[ -e "$path" ] || exit 0 # It may be a loop.
	target=$(readlink "$path")
	case $target in
	/*) links_to "$target" ;;
	*) links_to "$parent/$target" ;;
	esac
)

# kept has a line for each path that `empty` spares.
kept=$newline

# keep PATH spares what PATH leads to, however it is spelled, and the links on the way.
keep() {
	need_absolute "$1"
	kept=$kept$(resolve "$1")$newline$(links_to "$1")$newline
}

# empty FOLDER removes what is in it, and fails if anything stays. Below FOLDER it
# follows no link, and enters nothing that is mounted there.
empty() {
	spared=$kept$(mount_points all)$newline
	remove_unspared "$(resolve "$1")"
}

# The body is a subshell, so that each level has its own variables.
remove_unspared() (
	for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$entry" ] || [ -L "$entry" ] || continue
		case $spared in
		*"$newline$entry$newline"*) ;;
		*"$newline$entry/"*) [ -L "$entry" ] || remove_unspared "$entry" ;;
		*) rm -rf "$entry" || fail "cannot erase $entry" ;;
		esac
	done
)

# forget_networks removes the Wi-Fi networks and the operator's name servers. A file on a
# read-only root is as the factory made it.
forget_networks() {
	for file in "$root"/etc/wpa_supplicant*.conf "$root"/etc/wpa_supplicant/*.conf; do
		if [ -f "$file" ] && is_writable "$file"; then
			put_text "$file" "$(sed '/^[[:space:]]*network=/,/^[[:space:]]*}/d' "$file")"
			rm -f "$(resolve "$file").saved"
		fi
	done
	file=$(resolve "$root/etc/stbagent/name-servers")
	if [ -f "$file" ] && is_writable "$file"; then rm -f "$file" "$file.saved"; fi
}

# finish_reset FILE makes the agent's hooks.factory_reset_done, unless FILE is empty.
# The erasing reaches the flash first.
finish_reset() {
	sync
	[ -n "$1" ] || return 0
	mkdir -p "$(dirname "$1")"
	: >"$1"
	sync
}
