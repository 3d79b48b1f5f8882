VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags nethttpomithttp2 -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build demo test race lint clean

# bin/stbagent and bin/stblab, for this machine.
build:
	$(GO_BUILD) -o bin/ ./cmd/stbagent ./cmd/stblab

demo: build
	@sh scripts/demo.sh

test:
	go test ./...

race:
	go test -race ./agent/... ./cwmpclient/... ./platform/...

lint:
	go vet ./...
	golangci-lint run

clean:
	rm -rf bin build dist

include $(wildcard scripts/*.mk)
