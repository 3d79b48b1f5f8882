#!/bin/sh
# Packs the program in each DIST/TARGET into a tarball beside it: an overlay for
# the agent, and a folder for stblab, whose targets begin with "stblab-". The bytes depend on
# the sources and the version alone. Needs GNU tar.
set -eu

[ $# -ge 6 ] || { echo "usage: $0 DIST VERSION INIT PRESET INSTALLER TARGET..." >&2; exit 2; }
dist=$1 version=$(printf %s "$2" | tr / -) init=$3 preset=$4 installer=$5
shift 5

# 2026-01-01, not the last commit's date, which a source tarball does not have.
date=${SOURCE_DATE_EPOCH:-1767225600}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target; do
	folder=$dist/$target
	case $target in
	stblab-windows-*) program=stblab.exe ;;
	stblab-*) program=stblab ;;
	*) program=stbagent ;;
	esac
	name=${program%.exe}-$version-${target#stblab-}
	if [ $program = stbagent ]; then
		"$(dirname "$0")/install.sh" "$work/$target" "$folder/stbagent" "$init" "$preset" "$installer"
	else
		install -D -m 755 -t "$work/$target/$name" "$folder/$program"
		install -m 644 -t "$work/$target/$name" "$folder/NOTICES"
	fi
	rm -f "$folder/${program%.exe}"-*.tar.gz
	# Without entries for folders, unpacking leaves the image's own modes and links alone.
	find "$work/$target" ! -type d -printf '%P\n' | LC_ALL=C sort |
		tar -C "$work/$target" --format=ustar --mtime="@$date" --owner=0 --group=0 --numeric-owner \
			--use-compress-program='gzip -n' -cf "$folder/$name.tar.gz" -T -
	(cd "$folder" && sha256sum $program NOTICES sbom.cdx.json "$name.tar.gz" >SHA256SUMS)
	echo "$folder/$name.tar.gz"
done
