#include "elf/binary.h"

#include "base/error.h"
#include "base/note.h"
#include "elf/debug_files.h"
#include "elf/debuginfod.h"
#include "elf/dpkg.h"
#include "elf/identity.h"
#include "elf/root.h"
#include <unistd.h>

struct CxpBinary {
    CxxprobeProgramOptions options;
    GStringChunk *option_strings;
    CxpFoundFile program, separate_debug, supplement;
    bool has_searched;
    CxpLayout *layout;
    CxpSymbols *symbols;
};

static const char *keep_option(CxpBinary *self, const char *text)
{
    return text && *text ? g_string_chunk_insert(self->option_strings, text) : NULL;
}

static void copy_options(CxpBinary *self, const CxxprobeProgramOptions *options)
{
    if (options)
        self->options = *options;
    self->option_strings = g_string_chunk_new(256);
    self->options.debug_file = keep_option(self, self->options.debug_file);
    self->options.symfs = keep_option(self, self->options.symfs);
    self->options.root = keep_option(self, self->options.root);
}

static bool check_symfs(const char *symfs, GError **error)
{
    return !symfs || g_file_test(symfs, G_FILE_TEST_IS_DIR) ||
           cxp_fail(error, CXXPROBE_ERROR_NO_FILE,
                    "%s is not a folder. Give --symfs the one that holds the debug files.", symfs);
}

/* What people take for a program or a library, though it is not ELF. */
static bool refuse_lookalike(int fd, const char *path, GError **error)
{
    char start[128] = "";
    if (pread(fd, start, sizeof start - 1, 0) <= 0)
        return true;
    if (g_str_has_prefix(start, "#!"))
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                        "%s is not an ELF file, but a script for '%.*s'. Name the compiled program that it runs, or "
                        "give -p PID while it runs.",
                        path, (int)strcspn(start + 2, "\r\n"), start + 2);
    if (g_str_has_prefix(start, "!<arch>\n"))
        return cxp_fail(error, CXXPROBE_ERROR_MALFORMED,
                        "%s is not an ELF file, but a static library. Name the program that it is linked into.", path);
    return true;
}

static bool open_program(CxpBinary *self, const char *path, GError **error)
{
    g_autofree char *resolved = NULL;
    int fd = cxp_root_open(NULL, path, &resolved, error);
    if (fd < 0)
        return false;
    if (!refuse_lookalike(fd, resolved, error)) {
        close(fd);
        return false;
    }
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *shown = g_str_has_prefix(resolved, "/proc/") ? g_file_read_link(link, NULL) : NULL;
    self->program.root = self->options.root;
    self->program.path = cxp_root_strip(self->options.root, shown ? shown : resolved);
    self->program.file = cxp_elf_file_adopt(fd, resolved, error);
    return self->program.file != NULL;
}

CxpBinary *cxp_binary_open(const char *path, const CxxprobeProgramOptions *options, GError **error)
{
    g_autoptr(CxpBinary) self = g_new0(CxpBinary, 1);
    copy_options(self, options);
    if (!check_symfs(self->options.symfs, error) || !open_program(self, path, error))
        return NULL;
    self->layout = cxp_layout_new(self->program.file, error);
    if (!self->layout)
        return NULL;
    if (self->layout->is_debug_file && !self->options.accept_debug_file) {
        cxp_error_set(error, CXXPROBE_ERROR_MALFORMED,
                      "%s is a debug file: it holds no code. Name the program or library that it describes, "
                      "and pass this file with --debug-file if it is not found.",
                      path);
        return NULL;
    }
    return g_steal_pointer(&self);
}

void cxp_binary_free(CxpBinary *self)
{
    if (!self)
        return;
    cxp_symbols_free(self->symbols);
    cxp_layout_free(self->layout);
    cxp_found_file_clear(&self->supplement);
    cxp_found_file_clear(&self->separate_debug);
    cxp_found_file_clear(&self->program);
    g_string_chunk_free(self->option_strings);
    g_free(self);
}

CxpElfFile *cxp_binary_file(const CxpBinary *self)
{
    return self->program.file;
}

const CxpLayout *cxp_binary_layout(const CxpBinary *self)
{
    return self->layout;
}

const char *cxp_binary_path(const CxpBinary *self)
{
    return cxp_elf_file_path(self->program.file);
}

const char *cxp_binary_own_path(const CxpBinary *self)
{
    return self->program.path;
}

unsigned cxp_binary_machine(const CxpBinary *self)
{
    return self->layout->machine;
}

const CxxprobeProgramOptions *cxp_binary_options(const CxpBinary *self)
{
    return &self->options;
}

void cxp_binary_include(const CxpBinary *self, CxpMapped *other)
{
    cxp_mapped_join(other, cxp_elf_file_mapped(self->program.file));
}

bool cxp_binary_check_whole(const CxpBinary *self, GError **error)
{
    const CxpElfFile *files[] = {self->program.file, self->separate_debug.file, self->supplement.file};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i] && !cxp_mapped_check(cxp_elf_file_mapped(files[i]), error))
            return false;
    return true;
}

/* Where DWARF and the full symbol table are, if anywhere. */
static const CxpFoundFile *describing_file(const CxpBinary *self)
{
    return self->separate_debug.file ? &self->separate_debug : &self->program;
}

bool cxp_binary_debug_file(CxpBinary *self, CxpElfFile **file, GError **error)
{
    *file = NULL;
    if (!self->has_searched && !cxp_debug_file_find(&self->program, &self->options, &self->separate_debug, error))
        return false;
    CxpElfFile *described = describing_file(self)->file;
    *file = cxp_elf_file_has_dwarf(described) ? described : NULL;
    if (!self->has_searched && *file)
        cxp_note(&self->options.listener, CXXPROBE_NOTE_TRACE, "Open Debuginfo file: %s", cxp_elf_file_path(*file));
    self->has_searched = true;
    return true;
}

bool cxp_binary_supplement(CxpBinary *self, CxpElfFile **file, GError **error)
{
    CxpElfFile *debug_file = NULL;
    *file = self->supplement.file;
    if (*file)
        return true;
    if (!cxp_binary_debug_file(self, &debug_file, error) ||
        (debug_file && !cxp_supplement_find(describing_file(self), &self->options, &self->supplement, error)))
        return false;
    *file = self->supplement.file;
    if (*file)
        cxp_note(&self->options.listener, CXXPROBE_NOTE_TRACE, "Open supplementary file: %s", cxp_elf_file_path(*file));
    return true;
}

/* Its path, inside *@root. */
static char *locate_companion(const CxpBinary *self, const char *path, const char **root)
{
    const CxpFoundFile *debug = &self->separate_debug;
    *root = self->options.root;
    /* A path that was made from the program's or the debug file's is already one of ours. */
    if (*root && g_str_has_prefix(path, *root) && path[strlen(*root)] == '/')
        path += strlen(*root);
    else if (debug->file && !debug->root && g_str_has_prefix(path, debug->path))
        *root = NULL;
    const char *const names[] = {path, strrchr(path, '/')};
    for (size_t i = 0; self->options.symfs && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *moved = g_build_filename(self->options.symfs, names[i], NULL);
        if (g_file_test(moved, G_FILE_TEST_IS_REGULAR)) {
            *root = NULL;
            return g_steal_pointer(&moved);
        }
    }
    return g_strdup(path);
}

CxpElfFile *cxp_binary_open_companion(const CxpBinary *self, const char *path, GError **error)
{
    const char *root = NULL;
    g_autofree char *located = locate_companion(self, path, &root);
    CxpElfFile *file = cxp_root_open_elf(root, located, NULL, error);
    if (file)
        cxp_binary_include(self, cxp_elf_file_mapped(file));
    return file;
}

bool cxp_binary_stat_companion(const CxpBinary *self, const char *path, struct stat *status)
{
    const char *root = NULL;
    g_autofree char *located = locate_companion(self, path, &root);
    int fd = cxp_root_open(root, located, NULL, NULL);
    bool is_there = fd >= 0 && fstat(fd, status) == 0;
    if (fd >= 0)
        close(fd);
    return is_there;
}

static char *say_where_debug_info_is(const CxpBinary *self)
{
    g_autofree char *package = cxp_dpkg_owner(self->options.root, self->program.path);
    if (package)
        return g_strdup_printf("Install its debug package (%s-dbgsym or %s-dbg)", package, package);
    const char *link = cxp_debug_link_read(self->program.file).name;
    if (link)
        return g_strdup_printf("Install its debug package, put this build's %s beside it", link);
    return g_strdup("Build it with -g and do not strip it");
}

char *cxp_binary_debug_advice(const CxpBinary *self)
{
    bool may_download = cxp_elf_file_build_id(self->program.file) && !cxp_debuginfod_is_configured();
    g_autofree char *first = say_where_debug_info_is(self);
    return g_strdup_printf("%s, %sor name its debug file with --debug-file.", first,
                           may_download ? "set DEBUGINFOD_URLS, " : "");
}

CxpSymbols *cxp_binary_symbols(CxpBinary *self, GError **error)
{
    CxpElfFile *debug_file = NULL;
    if (!self->symbols && cxp_binary_debug_file(self, &debug_file, error))
        self->symbols = cxp_symbols_new(self->program.file, self->layout, self->separate_debug.file, error);
    return self->symbols;
}

bool cxp_binary_is_code(const CxpBinary *self, uint64_t addr)
{
    return cxp_layout_code_at(self->layout, addr) != NULL;
}

bool cxp_binary_offset_of(const CxpBinary *self, uint64_t addr, uint64_t *file_offset)
{
    CxpBytes bytes = cxp_layout_bytes_at(self->layout, addr);
    if (bytes.size > 0)
        *file_offset = (uint64_t)(bytes.data - self->layout->file.data);
    return bytes.size > 0;
}

bool cxp_binary_address_of(const CxpBinary *self, uint64_t file_offset, uint64_t *addr)
{
    return cxp_layout_address_of(self->layout, file_offset, addr);
}

CxpBytes cxp_binary_bytes_at(const CxpBinary *self, uint64_t addr)
{
    return cxp_layout_bytes_at(self->layout, addr);
}
