#!/bin/sh
# Installs the agent, its hook scripts, a configuration and an init file into a
# root file system. A configuration that is already there stays.
set -eu
umask 022

fail() {
	echo "$0: $*" >&2
	exit 2
}

[ $# -eq 4 ] || fail "usage: ROOT BINARY INIT PRESET"
root=${1%/} binary=$2 init=$3 preset=$4
scripts=$(dirname "$0")

case $preset in
default) config=$scripts/../configs/agent.yaml ;;
*.yaml | *.yml) config=$preset ;;
*) config=$scripts/../configs/presets/$preset.yaml ;;
esac
[ -f "$config" ] || fail "no preset '$preset'; expected default, linux, enigma2, android, qemu or a YAML file"

bin=/usr/bin etc=/etc libexec=/usr/libexec
case $init in
busybox | sysvinit | systemd | procd | none) ;;
android) bin=/system/bin etc=/system/etc libexec=/system/libexec ;; # Its /etc is a link to /system/etc.
*) fail "no init system '$init'; expected busybox, sysvinit, systemd, procd, android or none" ;;
esac
case $preset:$init in
android:android) ;;
android:* | linux:android | enigma2:android | qemu:android) fail "the paths in preset '$preset' do not suit init system '$init'" ;;
esac

put() { install -D -m "$1" "$2" "$root$3"; }

link() {
	mkdir -p "$root${2%/*}"
	ln -sf "$1" "$root$2"
}

put 755 "$binary" $bin/stbagent
for hook in "$scripts"/hooks/*.sh; do
	# Package managers refuse a script whose shell the system does not have.
	case $init:${hook##*/} in android:android-*) ;; android:* | *:android-*) continue ;; esac
	put 755 "$hook" "$libexec/stbagent/${hook##*/}"
done
[ "$init" = android ] || put 755 "$scripts/udhcpc/stbagent.script" $libexec/stbagent/udhcpc.sh

installed=$etc/stbagent/agent.yaml
if [ -e "$root$installed" ] || [ -L "$root$installed" ]; then
	echo "$root$installed exists and was kept" >&2
else
	put 600 "$config" $installed
fi

case $init in
busybox)
	put 755 "$scripts/init/stbagent.init" /etc/init.d/S90stbagent
	;;
sysvinit)
	put 755 "$scripts/init/stbagent.init" /etc/init.d/stbagent
	for level in 2 3 4 5; do link ../init.d/stbagent /etc/rc$level.d/S90stbagent; done
	for level in 0 1 6; do link ../init.d/stbagent /etc/rc$level.d/K10stbagent; done
	;;
systemd)
	put 644 "$scripts/init/stbagent.service" /usr/lib/systemd/system/stbagent.service
	link /usr/lib/systemd/system/stbagent.service /etc/systemd/system/multi-user.target.wants/stbagent.service
	;;
procd)
	put 755 "$scripts/init/stbagent.procd" /etc/init.d/stbagent
	link ../init.d/stbagent /etc/rc.d/S90stbagent
	link ../init.d/stbagent /etc/rc.d/K10stbagent
	;;
android)
	put 644 "$scripts/init/stbagent.rc" $etc/init/stbagent.rc
	;;
esac
