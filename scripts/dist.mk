# Binaries and root-file-system overlays for the boxes, and stblab for workstations. See docs/install.md.

ALL_TARGETS := linux-armv5 linux-armv7 linux-arm64 linux-mips linux-mipsle linux-amd64
TARGETS = $(ALL_TARGETS)
TARGET = linux-$(patsubst arm,armv7,$(shell go env GOHOSTARCH))
INIT = busybox
PRESET = default
INSTALLER = none
DIST = dist

ALL_LAB_TARGETS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
# Whoever names the boxes' targets has not asked for stblab.
LAB_TARGETS = $(if $(filter file,$(origin TARGETS)),$(ALL_LAB_TARGETS))

# Each names its CPU's level, so that the builder's own Go settings do not count.
go_env.linux-armv5  := GOARCH=arm GOARM=5
go_env.linux-armv7  := GOARCH=arm GOARM=7
go_env.linux-arm64  := GOARCH=arm64 GOARM64=v8.0
go_env.linux-mips   := GOARCH=mips GOMIPS=softfloat
go_env.linux-mipsle := GOARCH=mipsle GOMIPS=softfloat
go_env.linux-amd64  := GOARCH=amd64 GOAMD64=v1

programs = $(TARGETS:%=$(DIST)/%/stbagent) \
	$(foreach target,$(LAB_TARGETS),$(DIST)/stblab-$(target)/stblab$(if $(filter windows-%,$(target)),.exe))
release_tool = GOOS= GOARCH= go run ./scripts/release

.PHONY: dist install yocto-modules always

dist: $(programs)
	for program in $^; do scripts/notices.sh $$program || exit; done
	$(release_tool) sbom '$(VERSION)' $^
	scripts/package.sh '$(DIST)' '$(VERSION)' '$(INIT)' '$(PRESET)' '$(INSTALLER)' $(TARGETS) $(LAB_TARGETS:%=stblab-%)

install: $(DIST)/$(TARGET)/stbagent
	scripts/notices.sh $<
	scripts/install.sh '$(DESTDIR)/' '$<' '$(INIT)' '$(PRESET)' '$(INSTALLER)'

# Run this after a change to go.mod or LICENSE.
yocto-modules:
	scripts/build.sh build/yocto/stbagent '$(VERSION)' ''
	$(release_tool) yocto build/yocto/stbagent scripts/yocto/recipes-connectivity/stbagent/stbagent-modules.inc

# Go knows better than make whether a binary is stale.
$(DIST)/%/stbagent: always
	$(if $(go_env.$*),,$(error unknown target $*; expected one of $(ALL_TARGETS)))
	GOOS=linux $(go_env.$*) scripts/build.sh $@ '$(VERSION)' '$(OMIT)'

define build_stblab
$(if $(filter $*,$(ALL_LAB_TARGETS)),,$(error unknown target $* for stblab; expected one of $(ALL_LAB_TARGETS)))
CGO_ENABLED=0 GOOS=$(firstword $(subst -, ,$*)) $(go_env.linux-$(lastword $(subst -, ,$*))) go build -trimpath -buildvcs=false \
	-ldflags '-s -w -X github.com/stbagent/stbagent/internal/release.stamp=$(VERSION)' -o $@ ./cmd/stblab
endef

$(DIST)/stblab-%/stblab: always
	$(build_stblab)

$(DIST)/stblab-%/stblab.exe: always
	$(build_stblab)
