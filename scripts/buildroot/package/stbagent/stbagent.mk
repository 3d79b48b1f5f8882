################################################################################
#
# stbagent
#
################################################################################

# The source is the tree that this file is in.
STBAGENT_SITE = $(abspath $(BR2_EXTERNAL_STBAGENT_PATH)/../..)
STBAGENT_SITE_METHOD = local
# `make legal-info` passes over a package that has no version.
STBAGENT_VERSION = local
STBAGENT_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude=/bin --exclude=/build --exclude=/dist
STBAGENT_STAMP = $(shell $(STBAGENT_SITE)/scripts/version.sh)
STBAGENT_LICENSE = $(strip $(shell sed -n '1s/.*SPDX-License-Identifier://p' $(STBAGENT_SITE)/LICENSE))
STBAGENT_LICENSE_FILES = LICENSE

STBAGENT_GOMOD = github.com/stbagent/stbagent

# Buildroot builds from vendor/, and fills it only for sources that it downloads. Its Go
# has no default proxy, and "direct" is what Buildroot itself uses.
define STBAGENT_VENDOR_MODULES
	cd $(@D) && { test -d $(STBAGENT_SITE)/vendor || \
		$(HOST_GO_COMMON_ENV) GOFLAGS=-modcacherw GOPROXY='$(or $(GOPROXY),direct)' $(GO_BIN) mod vendor; }
endef
STBAGENT_PRE_BUILD_HOOKS += STBAGENT_VENDOR_MODULES

define STBAGENT_BUILD_CMDS
	$(HOST_GO_TARGET_ENV) GO=$(GO_BIN) $(@D)/scripts/build.sh $(@D)/bin/stbagent '$(STBAGENT_STAMP)' \
		'$(call qstrip,$(BR2_PACKAGE_STBAGENT_OMIT))' -modcacherw -p $(PARALLEL_JOBS)
	$(HOST_GO_TARGET_ENV) GO=$(GO_BIN) $(@D)/scripts/notices.sh $(@D)/bin/stbagent
endef

# Buildroot's rcS runs /etc/init.d/S* under sysvinit too.
STBAGENT_INIT = $(if $(BR2_INIT_SYSTEMD),systemd,busybox)

define STBAGENT_INSTALL_TARGET_CMDS
	$(@D)/scripts/install.sh $(TARGET_DIR) $(@D)/bin/stbagent $(STBAGENT_INIT) \
		$(BR2_PACKAGE_STBAGENT_PRESET) $(BR2_PACKAGE_STBAGENT_INSTALLER)
endef

$(eval $(golang-package))
