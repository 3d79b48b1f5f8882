#!/bin/sh
# Gathers simulated radios, wpa_supplicant and hostapd, as files to add to the
# root of the ARM box whose kernel is unpacked in DEBIAN.
set -eu

[ $# -eq 2 ] || { echo "usage: $0 DEBIAN OUT" >&2; exit 2; }
debian=$1 out=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$(dirname "$0")/fetch.sh" "$work/debian" armhf wpasupplicant hostapd libc6 libgcc-s1 libssl3 libnl-3-200 libnl-genl-3-200 \
	libnl-route-3-200 libdbus-1-3 libpcsclite1 libreadline8 libtinfo6 libsystemd0 libcap2 libgcrypt20 libgpg-error0 liblzma5 libzstd1 liblz4-1

mkdir -p "$work/out/lib" "$work/out/sbin" "$work/out/modules"
for program in wpa_supplicant wpa_cli wpa_passphrase hostapd; do
	cp "$(find "$work/debian" -type f -path "*bin/$program")" "$work/out/sbin/"
done
# Each library goes by the name that programs ask for, such as libc.so.6.
find "$work/debian" -path '*/arm-linux-gnueabihf/*' \( -name '*.so.[0-9]' -o -name '*.so.[0-9][0-9]' -o -name '*.so.200' \) \
	-exec cp -L {} "$work/out/lib/" \;

# In the order of loading. Those that are missing are built into the kernel.
number=10
for module in ctr ccm cmac libarc4 rfkill cfg80211 mac80211 mac80211_hwsim llc stp bridge; do
	number=$((number + 1))
	find "$debian/lib/modules" -name $module.ko -exec cp {} "$work/out/modules/$number-$module.ko" \;
done
mv -T "$work/out" "$out"
