#!/bin/sh
# Makes a SquashFS root from what systemd-root.sh made in ROOT, the agent's overlay
# tarball, and the files below EXTRA, which win. It adds the installer's files from
# scripts/ as docs/installers.md tells an integrator to.
set -eu
umask 022

[ $# -eq 5 ] || { echo "usage: $0 rauc|swupdate ROOT TARBALL EXTRA IMAGE" >&2; exit 2; }
installer=$1 scripts=$(dirname "$0")/..
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
units=$root/etc/systemd/system

cp -a "$2/." "$root"
tar -C "$root" --no-same-owner -xzf "$3"
cp "$scripts/$installer"/*.service "$scripts/init/stbagent-trial.timer" "$units"
ln -s ../stbagent-trial.timer "$units/multi-user.target.wants/"
case $installer in
rauc)
	ln -s ../stbagent-rauc.service "$units/multi-user.target.wants/"
	;;
swupdate)
	ln -s ../swupdate.service "$units/multi-user.target.wants/"
	install -D -m 644 "$scripts/swupdate/options.sh" "$root/etc/swupdate/conf.d/50-stbagent"
	;;
esac
cp -R --remove-destination "$4/." "$root"
mksquashfs "$root" "$5" -noappend -all-root -no-xattrs -comp lz4 -quiet -no-progress
