#!/bin/sh
# Prints the version of these sources, whether they are a clone or a tarball.
set -eu
root=$(dirname "$0")/..

# `git archive` fills these in, as .gitattributes asks.
# shellcheck disable=SC2016
tag='$Format:%(describe:tags)$' commit='$Format:%h$'

# A tarball may lie inside another project's clone, whose tags are not ours.
if [ -e "$root/.git" ] && git -C "$root" describe --tags --always --dirty; then
	exit
fi
for version in "$tag" "$commit" unreleased; do
	case $version in '' | *%*) continue ;; esac
	echo "$version"
	exit
done
