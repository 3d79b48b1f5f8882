#!/bin/sh
# Makes OUT/kernel and OUT/initrd from the Debian packages unpacked in DEBIAN.
# INIT is the script that the kernel starts. Each MODULE is added to the usual ones.
set -eu

[ $# -ge 2 ] || { echo "usage: $0 DEBIAN OUT [INIT [MODULE...]]" >&2; exit 2; }
debian=$1 out=$2 init=${3:-$(dirname "$0")/loader.sh}
shift $(($# < 3 ? 2 : 3))
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

mkdir -p "$out" "$root/bin" "$root/data" "$root/dev" "$root/modules" "$root/proc" "$root/root"
cp "$debian/bin/busybox" "$root/bin/"
install -m 755 "$init" "$root/init"

# In the order of loading. Those that are missing are built into the kernel.
number=10
for module in virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover \
	virtio_net virtio_blk crc32c_generic jbd2 mbcache crc16 ext4 squashfs "$@"; do
	number=$((number + 1))
	find "$debian/lib/modules" -name "$module.ko" -exec cp {} "$root/modules/$number-$module.ko" \;
done

cp "$debian"/boot/vmlinuz-* "$out/kernel"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$out/initrd"
