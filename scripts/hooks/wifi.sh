#!/bin/sh
# Write hook for a Wi-Fi station that wpa_supplicant runs from a file.
#
#   - {path: Device.WiFi., command: [wifi.sh], network: true, steps: true}
#
# Before the step it takes -i INTERFACE (wlan0) and -c FILE (the usual places).
# Profile N is the file's Nth network. The hook edits the file and has
# wpa_supplicant read it again, so a key is in no command line.
set -euf
umask 077
# shellcheck source=scripts/hooks/common.sh
. "$(dirname "$0")/common.sh"

usage() { fail "usage: $0 [-r ROOT] [-i INTERFACE] [-c FILE] check | save | apply | undo | forget"; }

interface=wlan0 file=''
while [ $# -gt 2 ]; do
	case $1 in
	-r) root=$2 ;;
	-i) interface=$2 ;;
	-c) file=$2 ;;
	*) usage ;;
	esac
	shift 2
done
[ $# -eq 1 ] || usage
step=$1

for name in "wpa_supplicant.$interface.conf" "wpa_supplicant/wpa_supplicant-$interface.conf" wpa_supplicant/wpa_supplicant.conf wpa_supplicant.conf; do
	if [ -z "$file" ] && [ -f "$root/etc/$name" ]; then file=$root/etc/$name; fi
done
[ -f "$file" ] || fail "found no configuration file of wpa_supplicant"
file=$(resolve "$file")
saved=$file.saved

sockets=$root/var/run/wpa_supplicant
[ -d "$sockets" ] || sockets=$root/run/wpa_supplicant

ask() { wpa_cli -p "$sockets" -i "$interface" "$@" </dev/null 2>/dev/null; }

is_running() { [ "$(ask ping)" = PONG ]; }

# A wpa_supplicant that has yet to start, as at boot, will read the file by itself.
reload() { ! is_running || [ "$(ask reconfigure)" = OK ] || fail "wpa_supplicant did not take its file"; }

# number_blocks begins each awk program below. It sets `bare` to the line without its
# indentation, `block` to the number of its network or 0 outside any block, and `chosen`
# if that block is the one in `row`.
# shellcheck disable=SC2016 # It is a program for awk.
number_blocks='
	BEGIN { block = 0 }
	closes { block = 0 }
	{ bare = $0; sub(/^[ \t]+/, "", bare) }
	{ closes = (index(bare, "}") == 1) }
	index(bare, "network={") == 1 { block = ++networks }
	index(bare, "cred={") == 1 || index(bare, "blob-base64-") == 1 { block = -1 }
	{ chosen = (row == "all" ? block > 0 : block == row + 0) }'

# set_fields ROW NAME=VALUE... edits a network in $config, or all of them, or with row 0
# the lines outside any block. An empty value removes the field. The fields reach awk
# on standard input, before an empty line, since one may be a key.
set_fields() {
	target_row=$1 fields=''
	shift
	for field; do fields=$fields$field$newline; done
	config=$(
		awk -v row="$target_row" '
			!in_file && $0 == "" { in_file = 1; if (row == "0") printf "%s", added; next }
			!in_file {
				equals = index($0, "=")
				replaced[substr($0, 1, equals)] = 1
				if (equals < length($0)) added = added (row == "0" ? "" : "\t") $0 "\n"
				next
			}'"$number_blocks"'
			chosen && closes { printf "%s", added }
			!chosen || !(substr(bare, 1, index(bare, "=")) in replaced) { print }' <<EOF
$fields
$config
EOF
	)
}

# get_field ROW NAME leaves the field's value in $previous.
get_field() {
	previous=$(
		awk -v row="$1" -v name="$2=" "$number_blocks"'
			chosen && index(bare, name) == 1 { value = substr(bare, length(name) + 1); sub(/[ \t\r]+$/, "", value) }
			END { print value }' <<EOF
$config
EOF
	)
}

# need_row ROW adds the first network to a file that has none.
need_row() {
	case $1 in '' | 0* | *[!0-9]*) fail "expected a reference to a profile" ;; esac
	if [ "$networks" -eq 0 ] && [ "$1" -eq 1 ]; then
		config="$config${newline}network={$newline	key_mgmt=WPA-PSK$newline	disabled=1$newline}"
		networks=1
	fi
	[ "$1" -le "$networks" ] || fail "$file has no network number $1"
}

# set_mode must write nothing that wpa_supplicant lacks, since that exits on a file which it cannot parse.
set_mode() {
	case $2 in
	None) management=NONE protocols='' protection='' ;;
	WPA-Personal) management=WPA-PSK protocols=WPA protection='' ;;
	WPA2-Personal) management=WPA-PSK protocols=RSN protection='' ;;
	WPA-WPA2-Personal) management=WPA-PSK protocols='WPA RSN' protection='' ;;
	WPA3-Personal) management=SAE protocols=RSN protection=2 ;;
	WPA3-Personal-Transition) management='WPA-PSK SAE' protocols=RSN protection=1 ;;
	*) fail "this box cannot set the security mode $2" ;;
	esac
	[ -z "$protection" ] || need_sae
	# Protected management frames that were optional stay so.
	get_field "$1" ieee80211w
	[ "$previous" != 1 ] || protection=${protection:-1}
	set_fields "$1" "key_mgmt=$management" "proto=$protocols" "ieee80211w=$protection" \
		pairwise= group= auth_alg= wep_key0= wep_key1= wep_key2= wep_key3=
}

need_sae() { [ "$step" != check ] || ask get_capability auth_alg | grep -qw SAE || fail "this box has no WPA3"; }

# fits_quotes TEXT. wpa_supplicant takes all between a line's first and last quote
# as it stands, and has no escapes. But a # after an inner quote begins a comment.
fits_quotes() { case $1 in *\"*\#*) return 1 ;; esac }

# encode TEXT leaves the text in $encoded: in quotes if it fits them, or else in hex.
encode() {
	encoded=\"$1\"
	fits_quotes "$1" || encoded=$(
		awk 'BEGIN { for (i = 1; i < 256; i++) code[sprintf("%c", i)] = i }
			{ for (i = 1; i <= length($0); i++) printf "%02x", code[substr($0, i, 1)] }' <<EOF
$1
EOF
	)
}

decode() {
	case $1 in
	\"*) printf '%s\n' "$1" | sed 's/^"//; s/"[^"]*$//' ;;
	*)
		printf '%s\n' "$1" | awk 'function digit(i) { return index("0123456789abcdef", tolower(substr($0, i, 1))) - 1 }
			{ for (i = 1; i < length($0); i += 2) printf "%c", 16 * digit(i) + digit(i + 1) }'
		;;
	esac
}

# set_profile ROW NAME VALUE
set_profile() {
	need_row "$1"
	case $2 in
	Enable) if [ "$3" = true ]; then set_fields "$1" disabled=; else set_fields "$1" disabled=1; fi ;;
	SSID)
		encode "$3"
		get_field "$1" ssid
		if [ "$previous" != "$encoded" ]; then
			set_fields "$1" "ssid=$encoded" bssid=
			renamed="$renamed $1"
		fi
		;;
	Priority) set_fields "$1" priority=$((255 - $3)) ;;
	Location) [ -z "$3" ] || fail "this box keeps no Location" ;;
	Security.ModeEnabled) set_mode "$1" "$3" ;;
	Security.KeyPassphrase)
		set_fields "$1" "psk=\"$3\""
		fits_quotes "$3" || underived="$underived $1"
		;;
	Security.PreSharedKey)
		set_fields "$1" "psk=$3"
		rekeyed="$rekeyed $1 "
		;;
	Security.SAEPassphrase)
		need_sae
		encode "$3"
		set_fields "$1" "sae_password=$encoded"
		;;
	*) fail "cannot set $2 of a profile" ;;
	esac
}

select_profile() {
	need_row "$1"
	set_fields all disabled=1
	set_fields "$1" disabled=
}

# The agent numbers wlan0 to wlan99 from 101.
need_own_link() {
	number=${1#Device.WiFi.*.}
	number=${number%%.*}
	case $interface in
	wlan[0-9] | wlan[1-9][0-9]) [ "$number" -eq $((${interface#wlan} + 101)) ] ;;
	*) [ "$number" -lt 101 ] || [ "$number" -gt 200 ] ;;
	esac || fail "this box's hook sets only $interface"
}

# edit puts the file, with the writes on standard input, into $config.
edit() {
	config=$(cat "$file") renamed='' rekeyed='' underived=''
	networks=$(awk "$number_blocks END { print networks + 0 }" <"$file")
	while IFS= read -r write; do
		path=${write%%=*} value=${write#*=}
		need_own_link "$path"
		case $path in
		*.Profile.*)
			below=${path#*.Profile.}
			set_profile "${below%%.*}" "${below#*.}" "$value"
			;;
		*.ProfileReference)
			value=${value%.}
			select_profile "${value#"${path%Reference}".}"
			;;
		*.RegulatoryDomain)
			value=${value%?}
			set_fields 0 "country=${value#ZZ}" # ZZ stands for none.
			;;
		*.Enable) [ "$value" = true ] || fail "this box cannot switch its radio off; disable the profiles" ;;
		*) fail "cannot set $path; a station takes its network from a profile" ;;
		esac
	done
}

# A key in hex was derived from the SSID, and is worthless with another.
need_keys_of_renamed() {
	for row in $renamed; do
		case $rekeyed in *" $row "*) continue ;; esac
		get_field "$row" key_mgmt
		[ "$previous" != NONE ] || continue
		get_field "$row" psk
		case $previous in [0-9A-Fa-f][0-9A-Fa-f]*) fail "the key of profile $row fits only its old SSID; set both together" ;; esac
	done
}

# derive_keys replaces each passphrase that does not fit quotes with the key that it
# stands for, since a passphrase has no hex form.
derive_keys() {
	for row in $underived; do
		get_field "$row" ssid
		ssid=$(decode "$previous")
		get_field "$row" psk
		passphrase=${previous#\"}
		key=$(
			wpa_passphrase "$ssid" 2>/dev/null <<EOF | sed -n 's/^[[:space:]]*psk=//p'
${passphrase%\"}
EOF
		)
		case $key in '') exit 3 ;; esac # The agent drops the words of a hook that has a secret.
		set_fields "$row" "psk=$key"
	done
}

# explain tells the ACS how the new settings fared.
explain() {
	state=$(ask status | sed -n 's/^wpa_state=//p')
	if [ "$state" = 4WAY_HANDSHAKE ] || ask list_networks | grep -q 'TEMP-DISABLED]$'; then
		echo "the access point turned the box away, as it does for a wrong key"
	else
		echo "wpa_supplicant's state was ${state:-unknown}"
	fi
}

case $step in
check)
	is_running || fail "wpa_supplicant does not answer for $interface"
	grep -q '^[[:space:]]*ctrl_interface=' "$file" || fail "$file has no ctrl_interface, so a change could not be undone"
	need_writable "$file"
	edit
	;;
save) put "$saved" <"$file" ;;
apply)
	edit
	need_keys_of_renamed
	derive_keys
	chmod o-rwx "$file"
	put_text "$file" "$config"
	reload
	;;
undo)
	# There is no copy after a factory reset has cleared the folder.
	[ -f "$saved" ] || exit 0
	if ! cmp -s "$saved" "$file"; then
		explain
		put "$file" <"$saved"
	fi
	reload
	;;
forget) rm -f "$saved" ;;
*) usage ;;
esac
