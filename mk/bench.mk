# `make bench` times cxxprobe beside its peers. bench/README.md has the method.
BENCH_CORPUS ?= $(BUILD)/corpus
BENCH_TOOLS := $(BUILD)/bench/driver $(BUILD)/bench/measure

.PHONY: bench

bench: $(BUILD)/cxxprobe $(BENCH_TOOLS)
	bench/fetch $(BENCH_CORPUS)
	bench/run $(BUILD) $(BENCH_CORPUS) $(SUITES)

$(BUILD)/bench/driver: bench/driver.c $(BUILD)/internal.a
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(LDFLAGS) -o $@ $< $(BUILD)/internal.a $(LIBS)

$(BUILD)/bench/measure: bench/measure.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(LDFLAGS) -o $@ $<

-include $(BENCH_TOOLS:=.d)
