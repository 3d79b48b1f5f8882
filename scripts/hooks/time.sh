#!/bin/sh
# Write hook for the time zone and the NTP servers.
#
#   - {path: Device.Time., command: [time.sh]}
#
# It edits the files that the agent reads, and restarts an NTP daemon that runs.
set -euf
umask 022
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"

case ${1:-}:$# in
:0) ;;
-r:2) root=$2 ;;
*) fail "usage: $0 [-r ROOT]" ;;
esac

is_posix_zone() {
	name='([A-Za-z]{3,}|<[A-Za-z0-9+-]{3,}>)'
	clock='[+-]?[0-9]{1,3}(:[0-9]{1,2}){0,2}'
	day='(M(1[0-2]|[1-9])\.[1-5]\.[0-6]|J?[0-9]{1,3})'
	printf '%s\n' "$1" | grep -Eq "^$name$clock($name($clock)?(,$day(/$clock)?,$day(/$clock)?)?)?\$"
}

# zone_file TZ prints a zone file (RFC 8536) in which TZ holds from 1970 on. It
# has one transition, because glibc ignores the TZ string of a file with none.
zone_file() {
	zero='\0\0\0\0' one='\0\0\0\001' four='\0\0\0\004'
	header="TZif2\0\0\0$zero$zero$zero$zero$zero$zero"
	utc="$zero\0\0UTC\0"
	# shellcheck disable=SC2059 # The format is the file's bytes.
	printf "$header$zero$one$four$utc$header$one$one$four$zero$zero\0$utc\n%s\n" "$1"
}

set_zone() {
	# uClibc and OpenWrt read /etc/TZ, and the other C libraries /etc/localtime.
	if [ -e "$root/etc/TZ" ] || [ -L "$root/etc/TZ" ]; then
		put_text "$root/etc/TZ" "$1"
		[ -e "$root/etc/localtime" ] || return 0
	fi
	file=$(resolve "$root/etc/localtime")
	# The file in use may know the zone's history as well.
	[ "$(tail -n 1 "$file" 2>/dev/null)" != "$1" ] || return 0
	# A link into the zone database is replaced, never written through.
	case $file in */zoneinfo/*)
		file=$root/etc/localtime
		next=$(readlink "$file")
		case $next in
		*zoneinfo/*) ;;
		/*) file=$next ;;
		*) file=$root/etc/$next ;;
		esac
		;;
	esac
	zone_file "$1" | put "$file"
}

# ntp_file prints the first file that names a server, as the agent chooses it, or else
# the first that exists. A link counts even if a factory reset has erased its target.
ntp_file() {
	found=''
	for file in ntp.conf chrony.conf chrony/chrony.conf systemd/timesyncd.conf; do
		[ -f "$root/etc/$file" ] || [ -L "$root/etc/$file" ] || continue
		found=${found:-$file}
		if [ -n "$(servers_in "$root/etc/$file")" ]; then
			found=$file
			break
		fi
	done
	# timesyncd needs no file in /etc.
	if has_systemd; then found=${found:-systemd/timesyncd.conf}; fi
	printf '%s\n' "$root/etc/${found:-ntp.conf}"
}

has_systemd() { [ -d "$root/run/systemd/system" ]; }

# 127.127.x.x is ntpd's name for a local clock.
# shellcheck disable=SC2016 # It is a pattern for awk.
server_line='($1 == "server" || $1 == "pool") && $2 !~ /^127\.127\./'

servers_in() {
	[ ! -f "$1" ] || awk "{ sub(/\r\$/, \"\") } $server_line { print \$2 } sub(/^[ \t]*NTP=/, \"\") { print }" "$1"
}

# with_servers FILE SERVER... prints the file with these servers. One that stays keeps its options.
with_servers() {
	file=$1 name=${1##*/}
	shift
	[ -f "$file" ] || file=/dev/null
	case $name in
	timesyncd.conf)
		awk '!/^[ \t]*NTP=/' "$file"
		grep -q '^\[Time\]' "$file" || echo '[Time]'
		echo "NTP=$*"
		;;
	*)
		awk -v servers="$*" "$server_line"' { old[$2] = $0; next } { print }
			END {
				count = split(servers, list, " ")
				for (i = 1; i <= count; i++) print ((list[i] in old) ? old[list[i]] : "server " list[i] " iburst")
			}' "$file"
		;;
	esac
}

restart_ntp() {
	if has_systemd; then
		for unit in systemd-timesyncd chronyd chrony ntpd ntp busybox-ntpd; do
			if systemctl -q is-active "$unit"; then systemctl --no-block try-restart "$unit"; fi
		done
		return
	fi
	for script in S49ntp S49ntpd S49chrony S49chronyd ntp ntpd busybox-ntpd chrony chronyd; do
		[ -x "$root/etc/init.d/$script" ] || continue
		"$root/etc/init.d/$script" restart </dev/null >/dev/null 2>&1 || fail "/etc/init.d/$script restart failed"
		return
	done
}

ntp=$(ntp_file)
old_servers=$(servers_in "$ntp")
# Two stand-ins keep NTPServer2 in the second place of a shorter list.
servers="$old_servers - -" zone='' ntp_written=''

# Everything is checked before anything is written.
while IFS='=' read -r path value; do
	case $path in
	*.LocalTimeZone)
		zone=$(printf '%s' "${value:-UTC0}" | tr -d ' ') # TR-181's example has a space.
		is_posix_zone "$zone" || fail "expected a POSIX time zone, such as CET-1CEST,M3.5.0,M10.5.0/3"
		;;
	*.NTPServer[12])
		case $value in -* | *[!A-Za-z0-9.:_-]*) fail "$path: expected a host name or an IP address" ;; esac
		# shellcheck disable=SC2086 # It is a list.
		servers=$(with_word "${path##*NTPServer}" "${value:--}" $servers)
		ntp_written=yes
		;;
	Device.Time.Enable) [ "$value" = true ] || fail "this box cannot switch NTP off" ;;
	*) fail "cannot set $path" ;;
	esac
done

[ -z "$zone" ] || set_zone "$zone"

# shellcheck disable=SC2086 # These are lists.
servers=$(printf '%s\n' $servers | sed '/^-$/d') old_servers=$(printf '%s\n' $old_servers)
if [ "$servers" != "$old_servers" ]; then
	# shellcheck disable=SC2086
	text=$(with_servers "$ntp" $servers)
	put_text "$ntp" "$text"
fi
# The file may be right already if an earlier run was cut short.
[ -z "$ntp_written" ] || restart_ntp
