# The library as others link it, `make install` and `make uninstall` (with PREFIX and DESTDIR), and `make deb`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DEB_FOLDER ?= $(BUILD)
OBJCOPY ?= objcopy
LDCONFIG ?= /sbin/ldconfig

SONAME := libcxxprobe.so.0
SHARED_LIBRARY := libcxxprobe.so.$(VERSION)

.PHONY: libraries install uninstall deb

libraries: $(BUILD)/$(SHARED_LIBRARY) $(BUILD)/libcxxprobe.a

# One object that holds the demangler too, and in which only the public functions are global.
$(BUILD)/libcxxprobe.o: $(LIB_OBJECTS)
	@echo "LD $@"
	@$(CC) -r -nostdlib -o $@ $^ $(filter -L%,$(LDFLAGS)) -liberty
	@$(OBJCOPY) --wildcard --keep-global-symbol='cxxprobe_*' $@

$(BUILD)/libcxxprobe.a: $(BUILD)/libcxxprobe.o
	@rm -f $@
	$(AR) rcD $@ $<

# It cannot be unloaded, since its handler of SIGBUS stays.
$(BUILD)/$(SHARED_LIBRARY): $(BUILD)/libcxxprobe.o packaging/libcxxprobe.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script=packaging/libcxxprobe.map,--as-needed \
		-Wl,-z,defs,-z,nodelete -o $@ $< $(LIBS)

# Calls $(1) with the mode, source and destination of each file that is copied as it is.
define each_installed_file
$(call $(1),755,$(BUILD)/cxxprobe,$(BINDIR)/cxxprobe)
$(call $(1),644,$(BUILD)/$(SHARED_LIBRARY),$(LIBDIR)/$(SHARED_LIBRARY))
$(call $(1),644,$(BUILD)/libcxxprobe.a,$(LIBDIR)/libcxxprobe.a)
$(call $(1),644,packaging/cxxprobe.bash,$(DATADIR)/bash-completion/completions/cxxprobe)
$(call $(1),644,packaging/cxxprobe.zsh,$(ZSHDIR)/_cxxprobe)
$(call $(1),644,include/cxxprobe.h,$(INCLUDEDIR)/cxxprobe.h)
$(foreach file,$(wildcard man/*),$(call $(1),644,$(file),$(DATADIR)/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))))
$(foreach file,$(wildcard README.md CHANGELOG.md docs/* examples/*.c),$(call $(1),644,$(file),$(DATADIR)/doc/cxxprobe/$(file)))
endef

define install_file
@install -D -m $(1) $(2) "$(DESTDIR)$(3)"

endef

define remove_file
@rm -f "$(DESTDIR)$(3)"

endef

REFRESH_LINKER_CACHE = $(if $(DESTDIR),,$(if $(filter 0,$(shell id -u)),$(LDCONFIG)))

install: $(BUILD)/cxxprobe libraries
	$(call each_installed_file,install_file)
	ln -sf $(SHARED_LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libcxxprobe.so"
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(filter-out -liberty -ljson-c,$(LIBS))|' packaging/cxxprobe.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/cxxprobe.pc"
	$(REFRESH_LINKER_CACHE)

uninstall:
	$(call each_installed_file,remove_file)
	rm -f $(foreach file,$(SONAME) libcxxprobe.so pkgconfig/cxxprobe.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	test ! -d "$(DESTDIR)$(DATADIR)/doc/cxxprobe" || find "$(DESTDIR)$(DATADIR)/doc/cxxprobe" -type d -empty -delete
	$(REFRESH_LINKER_CACHE)

DEB_TREE = $(abspath $(DEB_FOLDER))/deb/debian/cxxprobe

deb: $(BUILD)/cxxprobe libraries
	rm -rf $(DEB_FOLDER)/deb
	$(MAKE) -s install DESTDIR=$(DEB_TREE) PREFIX=/usr LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch) \
		ZSHDIR=/usr/share/zsh/vendor-completions >/dev/null
	packaging/make-deb $(DEB_TREE) $(VERSION) $(DEB_FOLDER)
