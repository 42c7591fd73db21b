# `make setup GOAL...` first installs the Debian packages that those goals need; alone, those for `make test`.
# `make demo` shows the main job on Debian's own libstdc++.
NEEDS_build := gcc libc6-dev pkg-config libglib2.0-dev libdw-dev libelf-dev libisal-dev libzstd-dev liblzma-dev \
	libjson-c-dev libzydis-dev libiberty-dev libdebuginfod-dev
NEEDS_demo := libstdc++6-12-dbg
NEEDS_deb := dpkg-dev
NEEDS_test := $(NEEDS_demo) $(NEEDS_deb) bats libcmocka-dev g++ clang llvm lld mold dwz elfutils xz-utils libc6-dbg \
	libc++-dev libc++abi-dev systemtap-sdt-dev g++-aarch64-linux-gnu debuginfod linux-perf gdb strace jq procps \
	groff-base zsh bash-completion libxml2-utils time python3 iproute2 bsdutils libssl3 \
	$(if $(shell command -v rustc),,rustc-web)
NEEDS_lint := clang clang-format clang-tidy shellcheck libcmocka-dev
NEEDS_test-asan := $(NEEDS_test)
NEEDS_test-tsan := $(NEEDS_test)
NEEDS_test-aarch64 := $(NEEDS_test) qemu-user
NEEDS_test-kernel := $(NEEDS_test) qemu-system-x86 busybox-static cpio kmod
NEEDS_fuzz := $(NEEDS_test) libclang-rt-dev
NEEDS_bench := $(NEEDS_test) elfutils

SETUP_FOR ?= $(or $(filter-out setup,$(MAKECMDGOALS)),test)
NEEDS = $(sort $(foreach goal,build $(SETUP_FOR),$(NEEDS_$(goal))))
INSTALLED = $(shell dpkg-query -W -f '$${db:Status-Status}:$${Package} ' $(NEEDS) 2>/dev/null)
MISSING = $(filter-out $(INSTALLED:installed:%=%),$(NEEDS))
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -q \
	-o Acquire::Retries=3 -o DPkg::Lock::Timeout=300

.PHONY: setup demo

setup:
	$(if $(MISSING),-$(APT) update)
	$(if $(MISSING),$(APT) install -y --no-install-recommends $(MISSING),@echo "All the packages needed are installed.")

# Nothing is compiled before the packages are there, even with -j.
$(VIEWS): | $(filter setup,$(MAKECMDGOALS))

DEMO_LIBRARY = /usr/lib/$(shell uname -m)-linux-gnu/debug/libstdc++.so.6.0.30

demo: $(BUILD)/cxxprobe
	@test -e $(DEMO_LIBRARY) || { echo "The demo reads Debian 12's $(NEEDS_demo). Run: make setup demo"; exit 1; }
	$(BUILD)/cxxprobe -x $(DEMO_LIBRARY) -D is_open
