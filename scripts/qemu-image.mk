# An ARM box with U-Boot, systemd, RAUC and SWUpdate. See docs/development.md.

# rauc or swupdate; both if empty.
BOXES =

image_folder := build/qemu/image
image_tools := qemu-system-arm socat cpio mksquashfs /sbin/mke2fs mkimage mkenvimage rauc openssl
image_tool_packages := qemu-system-arm socat cpio squashfs-tools e2fsprogs u-boot-tools rauc openssl

.PHONY: image-test image-board image-tools

image-test: image-board
	go test -tags qemu -count=1 -timeout 3h -v ./test/qemu -run 'TestImage/$(BOXES)'

image-board: image-tools $(image_folder)/debian
	scripts/qemu/loader-image.sh $(image_folder)/debian $(image_folder) scripts/qemu/systemd-loader.sh \
		loop dm-mod dm-bufio reed_solomon dm-verity
	scripts/qemu/systemd-root.sh $(image_folder)/debian $(image_folder)
	@$(MAKE) --no-print-directory dist DIST=$(image_folder)/dist TARGETS=linux-armv7 INIT=systemd PRESET=qemu INSTALLER=none
	@grep -E '^(linux-image.*|u-boot-qemu|systemd|rauc|swupdate|libubootenv-tool)\s' $(image_folder)/debian.versions

image-tools:
	@for tool in $(image_tools); do command -v $$tool >/dev/null || \
		{ echo "$$tool is missing. Run: apt-get install --no-install-recommends $(image_tool_packages)" >&2; exit 1; }; done

$(image_folder)/debian: | image-tools
	scripts/qemu/fetch.sh $@ armhf linux-image-armmp busybox-static u-boot-qemu \
		--with-dependencies systemd mount dbus rauc rauc-service swupdate libubootenv-tool
