#!/bin/sh
# Packs each DIST/TARGET/stbagent into an overlay tarball beside it. The bytes
# depend on the sources and the version alone. Needs GNU tar.
set -eu

[ $# -ge 5 ] || { echo "usage: $0 DIST VERSION INIT PRESET TARGET..." >&2; exit 2; }
dist=$1 version=$2 init=$3 preset=$4
shift 4

# 2026-01-01, not the last commit's date, which a source tarball does not have.
date=${SOURCE_DATE_EPOCH:-1767225600}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target; do
	folder=$dist/$target
	tarball=stbagent-$(printf %s "$version" | tr / -)-$target.tar.gz
	"$(dirname "$0")/install.sh" "$work/$target" "$folder/stbagent" "$init" "$preset"
	rm -f "$folder"/stbagent-*.tar.gz
	# Without entries for folders, unpacking leaves the image's own modes and links alone.
	find "$work/$target" ! -type d -printf '%P\n' | LC_ALL=C sort |
		tar -C "$work/$target" --format=ustar --mtime="@$date" --owner=0 --group=0 --numeric-owner \
			--use-compress-program='gzip -n' -cf "$folder/$tarball" -T -
	(cd "$folder" && sha256sum stbagent "$tarball" >SHA256SUMS)
	echo "$folder/$tarball"
done
