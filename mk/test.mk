# Each tests/unit/*.c is a cmocka program, each tests/tools/*.c a helper for the bats files in tests/cli.
# Both may use any part of src/ but cli.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/*.c)))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/tools/*.c)))

.PHONY: test test-unit test-cli

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/%: %.c $(BUILD)/internal.a
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -iquote src $(LDFLAGS) -o $@ $< $(BUILD)/internal.a $(LIBS) -lcmocka

test: test-unit test-cli

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $(EMULATOR) $$test; done

test-cli: $(BUILD)/cxxprobe $(TEST_TOOLS)
	BUILD=$(abspath $(BUILD)) tests/run $(BATS)

-include $(UNIT_TESTS:=.d) $(TEST_TOOLS:=.d)
