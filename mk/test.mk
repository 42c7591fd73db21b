# Each tests/unit/*.c is a cmocka program, each tests/tools/*.c a helper for the bats files in tests/cli.
# Both may use any part of src/ but cli.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/*.c)))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/tools/*.c)))

.PHONY: test test-unit test-cli test-programs

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/%: %.c $(BUILD)/internal.a
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -iquote src $(LDFLAGS) -o $@ $< $(BUILD)/internal.a $(LIBS) -lcmocka

test-programs: $(BUILD)/cxxprobe libraries $(TEST_TOOLS)

RUN_TESTS = BUILD=$(abspath $(BUILD)) tests/run

test: test-programs $(UNIT_TESTS)
	@$(RUN_TESTS) $(or $(BATS),tests/cli/*.bats) $(UNIT_TESTS)

test-unit: $(UNIT_TESTS)
	@$(RUN_TESTS) $^

test-cli: test-programs
	@$(RUN_TESTS) $(BATS)

-include $(UNIT_TESTS:=.d) $(TEST_TOOLS:=.d)
