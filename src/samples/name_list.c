#include "samples/name_list.h"

#include "base/error.h"
#include "base/workers.h"
#include "elf/root.h"
#include "samples/spans.h"
#include <stdio.h>
#include <unistd.h>

/* kallsyms has no sizes. An address further than this from a symbol is in code that is not listed. */
#define MAX_KERNEL_FUNCTION_BYTES (256 << 10)
/* A module starts on a page, and has its first function there. */
#define MODULE_ALIGNMENT 4096

struct CxpNameList {
    GStringChunk *strings;
    CxpSpans *sized; /* owned by their names. A JIT reuses its memory, and the last line tells what is there */
    GArray *kernel;  /* CxpListedName by address; one without a name is not code */
};

typedef void (*LineReader)(CxpNameList *self, char *line);

static CxpNameList *name_list_new(void)
{
    CxpNameList *self = g_new(CxpNameList, 1);
    *self = (CxpNameList){g_string_chunk_new(4096), cxp_spans_new(), g_array_new(0, 0, sizeof(CxpListedName))};
    return self;
}

void cxp_name_list_free(CxpNameList *self)
{
    if (!self)
        return;
    g_string_chunk_free(self->strings);
    cxp_spans_free(self->sized);
    g_array_unref(self->kernel);
    g_free(self);
}

static bool check_owner(int fd, const char *path, GError **error)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? cxp_origin_check_owner(&status, path, error) : cxp_fail_errno(error, "%s", path);
}

static bool read_lines(CxpNameList *self, const char *path, bool trusts_any_owner, LineReader read_line, GError **error)
{
    int fd = cxp_root_open(NULL, path, NULL, error);
    if (fd < 0)
        return false;
    FILE *file = trusts_any_owner || check_owner(fd, path, error) ? fdopen(fd, "r") : NULL;
    if (!file) {
        close(fd);
        return false;
    }
    char buffer[BUFSIZ]; /* a file in /proc would get 1 KiB */
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    g_autofree char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        read_line(self, g_strchomp(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0)));
    fclose(file);
    return true;
}

/* A hex number and the blanks after it. */
static bool take_hex(char **text, uint64_t *number)
{
    char *start = *text;
    *number = g_ascii_strtoull(start, text, 16);
    size_t blanks = *text > start ? strspn(*text, " \t") : 0;
    *text += blanks;
    return blanks > 0;
}

static void add_sized(CxpNameList *self, const char *name, CxpRange range)
{
    cxp_spans_put(self->sized, (CxpSpan){range, range.start, g_string_chunk_insert_const(self->strings, name)});
}

CxpNameList *cxp_name_list_of_one(const char *name, CxpRange range)
{
    CxpNameList *self = name_list_new();
    add_sized(self, name, range);
    return self;
}

/* START SIZE NAME */
static void read_jit_line(CxpNameList *self, char *line)
{
    uint64_t start = 0, size = 0;
    if (take_hex(&line, &start) && take_hex(&line, &size))
        add_sized(self, line, (CxpRange){start, start + size});
}

CxpNameList *cxp_name_list_of_jit(const CxpOrigin *origin, const char *path, GError **error)
{
    g_autoptr(CxpNameList) self = name_list_new();
    if (!read_lines(self, path, origin->options.trusts_any_owner, read_jit_line, error))
        return NULL;
    return g_steal_pointer(&self);
}

/* ADDRESS TYPE NAME, and for a module's symbol a tab and [MODULE] */
static void read_kernel_line(CxpNameList *self, char *line)
{
    CxpListedName entry = {0};
    if (!take_hex(&line, &entry.start) || !entry.start || !line[0] || line[1] != ' ')
        return;
    char *module = strchr(line + 2, '\t');
    if (module) {
        *module++ = '\0';
        entry.module = g_string_chunk_insert_const(self->strings, module);
    }
    /* BPF programs come and go, so only the recording can tell which was there. */
    if (strchr("tTwW", line[0]) && g_strcmp0(module, CXP_BPF_NAME) != 0)
        entry.name = g_string_chunk_insert(self->strings, line + 2);
    g_array_append_val(self->kernel, entry);
}

static int compare_starts(const void *a, const void *b)
{
    return cxp_compare(((const CxpListedName *)a)->start, ((const CxpListedName *)b)->start);
}

static bool is_in_order(const GArray *entries)
{
    for (guint i = 1; i < entries->len; i++)
        if (g_array_index(entries, CxpListedName, i).start < g_array_index(entries, CxpListedName, i - 1).start)
            return false;
    return true;
}

/* The reading of kallsyms, with copies of what the origin knew when it began. */
typedef struct KernelReading {
    char *path, *anchor;
    uint64_t anchor_address;
    GHashTable *module_starts;
    CxpNameList *list;
    GError *error;
} KernelReading;

/* After a reboot the kernel has moved as one piece, and its modules have gone anywhere. */
static void follow_anchor(CxpNameList *self, const KernelReading *reading)
{
    CxpListedName *entries = (CxpListedName *)self->kernel->data;
    uint64_t shift = 0;
    for (guint i = 0; reading->anchor_address && i < self->kernel->len; i++)
        if (g_strcmp0(entries[i].name, reading->anchor) == 0) {
            shift = reading->anchor_address - entries[i].start;
            break;
        }
    for (guint i = 0; shift && i < self->kernel->len; i++) {
        entries[i].start += shift;
        if (entries[i].module)
            entries[i].name = NULL;
    }
}

/* Modules come and go, and take each other's places. Only one that is where it was recorded keeps its names. */
static void check_modules(CxpNameList *self, const KernelReading *reading)
{
    g_autoptr(GHashTable) in_place = g_hash_table_new(NULL, NULL); /* whether it is, by module */
    for (guint i = 0; i < self->kernel->len; i++) {
        CxpListedName *entry = &g_array_index(self->kernel, CxpListedName, i);
        if (!entry->module || !entry->name)
            continue;
        if (!g_hash_table_contains(in_place, entry->module)) {
            uint64_t start = GPOINTER_TO_SIZE(g_hash_table_lookup(reading->module_starts, entry->module));
            g_hash_table_insert(in_place, (void *)entry->module,
                                GINT_TO_POINTER(entry->start - start < MODULE_ALIGNMENT));
        }
        if (!g_hash_table_lookup(in_place, entry->module))
            entry->name = NULL;
    }
}

/* So that the last function of one module does not reach into another that has gone. The sort is stable, and a name at
 * the same address comes after the mark and counts. */
static void mark_module_starts(CxpNameList *self, const KernelReading *reading)
{
    g_autoptr(GArray) marks = g_array_new(false, false, sizeof(CxpListedName));
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, reading->module_starts);
    for (void *start; g_hash_table_iter_next(&modules, NULL, &start);)
        g_array_append_val(marks, ((CxpListedName){.start = GPOINTER_TO_SIZE(start)}));
    g_array_prepend_vals(self->kernel, marks->data, marks->len);
}

static bool read_kernel(void *data, size_t index G_GNUC_UNUSED, unsigned worker G_GNUC_UNUSED)
{
    KernelReading *reading = data;
    g_autoptr(CxpNameList) self = name_list_new();
    if (!read_lines(self, reading->path, true, read_kernel_line, &reading->error))
        return false;
    if (self->kernel->len == 0)
        return cxp_fail(&reading->error, CXXPROBE_ERROR_PERMISSION,
                        "%s shows no addresses. Run as root, or lower kernel.kptr_restrict.", reading->path);
    follow_anchor(self, reading);
    mark_module_starts(self, reading);
    if (!is_in_order(self->kernel))
        g_array_sort(self->kernel, compare_starts);
    check_modules(self, reading);
    reading->list = g_steal_pointer(&self);
    return true;
}

static void copy_module_start(void *name, void *start, void *copies)
{
    g_hash_table_insert(copies, g_strdup(name), start);
}

CxpNameList *cxp_name_list_of_kernel(const CxpOrigin *origin, void (*meanwhile)(void *), void *data, GError **error)
{
    g_autofree char *path = cxp_origin_kallsyms(origin, error);
    if (!path)
        return NULL;
    g_autofree char *anchor = g_strdup(origin->kernel_anchor);
    g_autoptr(GHashTable) module_starts = g_hash_table_new_similar(origin->kernel_modules);
    g_hash_table_foreach(origin->kernel_modules, copy_module_start, module_starts);
    KernelReading reading = {path, anchor, origin->kernel_anchor_address, module_starts, NULL, NULL};
    if (meanwhile)
        cxp_workers_run_beside(meanwhile, data, read_kernel, &reading);
    else
        read_kernel(&reading, 0, 0);
    if (reading.error)
        g_propagate_error(error, reading.error);
    return reading.list;
}

static bool find_in_kernel(const GArray *entries, uint64_t addr, CxpListedName *found)
{
    guint after = 0;
    for (guint end = entries->len; after < end;) {
        guint middle = after + (end - after) / 2;
        if (g_array_index(entries, CxpListedName, middle).start <= addr)
            after = middle + 1;
        else
            end = middle;
    }
    if (after == 0)
        return false;
    *found = g_array_index(entries, CxpListedName, after - 1);
    return found->name && addr - found->start < MAX_KERNEL_FUNCTION_BYTES;
}

bool cxp_name_list_find(const CxpNameList *self, uint64_t addr, CxpListedName *found)
{
    const CxpSpan *span = cxp_spans_at(self->sized, addr);
    if (!span)
        return find_in_kernel(self->kernel, addr, found);
    *found = (CxpListedName){.name = span->owner, .start = span->base};
    return true;
}
