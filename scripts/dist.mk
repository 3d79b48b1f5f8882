# Binaries and root-file-system overlays for the boxes. See docs/install.md.

ALL_TARGETS := linux-armv5 linux-armv7 linux-arm64 linux-mips linux-mipsle linux-amd64
TARGETS = $(ALL_TARGETS)
TARGET = linux-$(patsubst arm,armv7,$(shell go env GOHOSTARCH))
INIT = busybox
PRESET = default
DIST = dist

# Each names its CPU's level, so that the builder's own Go settings do not count.
go_env.linux-armv5  := GOARCH=arm GOARM=5
go_env.linux-armv7  := GOARCH=arm GOARM=7
go_env.linux-arm64  := GOARCH=arm64 GOARM64=v8.0
go_env.linux-mips   := GOARCH=mips GOMIPS=softfloat
go_env.linux-mipsle := GOARCH=mipsle GOMIPS=softfloat
go_env.linux-amd64  := GOARCH=amd64 GOAMD64=v1

.PHONY: dist install always

dist: $(TARGETS:%=$(DIST)/%/stbagent)
	scripts/package.sh '$(DIST)' '$(VERSION)' '$(INIT)' '$(PRESET)' $(TARGETS)

install: $(DIST)/$(TARGET)/stbagent
	scripts/install.sh '$(DESTDIR)/' '$<' '$(INIT)' '$(PRESET)'

# Go knows better than make whether a binary is stale.
$(DIST)/%/stbagent: always
	$(if $(go_env.$*),,$(error unknown target $*; expected one of $(ALL_TARGETS)))
	GOOS=linux $(go_env.$*) scripts/build.sh $@ '$(VERSION)' '$(OMIT)'
