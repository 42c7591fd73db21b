# `make lint` checks format and runs the analyzers; `make format` fixes the format.
# `make test-asan` and `make test-tsan` run the tests on builds with sanitizers.
C_FILES := $(sort $(shell find src include tests bench examples -name '*.[ch]' 2>/dev/null))
SCRIPTS = $(sort $(shell grep -rlIE '^\#(!.*[/ ](ba)?sh$$|!.*bats$$| shellcheck shell=)' .ci bench packaging tests fixtures/manual))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-format lint-tidy lint-shell format test-asan test-tsan

lint: lint-format lint-tidy lint-shell

lint-format: | $(VIEWS)
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy | $(VIEWS)
	@echo "TIDY $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) -iquote src -fno-caret-diagnostics
	@touch $@

lint-shell: | $(VIEWS)
	@shellcheck --external-sources $(SCRIPTS)

# GLib's slice allocator would hide leaks and look like a race. A finding ends the program with a signal, which no
# test takes for a refusal.
SANITIZER_ENVIRONMENT := G_SLICE=always-malloc ASAN_OPTIONS=abort_on_error=1 \
	UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
	TSAN_OPTIONS=abort_on_error=1:halt_on_error=1:suppressions=$(CURDIR)/tests/tsan.supp

test-asan: | $(VIEWS)
	$(SANITIZER_ENVIRONMENT) $(MAKE) BUILD=$(BUILD)/asan \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' test

test-tsan: | $(VIEWS)
	$(SANITIZER_ENVIRONMENT) $(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' test
