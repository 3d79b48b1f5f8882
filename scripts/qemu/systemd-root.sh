#!/bin/sh
# Makes OUT/root from the Debian packages unpacked in DEBIAN: systemd with the few
# units that the box needs, both installers, and BusyBox for the rest. Their libraries
# go into OUT/libraries, for a disk that both slots share.
set -eu
umask 022

[ $# -eq 2 ] || { echo "usage: $0 DEBIAN OUT" >&2; exit 2; }
debian=$(realpath "$1") overlay=$(realpath "$(dirname "$0")/systemd-root")
rm -rf "$2/root" "$2/libraries"
mkdir -p "$2/root"
cd "$2/root"

mkdir boot data dev etc proc root run sys tmp usr var
for folder in bin lib sbin; do
	cp -al "$debian/usr/$folder" usr/
	cp -al "$debian/$folder" usr/
	ln -s usr/$folder $folder
done
mkdir usr/share var/lib
cp -al "$debian/usr/share/dbus-1" usr/share/
# A reboot would wait for logind, which cannot start on this root.
rm usr/share/dbus-1/system-services/org.freedesktop.login1.service
cp "$debian/usr/share/systemd/tmp.mount" usr/lib/systemd/system/
ln -s ../run var/run
ln -s ../run/lock var/lock
ln -s ../tmp var/tmp
ln -s ../proc/self/mounts etc/mtab
: >etc/machine-id

# Each megabyte of a slot is downloaded, hashed and written by an emulated CPU.
(cd usr/lib && rm -r modules linux-image-* u-boot systemd/system-generators systemd/system/*.wants)
mv usr/lib/arm-linux-gnueabihf ../libraries
rm -r ../libraries/gconv ../libraries/perl* ../libraries/libperl*
ln -s ../../boot/libraries usr/lib/arm-linux-gnueabihf
rm usr/bin/perl* usr/bin/dpkg*

for applet in sh cat grep ip ls mv sed sleep sort sync true; do ln -s busybox usr/bin/$applet; done
ln -s ../lib/systemd/systemd usr/sbin/init
ln -s ../bin/systemctl usr/sbin/reboot
cp -R "$overlay/." .

mkdir etc/systemd/system/multi-user.target.wants
for unit in systemd-journald.service dbus.socket tmp.mount data.mount network.service shell.service; do
	ln -s "../$unit" etc/systemd/system/multi-user.target.wants/
done
ln -s /usr/lib/systemd/system/multi-user.target etc/systemd/system/default.target
# systemd would wait for udev to announce a disk that is named by its path in /dev.
ln -s /dev/vdc etc/data-disk
