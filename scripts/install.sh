#!/bin/sh
# Installs the agent, the NOTICES beside it, a configuration and what files.txt lists
# into a root file system. A configuration that is already there stays.
set -eu
umask 022

fail() {
	echo "$0: $*" >&2
	exit 2
}

[ $# -eq 4 ] || [ $# -eq 5 ] || fail "usage: ROOT BINARY INIT PRESET [INSTALLER]"
root=${1%/} binary=$2 init=$3 preset=$4 installer=${5:-none}
notices=$(dirname "$binary")/NOTICES
scripts=$(dirname "$0")

case $preset in
default) config=$scripts/../configs/agent.yaml ;;
*.yaml | *.yml) config=$preset ;;
*) config=$scripts/../configs/presets/$preset.yaml ;;
esac
[ -f "$config" ] || fail "no preset '$preset'; expected default, linux, enigma2, android, qemu or a YAML file"

prefix=/usr etc=/etc share=/usr/share
case $init in
busybox | sysvinit | systemd | procd | none) ;;
android) prefix=/system etc=/system/etc share=/system/usr/share ;; # Its /etc is a link to /system/etc.
*) fail "no init system '$init'; expected busybox, sysvinit, systemd, procd, android or none" ;;
esac
case $preset:$init in
android:android) ;;
android:* | linux:android | enigma2:android | qemu:android) fail "the paths in preset '$preset' do not suit init system '$init'" ;;
enigma2:busybox | enigma2:systemd | enigma2:procd) fail "the hooks in preset 'enigma2' need init system 'sysvinit', not '$init'" ;;
esac
case $installer:$init in
none:* | rauc:systemd | swupdate:systemd) ;;
rauc:* | swupdate:*) fail "the files for installer '$installer' need systemd, not '$init'" ;;
*) fail "no installer '$installer'; expected rauc, swupdate or none" ;;
esac
[ -f "$notices" ] || fail "$notices is missing; scripts/notices.sh writes it"

put() { install -D -m "$1" "$2" "$root$3"; }

link() {
	mkdir -p "$root${2%/*}"
	ln -sf "$1" "$root$2"
}

# suits VALUE PATTERNS tests a value against patterns that have commas between them.
suits() {
	patterns=$2,
	while [ -n "$patterns" ]; do
		# shellcheck disable=SC2254
		case $1 in ${patterns%%,*}) return ;; esac
		patterns=${patterns#*,}
	done
	return 1
}

# place MODE SOURCE DESTINATION follows a row of files.txt for one file.
place() {
	case $3 in
	-) return ;;
	*/) path=$3${2##*/} ;;
	*) path=$3 ;;
	esac
	case $1 in
	link) link "$2" "$path" ;;
	*) put "$1" "$scripts/$2" "$path" ;;
	esac
}

put 755 "$binary" $prefix/bin/stbagent
put 644 "$notices" $share/licenses/stbagent/NOTICES

installed=$etc/stbagent/agent.yaml
if [ -e "$root$installed" ] || [ -L "$root$installed" ]; then
	echo "$root$installed exists and was kept" >&2
else
	put 600 "$config" $installed
fi

decided=' '
while read -r inits installers mode sources destination; do
	case $inits in '' | '#'*) continue ;; esac
	suits "$init" "$inits" || continue
	suits "$installer" "$installers" || continue
	if [ "$mode" = link ]; then
		place link "$sources" "$destination"
		continue
	fi
	for file in "$scripts"/$sources; do
		source=${file#"$scripts"/}
		case $decided in *" $source "*) continue ;; esac
		decided="$decided$source "
		place "$mode" "$source" "$destination"
	done
done <"$scripts/files.txt"
