#!/bin/sh
# Writes NOTICES beside a program that was built from these sources: the project's
# licence, and those of Go and of each linked module. GO names the compiler.
set -eu

[ $# -eq 1 ] || { echo "usage: $0 PROGRAM" >&2; exit 2; }
scripts=$(dirname "$0")
licences=$("$scripts/licences.sh" "$1")

{
	cat "$scripts/../LICENSE"
	echo
	echo "${1##*/} contains Go's library (stdlib) and the Go modules below, under their own"
	echo "licences. The command 'go mod download MODULE@VERSION' fetches a module's source."
	printf '%s\n' "$licences" | while read -r module version name path; do
		printf '\n======== %s@%s, %s\n\n' "$module" "$version" "$name"
		cat "$path"
	done
} >"$(dirname "$1")/NOTICES"
