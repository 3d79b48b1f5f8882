#!/bin/busybox sh
# shellcheck shell=sh
# Plays the bootloader, from an initramfs. A slot on trial gets one boot; unless
# that is confirmed, the next boot is from the good slot again.
set -e

/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do insmod "$module"; done

# Without auto_da_alloc, ext4 does not make up for a missing fsync.
mount -t ext4 -o noatime,noauto_da_alloc /dev/vdc /data
mkdir -p /data/boot
rm -f /data/boot/tried
if [ -s /data/boot/trial ]; then
	mv /data/boot/trial /data/boot/tried
	slot=$(cat /data/boot/tried)
else
	slot=$(cat /data/boot/good 2>/dev/null || echo vda)
fi
sync

# The last 4 kB of the first slot hold variables for init.
set -a
eval "$(dd if=/dev/vda bs=4096 skip=8191 2>/dev/null)"
set +a

echo "loader: booting $slot"
mount -t squashfs -o ro "/dev/$slot" /root
for folder in data dev proc; do mount -o move /$folder /root/$folder; done
exec switch_root /root /sbin/init
