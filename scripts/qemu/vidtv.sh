#!/bin/sh
# Builds the kernel's virtual tuner, which Debian does not ship, and a program
# that tunes it, for the ARM box whose kernel is unpacked in DEBIAN.
set -eu

[ $# -eq 2 ] || { echo "usage: $0 DEBIAN OUT" >&2; exit 2; }
debian=$(realpath "$1") out=$2 here=$(realpath "$(dirname "$0")")
release=$(ls "$debian/lib/modules") # As in 6.1.0-61-armmp.
series=${release%.*}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$here/fetch.sh" "$work/target" armhf "linux-headers-$release" "linux-headers-${release%-*}-common"
"$here/fetch.sh" "$work/host" "$(dpkg --print-architecture)" "linux-kbuild-$series" "linux-source-$series"
mkdir -p "$work/target/usr/lib"
cp -R "$work/host/usr/lib/linux-kbuild-$series" "$work/target/usr/lib/"
headers=$work/target/usr/src/linux-headers-$release
sed -i "s|/usr/src/|$work/target&|" "$headers/Makefile"

mkdir "$work/vidtv" "$work/out"
tar -C "$work/vidtv" --strip-components=5 -xf "$work/host/usr/src/linux-source-$series.tar.xz" \
	"linux-source-$series/drivers/media/test-drivers/vidtv"
# The caller's make flags and variables would reach the kernel's.
env -i PATH="$PATH" make -s -C "$headers" M="$work/vidtv" ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf- CONFIG_DVB_VIDTV=m modules

arm-linux-gnueabihf-gcc -Os -static -s -o "$work/out/tune" "$here/tune.c"
find "$debian" \( -name mc.ko -o -name dvb-core.ko \) -exec cp {} "$work/out/" \;
cp "$work"/vidtv/*.ko "$work/out/"
mv -T "$work/out" "$out"
