# `make fuzz` runs each libFuzzer target of tests/fuzz for FUZZ_SECONDS; `make fuzz-quick` is a short pass with a fixed
# seed, which includes every input that once failed. Both build with Clang, under ASan and UBSan.
FUZZ_TARGETS ?= $(sort $(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%)
FUZZ_SUPPORT := $(BUILD)/tests/fuzz/support.o
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

.PHONY: fuzz fuzz-quick fuzz-build fuzz-programs

fuzz: fuzz-build
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

fuzz-quick: fuzz-build
	tests/fuzz/run $(BUILD)/fuzz quick $(FUZZ_TARGETS)

fuzz-build: $(BUILD)/cxxprobe
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' fuzz-programs
	tests/fuzz/seeds $(BUILD)/fuzz/seeds $(BUILD)/cxxprobe

fuzz-programs: $(FUZZ_PROGRAMS)

$(FUZZ_SUPPORT): tests/fuzz/support/support.c
	@mkdir -p $(@D)
	@$(COMPILE) -c -o $@ $<

$(BUILD)/tests/fuzz/probe_files: $(BUILD)/src/cli/probe_file.o

$(FUZZ_PROGRAMS): $(BUILD)/%: %.c $(FUZZ_SUPPORT) $(BUILD)/internal.a
	@echo "CC $<"
	@$(COMPILE) -iquote src -fsanitize=fuzzer $(LDFLAGS) -o $@ $(filter %.c %.o,$^) $(BUILD)/internal.a $(LIBS)

-include $(FUZZ_PROGRAMS:=.d) $(FUZZ_SUPPORT:.o=.d)
