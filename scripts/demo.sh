#!/bin/sh
# Runs the bench ACS and the real agent on the simulated box, both on loopback,
# until the boot Inform and two periodic ones have arrived.
set -eu

folder=$(mktemp -d)
acs='' agent=''
trap 'kill $agent $acs 2>/dev/null || :; wait; rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM

mkfifo "$folder/informs"
bin/stblab acs --listen 127.0.0.1:0 --provision=false >"$folder/informs" 2>/dev/null &
acs=$!
exec 3<"$folder/informs"
read -r url <&3
echo "ACS   $url"

cat >"$folder/agent.yaml" <<EOF
acs: {url: "$url"}
device: {manufacturer: Acme, oui: 00AB12, product_class: Box}
platform: {kind: sim}
periodic: {interval: 3s}
state_dir: "$folder/state"
EOF
# If the agent ends, so does the ACS, and with it the loop below.
mkfifo "$folder/log"
{ sed -u 's/^time=[^T]*T\([0-9:.]*\)[^ ]* level=[A-Z]* /box   \1  /' <"$folder/log"; kill $acs 2>/dev/null; } &
timeout 30 bin/stbagent run --config "$folder/agent.yaml" 2>"$folder/log" &
agent=$!

informs=0
while [ $informs -lt 3 ] && read -r line <&3; do
	echo "ACS   $line"
	informs=$((informs + 1))
done
[ $informs -eq 3 ] || { echo "the demo did not see its three Informs" >&2; exit 1; }
sleep 0.1 # Lets the last session end.
