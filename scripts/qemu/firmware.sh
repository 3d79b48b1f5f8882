#!/bin/sh
# Makes a SquashFS root from BusyBox, the agent's overlay tarball and the files
# below EXTRA, which win.
set -eu
umask 022

[ $# -eq 4 ] || { echo "usage: $0 BUSYBOX TARBALL EXTRA IMAGE" >&2; exit 2; }
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

chmod 755 "$root"
for folder in bin sbin data dev proc run sys var; do mkdir "$root/$folder"; done
ln -s ../run "$root/var/run"
ln -s run "$root/tmp"
cp "$1" "$root/bin/busybox"
# Debian's BusyBox shell finds the other applets without links.
for applet in bin/sh bin/true bin/umount sbin/init sbin/reboot; do ln -s /bin/busybox "$root/$applet"; done

cp -R "$(dirname "$0")/root/." "$root"
tar -C "$root" --no-same-owner -xzf "$2"
cp -R --remove-destination "$3/." "$root"
mksquashfs "$root" "$4" -noappend -all-root -no-xattrs -Xcompression-level 1 -quiet -no-progress
