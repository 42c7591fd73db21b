# `make test-aarch64` builds for aarch64 and runs the tests that need no kernel under qemu-user.
# `make test-kernel` runs the tests on Debian's own kernel, in a virtual machine.
SYSROOT = $(abspath $(BUILD))/aarch64-sysroot
SYSROOT_LIBRARIES = $(SYSROOT)/usr/lib/aarch64-linux-gnu
SYSROOT_PACKAGES := libglib2.0-0 libglib2.0-dev libpcre2-8-0 libpcre2-dev libdw1 libdw-dev libelf1 libelf-dev \
	libdebuginfod-dev libisal2 libisal-dev libzstd1 libzstd-dev liblzma5 liblzma-dev zlib1g zlib1g-dev libbz2-1.0 \
	libjson-c5 libjson-c-dev libzydis4.0 libzydis-dev libzycore1.4 libzycore-dev libiberty-dev libcmocka0 libcmocka-dev

.PHONY: test-aarch64 test-kernel

$(SYSROOT)/.made: mk/cross.mk | $(VIEWS)
	tests/unpack-packages arm64 $(SYSROOT) $(SYSROOT_PACKAGES)
	@touch $@

test-aarch64: $(SYSROOT)/.made
	PKG_CONFIG_LIBDIR=$(SYSROOT_LIBRARIES)/pkgconfig PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	$(MAKE) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar OBJCOPY=aarch64-linux-gnu-objcopy \
		CPPFLAGS='$(CPPFLAGS) -isystem $(SYSROOT)/usr/include' \
		LDFLAGS='-L$(SYSROOT_LIBRARIES) -Wl,--disable-new-dtags,-rpath,$(SYSROOT_LIBRARIES):$(SYSROOT)/lib/aarch64-linux-gnu' \
		EMULATOR='qemu-aarch64 -L /usr/aarch64-linux-gnu' test

KERNEL_TREE = $(abspath $(BUILD))/kernel

$(KERNEL_TREE)/.made: | $(VIEWS)
	tests/unpack-packages amd64 $(KERNEL_TREE) \
		$$(apt-cache depends linux-image-amd64 | awk '$$1 == "Depends:" { print $$2; exit }')
	@touch $@

test-kernel: $(KERNEL_TREE)/.made test-programs
	BUILD=$(abspath $(BUILD)) tests/run-in-vm $(KERNEL_TREE) $(BATS)
