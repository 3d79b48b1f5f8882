# Whole ARM and MIPS boxes in QEMU. See docs/development.md.

BOARD = arm
CUTS = 50

qemu_debian.arm  := armhf busybox-static linux-image-armmp
qemu_debian.mips := mipsel busybox-static linux-image-4kc-malta
qemu_target.arm  := linux-armv7
qemu_target.mips := linux-mipsle

QEMU_TEST = go test -tags qemu -count=1 -parallel 2 -timeout 60m -v ./test/qemu

.PHONY: qemu qemu-test qemu-powercuts qemu-memory qemu-download qemu-tuner qemu-wifi
.PRECIOUS: build/qemu/%/debian

qemu: qemu-board-$(BOARD)
	go build -o bin/ ./cmd/stblab
	go build -o build/qemu/console ./test/qemu
	@build/qemu/console $(BOARD)

qemu-test: qemu-board-arm qemu-board-mips
	$(QEMU_TEST) -run 'TestBox|TestPowerCuts|TestDisk'

qemu-powercuts: qemu-board-arm qemu-board-mips
	$(QEMU_TEST) -run TestPowerCuts -cuts $(CUTS)

qemu-memory: qemu-board-arm qemu-board-mips
	$(QEMU_TEST) -run TestMemory

qemu-download: qemu-board-arm qemu-board-mips
	$(QEMU_TEST) -run TestLargeDownload

qemu-tuner: qemu-board-arm build/qemu/arm/vidtv
	$(QEMU_TEST) -run TestTuner

build/qemu/arm/vidtv: | build/qemu/arm/debian
	scripts/qemu/vidtv.sh $| $@

qemu-wifi: qemu-board-arm build/qemu/arm/wifi
	$(QEMU_TEST) -run TestWiFi

build/qemu/arm/wifi: | build/qemu/arm/debian
	scripts/qemu/wifi.sh $| $@

qemu-board-%: build/qemu/%/debian
	scripts/qemu/loader-image.sh $< build/qemu/$*
	@$(MAKE) --no-print-directory dist DIST=build/qemu/$*/dist TARGETS=$(qemu_target.$*) INIT=busybox PRESET=qemu

build/qemu/%/debian:
	$(if $(qemu_debian.$*),,$(error unknown board $*; expected arm or mips))
	scripts/qemu/fetch.sh $@ $(qemu_debian.$*)
