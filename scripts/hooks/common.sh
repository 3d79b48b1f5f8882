#!/bin/sh
# What the hook scripts share. Most of them take -r ROOT, which prefixes every path as
# platform.root does.
# shellcheck disable=SC2034 # Those scripts use the variables.

LC_ALL=C
export LC_ALL
root=''
newline='
'

fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# resolve FILE prints the file behind any links. On a read-only root, a link
# leads to the partition that can be written.
resolve() (
	path=$1 hops=8
	# BusyBox's `readlink -f` does not follow every link to a file that has yet to be made.
	while [ -L "$path" ] && [ ! -e "$path" ] && [ $hops -gt 0 ]; do
		next=$(readlink "$path")
		case $next in
		/*) path=$next ;;
		*) path=$(dirname "$path")/$next ;;
		esac
		hops=$((hops - 1))
	done
	readlink -f "$path" 2>/dev/null || printf '%s\n' "$path"
)

# is_writable FILE tries it, since for root BusyBox's `test -w` overlooks a read-only mount.
is_writable() (
	draft=$(resolve "$1").new
	true 2>/dev/null >"$draft" && rm -f "$draft"
)

need_writable() { is_writable "$1" || fail "cannot write in $(dirname "$(resolve "$1")")"; }

# put FILE makes standard input the content of FILE itself, even if that is a
# link. A power cut leaves the old content or the new. The mode stays.
put() {
	rm -f "$1.new"
	if [ -f "$1" ] && [ ! -L "$1" ]; then cp -p "$1" "$1.new"; fi
	cat >"$1.new"
	sync "$1.new" 2>/dev/null || sync
	mv -f "$1.new" "$1"
	sync "${1%/*}" 2>/dev/null || sync
}

# put_text FILE TEXT follows links. A here-document keeps TEXT out of every
# command line, also where printf is not built into the shell.
put_text() {
	put "$(resolve "$1")" <<EOF
$2
EOF
}

# with_word POSITION WORD LIST... prints the list with one word replaced. An
# empty word removes it, and a position past the end adds one.
with_word() {
	position=$1 word=$2 place=0
	shift 2
	for each; do
		place=$((place + 1))
		if [ "$place" -eq "$position" ]; then each=$word; fi
		printf '%s ' "$each"
	done
	[ "$position" -le "$place" ] || printf '%s' "$word"
}
