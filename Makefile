VERSION ?= $(shell scripts/version.sh)

# Features to leave out of the agent, or "all" for the core. scripts/tags.sh lists them.
OMIT =

.PHONY: build demo test race lint interop bench clean

# bin/stbagent and bin/stblab, for this machine.
build:
	scripts/build.sh bin/stbagent '$(VERSION)' '$(OMIT)'
	go build -o bin/ ./cmd/stblab

demo: build
	@sh scripts/demo.sh

PACKAGES = ./...
test:
	@tags=$$(scripts/tags.sh '$(OMIT)') && go run ./test/summary -tags "$$tags" $(PACKAGES)

race:
	go test -race ./agent/... ./internal/... ./cwmpclient/... ./platform/...

lint:
	go vet -tags interop,qemu ./...
	golangci-lint run

# Against each ACS that the variables in docs/development.md name.
interop:
	go test -tags interop -count=1 -timeout 30m -v -run 'Interop|GenieACS|Oktopus|TeamsACS|Obuspa' ./test/e2e

# STORM_FLAGS="--genieacs URL" adds the comparison with a running GenieACS, and STBAGENT_TEST_OBUSPA the one with obuspa.
bench: build
	go test ./test/e2e -run '^$$' -bench Cost -benchtime 1x | grep -v '^Benchmark'
	go run ./test/bench/storm --stblab bin/stblab --plot docs/storm.svg $(STORM_FLAGS)
	go run ./test/bench/relay
	go run ./test/bench/usp --stbagent bin/stbagent
	@$(MAKE) --no-print-directory size qemu-memory

clean:
	rm -rf bin build dist

include $(sort $(wildcard scripts/*.mk))
