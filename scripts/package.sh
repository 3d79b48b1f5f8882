#!/bin/sh
# Packs the program in each DIST/TARGET into an archive beside it: an overlay tarball for
# the agent, and a folder for stblab, whose targets begin with "stblab-". The bytes depend on
# the sources and the version alone. Needs GNU tar, and zip for Windows.
set -eu
umask 022
export LC_ALL=C

[ $# -ge 6 ] || { echo "usage: $0 DIST VERSION INIT PRESET INSTALLER TARGET..." >&2; exit 2; }
dist=$1 version=$(printf %s "$2" | tr / -) init=$3 preset=$4 installer=$5
shift 5

# 2026-01-01, not the last commit's date, which a source tarball does not have.
date=${SOURCE_DATE_EPOCH:-1767225600}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pack ROOT ARCHIVE. Without entries for folders, unpacking leaves an image's own modes and links alone.
pack() {
	find "$1" ! -type d -exec touch -h -d "@$date" {} +
	find "$1" ! -type d -printf '%P\n' | sort | case $2 in
	*.zip) (cd "$1" && TZ=UTC zip -q -X -@ "$work/packed.zip") && mv "$work/packed.zip" "$2" ;;
	*) tar -C "$1" --format=ustar --owner=0 --group=0 --numeric-owner --use-compress-program='gzip -n' -cf "$2" -T - ;;
	esac
}

for target; do
	folder=$dist/$target
	case $target in
	stblab-windows-*) program=stblab.exe extension=zip ;;
	stblab-*) program=stblab extension=tar.gz ;;
	*) program=stbagent extension=tar.gz ;;
	esac
	name=${program%.exe}-$version-${target#stblab-}
	if [ $program = stbagent ]; then
		"$(dirname "$0")/install.sh" "$work/$target" "$folder/stbagent" "$init" "$preset" "$installer"
	else
		install -D -m 755 -t "$work/$target/$name" "$folder/$program"
		install -m 644 -t "$work/$target/$name" "$folder/NOTICES"
	fi
	rm -f "$folder/${program%.exe}"-*."$extension"
	pack "$work/$target" "$folder/$name.$extension"
	(cd "$folder" && sha256sum $program NOTICES sbom.cdx.json "$name.$extension" >SHA256SUMS)
	echo "$folder/$name.$extension"
done
