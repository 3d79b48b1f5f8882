#!/bin/sh
# Write hook for the name servers in /etc/resolv.conf.
#
#   - {path: Device.DNS.Client., command: [dns.sh], network: true, steps: true}
#
# Under Device:1 the path is Device.LAN.DNSServers. The servers that the ACS has
# chosen are kept in /etc/stbagent/name-servers. Run `dns.sh refresh` whenever
# something else, such as a DHCP client, has written resolv.conf.
set -euf
umask 022
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"

if [ "${1:-}" = -r ] && [ $# -eq 3 ]; then
	root=$2
	shift 2
fi

resolv=$(resolve "$root/etc/resolv.conf")
chosen=$(resolve "$root/etc/stbagent/name-servers")
saved=$chosen.saved
# The box's own servers stay in resolv.conf as comments, since a DHCP client may either
# replace the file or, as Buildroot's does, edit the lines that end in its interface.
replaced_mark='# Replaced: '
chosen_mark=' # Chosen by the operator'

content_of() { [ ! -f "$1" ] || cat "$1"; }

# without_choice prints resolv.conf as the rest of the box has written it.
without_choice() { content_of "$resolv" | sed "/$chosen_mark\$/d; s/^$replaced_mark//"; }

# servers_before FILE prints the servers that are in force with FILE as the choice.
servers_before() {
	list=$(content_of "$1")
	if [ -n "$list" ]; then
		printf '%s\n' "$list"
		return
	fi
	without_choice | awk '{ sub(/\r$/, "") } $1 == "nameserver" { print $2 }'
}

# edit LIST... prints the list with the writes on standard input.
edit() {
	list=$* removed=''
	while IFS='=' read -r path value; do
		row=${path#Device.DNS.Client.Server.}
		row=${row%%.*}
		# shellcheck disable=SC2086 # It is a list.
		case $path:$value in
		Device.LAN.DNSServers:*) list=$(printf '%s' "$value" | tr ',' ' ') ;;
		*.Server.*.DNSServer: | *.Server.*.Enable:false) removed="$removed $row" ;;
		*.Server.*.DNSServer:*) list=$(with_word "$row" "$value" $list) ;;
		*.Enable:true | *.Interface:) ;;
		*) fail "this box cannot set $path to that" ;;
		esac
	done
	# Rows go last, so that each number means the row that the ACS saw.
	# shellcheck disable=SC2086
	for row in $removed; do list=$(with_word "$row" - $list); done
	for server in $list; do
		case $server in
		-) ;;
		*[!0-9A-Fa-f.:]*) fail "expected IP addresses without a zone" ;;
		*) printf '%s\n' "$server" ;;
		esac
	done
}

# refresh brings resolv.conf into line with the choice. With none, the box's own servers return.
refresh() {
	list=$(content_of "$chosen")
	text=$(without_choice)
	if [ -n "$list" ]; then
		text=$(
			printf '%s\n' "$list" | sed "s/.*/nameserver &$chosen_mark/"
			printf '%s\n' "$text" | sed "s/^[[:space:]]*nameserver/$replaced_mark&/"
		)
	fi
	[ "$text" = "$(content_of "$resolv")" ] || put_text "$resolv" "$text"
}

# shellcheck disable=SC2046 # The servers are a list.
case ${1:-}:$# in
check:1)
	case $resolv in */run/systemd/resolve/*) fail "systemd-resolved keeps this box's name servers" ;; esac
	need_writable "$resolv"
	need_writable "$chosen"
	edit $(servers_before "$chosen") >/dev/null
	;;
save:1) content_of "$chosen" | put "$saved" ;;
apply:1)
	# It starts from the saved choice, so that a second run does not remove a second row.
	list=$(edit $(servers_before "$saved"))
	put_text "$chosen" "$list"
	refresh
	;;
undo:1)
	[ ! -f "$saved" ] || put "$chosen" <"$saved"
	refresh
	;;
forget:1) rm -f "$saved" ;;
refresh:1) refresh ;;
*) fail "usage: $0 [-r ROOT] check | save | apply | undo | forget | refresh" ;;
esac
