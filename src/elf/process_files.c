#include "elf/process_files.h"

#include "base/error.h"
#include "base/note.h"
#include "elf/mappings.h"
#include "elf/root.h"
#include <errno.h>
#include <inttypes.h>

static bool leads_to(const char *path, const struct stat *wanted)
{
    struct stat status;
    return stat(path, &status) == 0 && cxp_same_file(&status, wanted);
}

bool cxp_process_root(int pid, char **root, GError **error)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    g_autofree char *top = g_strconcat(folder, "/root", NULL);
    g_autofree char *mounts = g_strconcat(folder, "/ns/mnt", NULL);
    struct stat top_status, mounts_status;
    if (stat(top, &top_status) == 0 && stat(mounts, &mounts_status) == 0) {
        bool is_ours = leads_to("/", &top_status) && leads_to("/proc/self/ns/mnt", &mounts_status);
        *root = is_ours ? NULL : g_steal_pointer(&top);
        return true;
    }
    if (errno == EACCES || errno == EPERM)
        return cxp_fail(error, CXXPROBE_ERROR_PERMISSION, "No permission to look at process %d. Run as root.", pid);
    return cxp_fail(error, CXXPROBE_ERROR_NO_FILE, "There is no running process %d.", pid);
}

/* The path by which the process mapped a file may since have been deleted, replaced or mounted over. */
static char *find_path(int pid, const char *root, const CxpMapping *mapping, const char *own_path)
{
    g_autofree char *link = cxp_mapping_link(mapping, pid);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *plain = cxp_root_join(root, own_path);
    struct stat mapped;
    bool is_known = stat(link, &mapped) == 0;
    const char *const choices[] = {plain, program};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        struct stat status;
        if (stat(choices[i], &status) == 0 &&
            (is_known ? cxp_same_file(&status, &mapped) : status.st_ino == mapping->inode))
            return g_strdup(choices[i]);
    }
    return g_steal_pointer(&link);
}

static void process_file_clear(void *element)
{
    CxpProcessFile *self = element;
    cxp_elf_file_free(self->file);
    g_free(self->own_path);
}

static void add_file(GArray *files, int pid, const char *root, const CxpMapping *mapping,
                     const CxxprobeListener *listener)
{
    g_autofree char *own_path = cxp_root_strip(root, mapping->path);
    g_autofree char *path = find_path(pid, root, mapping, own_path);
    g_autoptr(GError) error = NULL;
    CxpProcessFile entry = {.file = cxp_root_open_elf(NULL, path, NULL, &error)};
    if (entry.file) {
        entry.own_path = g_steal_pointer(&own_path);
        g_array_append_val(files, entry);
        return;
    }
    /* Code that was generated at run time is not in an ELF file. */
    cxp_note(listener, error->code == CXXPROBE_ERROR_MALFORMED ? CXXPROBE_NOTE_TRACE : CXXPROBE_NOTE_WARNING,
             "Skipping %s of process %d: %s", mapping->path, pid, error->message);
}

static int compare_files(const void *left, const void *right, void *program)
{
    const CxpProcessFile *a = left, *b = right;
    int order = cxp_same_file(cxp_elf_file_stat(b->file), program) - cxp_same_file(cxp_elf_file_stat(a->file), program);
    return order ? order : strcmp(a->own_path, b->own_path);
}

GArray *cxp_process_files(int pid, const char *root, const CxxprobeListener *listener, GError **error)
{
    g_autoptr(GArray) mappings = cxp_mappings_read(pid, error);
    if (!mappings)
        return NULL;
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(CxpProcessFile));
    g_array_set_clear_func(files, process_file_clear);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < mappings->len; i++) {
        const CxpMapping *mapping = &g_array_index(mappings, CxpMapping, i);
        if (mapping->path[0] == '/' &&
            g_hash_table_add(seen, g_strdup_printf("%x:%x %" PRIu64, mapping->major, mapping->minor, mapping->inode)))
            add_file(files, pid, root, mapping, listener);
    }
    if (files->len == 0) {
        cxp_error_set(error, CXXPROBE_ERROR_NO_FILE,
                      "Process %d runs no program that can be read: it may be a kernel thread, or have ended.", pid);
        return NULL;
    }
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    struct stat program = {0};
    stat(link, &program);
    g_array_sort_with_data(files, compare_files, &program);
    return g_steal_pointer(&files);
}
