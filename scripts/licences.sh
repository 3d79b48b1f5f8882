#!/bin/sh
# Lists the licence files of what is linked into a program that was built from these
# sources. Each line is "MODULE VERSION NAME PATH", where NAME is the file's name
# within its module. Go's own library is the module "stdlib". GO names the compiler.
set -eu
export LC_ALL=C

[ $# -eq 1 ] || { echo "usage: $0 PROGRAM" >&2; exit 2; }
go=${GO:-go}
built=$("$go" version -m "$1")
cd "$(dirname "$0")/.."

# recorded PREFIX prints a fact that the compiler left in the program.
recorded() { printf '%s\n' "$built" | tr '\t' ' ' | sed -n "s/^ $1//p"; }

# files MODULE VERSION ROOT SUBFOLDER lists the licence files of one folder.
files() {
	for file in "$3$4"/*; do
		case ${file##*/} in
		*.go | LICENSE-LOGO) ;;
		LICEN[CS]E* | [Ll]icen[cs]e* | COPYING* | COPYRIGHT* | NOTICE* | PATENTS | UNLICENSE | edl-v*)
			[ ! -f "$file" ] || printf '%s\n' "$1 $2 ${file#"$3"/} $file"
			;;
		esac
	done
}

# licences MODULE VERSION PACKAGE FOLDER lists those from a package's folder up to its module's.
licences() {
	subfolder=${3#"$1"}
	root=${4%"$subfolder"}
	while [ -n "$subfolder" ]; do
		files "$1" "$2" "$root" "$subfolder"
		subfolder=${subfolder%/*}
	done
	files "$1" "$2" "$root" '' | grep . || { echo "$0: $1 has no licence file in $root" >&2; exit 1; }
}

# Buildroot and Yocto install Go without its LICENSE. The modules inside Go carry the same text.
go_folder=$("$go" env GOROOT)
[ -f "$go_folder/LICENSE" ] || go_folder=$go_folder/src/vendor/golang.org/x/net
go_version=$(printf '%s\n' "$built" | sed -n '1s/.*: go\([^ ]*\).*/v\1/p')
licences stdlib "$go_version" stdlib "$go_folder"

# shellcheck disable=SC2016
format='{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{$.ImportPath}} {{$.Dir}}{{end}}{{end}}'
packages=$(CGO_ENABLED=0 GOOS=$(recorded 'build GOOS=') GOARCH=$(recorded 'build GOARCH=') \
	"$go" list -deps -buildvcs=false -tags "$(recorded 'build -tags=')" -f "$format" "$(recorded 'path ')")
found=$(printf '%s\n' "$packages" | while read -r module version package folder; do
	licences "$module" "$version" "$package" "$folder"
done)
printf '%s\n' "$found" | sort -u
