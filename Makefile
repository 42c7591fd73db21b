# `make` leaves build/cxxprobe. The other targets are in mk/, and README.md says when to use each.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# What each folder of src/ may include. It is compiled against links to just these, so a stray include fails.
FOLDERS := base name arch elf scan cache dwarf program code site value probe tracefs samples live callgraph api cli
USES_name := base
USES_arch := base
USES_elf := base
USES_scan := base name elf
USES_cache := base elf scan
USES_dwarf := base name elf scan
USES_program := base name arch elf scan cache dwarf
USES_code := $(USES_program) program
USES_site := $(USES_code) code
USES_value := $(USES_site) site
USES_probe := $(USES_value) value
USES_tracefs := $(USES_probe) probe
USES_samples := $(USES_program) program
USES_live := $(USES_tracefs) tracefs samples
USES_callgraph := base
USES_api := $(filter-out api cli,$(FOLDERS))

PACKAGES := glib-2.0 libdw libelf libisal libzstd liblzma json-c
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(patsubst -I%,-isystem %,$$(shell $(PKG_CONFIG) --cflags $(PACKAGES))))$(PACKAGE_CFLAGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lm -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -DCXP_VERSION='"$(VERSION)"' -Iinclude $(PACKAGE_CFLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -fstack-protector-strong -pthread -MMD -MP \
	$(CPPFLAGS) $(CFLAGS)

CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard src/cli/*.c)))
LIB_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/%,$(sort $(wildcard src/*/*.c))))
VIEWS := $(FOLDERS:%=$(BUILD)/view/%/.made)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY: $(VIEWS)

all: $(BUILD)/cxxprobe

$(BUILD)/cxxprobe: $(CLI_OBJECTS) $(BUILD)/internal.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/internal.a: $(LIB_OBJECTS)
	@rm -f $@
	@echo "AR $@"
	@$(AR) rcD $@ $^

$(BUILD)/src/%.o: src/%.c | $(VIEWS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -iquote $(BUILD)/view/$(patsubst %/,%,$(dir $*)) -c -o $@ $<

# The index cache ignores entries that other code made, even under the same version.
LIB_SOURCES := $(filter-out src/cli/%,$(sort $(wildcard src/*/*.[ch])))
LANGUAGE += -DCXP_SOURCE_DIGEST='"$(SOURCE_DIGEST)"'
$(BUILD)/src/cache/cache.o: private SOURCE_DIGEST = $(shell cat $(LIB_SOURCES) | sha1sum)
$(BUILD)/src/cache/cache.o: $(LIB_SOURCES)

$(BUILD)/view/%/.made: Makefile
	@rm -rf $(@D) && mkdir -p $(@D) && ln -s $(addprefix $(CURDIR)/src/,$* $(USES_$*)) $(@D) && touch $@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(CLI_OBJECTS:.o=.d) $(LIB_OBJECTS:.o=.d)
