#!/bin/busybox sh
# shellcheck shell=sh
# The initramfs of the box with U-Boot, which has chosen the slot. Debian's kernel
# needs modules to reach its disks, and the box has no udev to load them.
set -e

/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do insmod "$module"; done
ln -s ttyS0 /dev/ttyFactory

slot=$(sed 's/.*root=\([^ ]*\).*/\1/' /proc/cmdline)
echo "loader: booting $slot"
mount -t squashfs -o ro "$slot" /root
mount -t ext4 -o ro /dev/vde /root/boot
for folder in dev proc; do mount -o move /$folder /root/$folder; done
exec switch_root /root /sbin/init
