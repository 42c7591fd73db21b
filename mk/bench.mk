# `make bench` times cxxprobe beside its peers. bench/README.md has the method.
BENCH_CORPUS ?= $(BUILD)/corpus
BENCH_TOOLS := $(BUILD)/bench/driver $(BUILD)/bench/measure $(BUILD)/bench/warm

.PHONY: bench

bench: $(BUILD)/cxxprobe $(BENCH_TOOLS)
	bench/fetch $(BENCH_CORPUS)
	bench/run $(BUILD) $(BENCH_CORPUS) $(SUITES)

$(BENCH_TOOLS): $(BUILD)/bench/%: bench/%.c $(BUILD)/internal.a
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(LDFLAGS) -Wl,--as-needed -o $@ $< $(BUILD)/internal.a $(LIBS)

-include $(BENCH_TOOLS:=.d)
