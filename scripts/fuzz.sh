#!/bin/sh
# Runs each fuzz target for FUZZTIME, and lists those that failed.
# Usage: [FUZZTIME=5m] scripts/fuzz.sh [PATTERN]
# PATTERN is an extended regular expression over "./package FuzzName".
set -eu
cd "$(dirname "$0")/.."

targets=$(grep -rE --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*\(' . |
	sed -E 's|/[^/]*_test\.go:func ([A-Za-z0-9_]*).*| \1|' | sort | grep -E -- "${1:-.}") || {
	echo "no fuzz target matches '${1:-}'" >&2
	exit 2
}

failed=
while read -r package name; do
	echo "== $package $name"
	# By default Go stops fuzzing for up to a minute to shrink each input that finds new code.
	go test "$package" -run '^$' -fuzz "^$name\$" -fuzztime "${FUZZTIME:-5m}" -fuzzminimizetime 100x </dev/null ||
		failed="$failed
  $package $name"
done <<END
$targets
END

if [ -n "$failed" ]; then
	echo "failed; see testdata/fuzz in each package:$failed" >&2
	exit 1
fi
