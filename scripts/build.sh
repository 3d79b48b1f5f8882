#!/bin/sh
# Compiles the agent. The Makefile, the Buildroot package and the Yocto recipe all
# call this, so that the binary that is measured is the one that ships.
# GO names the compiler, and Go's own variables, such as GOARCH, name the target.
set -euf

[ $# -ge 3 ] || { echo "usage: $0 OUTPUT VERSION OMIT [GO_BUILD_FLAG...]" >&2; exit 2; }
output=$1 version=$2 omit=$3
shift 3
scripts=$(dirname "$0")
tags=$("$scripts/tags.sh" "$omit")
case $output in /*) ;; *) output=$PWD/$output ;; esac

# Inlining costs the agent most of a megabyte, so it is kept for the packages in
# which the time goes: the runtime, XML, JSON, the data model, ciphers and key exchange.
inlined='
	runtime internal/runtime/... internal/abi internal/bytealg internal/byteorder internal/sync sync/... math/bits
	unicode/utf8 bufio bytes strings encoding/binary encoding/json encoding/xml github.com/beevik/etree
	github.com/stbagent/stbagent/agent/datamodel github.com/stbagent/stbagent/cwmpclient/soap
	crypto/internal/fips140deps/byteorder crypto/internal/fips140/aes/... crypto/internal/fips140/sha256
	crypto/internal/fips140/edwards25519/field crypto/internal/fips140/mlkem crypto/internal/fips140/sha3 crypto/internal/fips140/sha512
	crypto/internal/fips140/bigmod crypto/internal/fips140/subtle crypto/internal/constanttime
	vendor/golang.org/x/crypto/chacha20 vendor/golang.org/x/crypto/internal/poly1305 golang.org/x/crypto/blake2b'
gcflags=-gcflags=all=-l
for package in $inlined; do
	gcflags="$gcflags -gcflags=$package="
done

cd "$scripts/.."
export CGO_ENABLED=0
exec "${GO:-go}" build $gcflags -trimpath -buildvcs=false -tags "$tags" \
	-ldflags "-s -w -X github.com/stbagent/stbagent/internal/release.stamp=$version" -o "$output" "$@" ./cmd/stbagent
