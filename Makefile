VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)

# Inlining costs the agent most of a megabyte, so it is kept for the packages in
# which the time goes: the runtime, XML and ciphers.
INLINED = runtime internal/runtime/... internal/abi internal/bytealg internal/byteorder internal/sync sync/... math/bits \
	unicode/utf8 bufio strings encoding/binary encoding/xml github.com/beevik/etree \
	$(addprefix crypto/internal/fips140,deps/byteorder /aes/... /sha256) vendor/golang.org/x/crypto/chacha20 golang.org/x/crypto/blake2b
GO_BUILD = CGO_ENABLED=0 go build -gcflags=all=-l $(INLINED:%=-gcflags=%=) -trimpath -buildvcs=false -tags nethttpomithttp2 -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build demo test race lint interop bench clean

# bin/stbagent and bin/stblab, for this machine.
build:
	$(GO_BUILD) -o bin/ ./cmd/stbagent
	go build -o bin/ ./cmd/stblab

demo: build
	@sh scripts/demo.sh

test:
	go test ./...

race:
	go test -race ./agent/... ./internal/... ./cwmpclient/... ./platform/...

lint:
	go vet -tags interop,qemu ./...
	golangci-lint run

interop:
	go test -tags interop -count=1 -v -run GenieACS ./test/e2e

# STORM_FLAGS="--genieacs URL" adds the comparison with a running GenieACS.
bench: build
	go test ./test/e2e -run '^$$' -bench Cost -benchtime 1x | grep -v '^Benchmark'
	go run ./test/bench/storm --stblab bin/stblab --plot docs/storm.svg $(STORM_FLAGS)
	go run ./test/bench/relay
	@$(MAKE) --no-print-directory size qemu-memory

clean:
	rm -rf bin build dist

include $(sort $(wildcard scripts/*.mk))
