#include "tracefs/staleness.h"
#include "elf/file.h"
#include "elf/mappings.h"
#include "tracefs/listing.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

/* What is known of the running processes. Each part is read when a file first turns out not to be at its path. */
typedef struct Survey {
    CxpEvents *listed;
    GArray *pids;       /* int */
    GHashTable *mapped; /* the keys of every file that one of them runs */
} Survey;

static const GArray *pids_of(Survey *self)
{
    if (self->pids)
        return self->pids;
    self->pids = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(self->pids, &(int){(int)g_ascii_strtoll(name, NULL, 10)}, 1);
    return self->pids;
}

/* A mapping is known by its inode and either its device or its name: on overlayfs and btrfs, the maps show another
 * device than stat() does. */
static char *key_by_device(uint64_t inode, uint64_t device)
{
    return g_strdup_printf("%" PRIu64 " %" PRIu64, inode, device);
}

static char *key_by_name(uint64_t inode, const char *path)
{
    const char *name = strrchr(path, '/');
    return g_strdup_printf("%" PRIu64 "%.*s", inode, (int)strcspn(name ? name : "", " "), name ? name : "");
}

static void add_mappings(GHashTable *mapped, int pid)
{
    g_autoptr(GArray) mappings = cxp_mappings_read(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const CxpMapping *mapping = &g_array_index(mappings, CxpMapping, i);
        g_hash_table_add(mapped, key_by_device(mapping->inode, makedev(mapping->major, mapping->minor)));
        g_hash_table_add(mapped, key_by_name(mapping->inode, mapping->path));
    }
}

static bool is_running(Survey *self, const CxpEventFile *file)
{
    if (!self->mapped) {
        self->mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        const GArray *pids = pids_of(self);
        for (guint i = 0; i < pids->len; i++)
            add_mappings(self->mapped, g_array_index(pids, int, i));
    }
    g_autofree char *by_device = key_by_device(file->identity.inode, file->identity.device);
    g_autofree char *by_name = key_by_name(file->identity.inode, file->shown.path);
    return g_hash_table_contains(self->mapped, by_device) || g_hash_table_contains(self->mapped, by_name);
}

/* The probe holds on to its inode, so no other file can have been given that number. */
static bool is_probed_file(const CxpEventFile *file, const struct stat *status)
{
    return status->st_dev == file->identity.device && status->st_ino == file->identity.inode;
}

/* A container outlives the process through which its file was named. Moves @file's path to another one's root. */
static bool find_in_containers(Survey *self, CxpEventFile *file, struct stat *status)
{
    int root_length = 0;
    sscanf(file->shown.path, "/proc/%*u/root%n", &root_length);
    for (guint i = 0; root_length && i < pids_of(self)->len; i++) {
        g_autofree char *path =
            g_strdup_printf("/proc/%d/root%s", g_array_index(self->pids, int, i), file->shown.path + root_length);
        if (stat(path, status) == 0 && is_probed_file(file, status)) {
            file->shown.path = cxp_events_keep(self->listed, path);
            return true;
        }
    }
    return false;
}

static bool has_same_contents(const CxpEventFile *file, CxpFileIdentity now)
{
    if (!file->shown.build_id)
        return now.size == file->identity.size && now.modified_ns == file->identity.modified_ns;
    g_autoptr(CxpElfFile) elf = cxp_elf_file_open(file->shown.path, NULL);
    return elf && !g_strcmp0(cxp_elf_file_build_id(elf), file->shown.build_id);
}

static CxxprobeFileState state_of(Survey *self, CxpEventFile *file)
{
    const char *path = file->shown.path;
    if (!cxp_listing_path_is_usable(path))
        return CXXPROBE_FILE_UNKNOWN;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT && errno != ENOTDIR && errno != ESRCH)
        return CXXPROBE_FILE_UNKNOWN;
    if (!file->identity.inode)
        return exists ? CXXPROBE_FILE_UNKNOWN : CXXPROBE_FILE_MISSING;
    if ((exists && is_probed_file(file, &status)) || find_in_containers(self, file, &status))
        return has_same_contents(file, cxp_file_identity(&status)) ? CXXPROBE_FILE_CURRENT : CXXPROBE_FILE_CHANGED;
    return is_running(self, file) ? CXXPROBE_FILE_RUNNING : CXXPROBE_FILE_REPLACED;
}

void cxp_staleness_mark(CxpEvents *listed)
{
    Survey survey = {listed, NULL, NULL};
    g_autoptr(GHashTable) marked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < listed->events->len; i++) {
        const CxxprobeEvent *event = listed->events->pdata[i];
        for (size_t j = 0; j < event->site_count; j++) {
            CxpEventFile *file = cxp_site_file(&event->sites[j]);
            if (g_hash_table_add(marked, file))
                file->shown.state = state_of(&survey, file);
        }
    }
    g_clear_pointer(&survey.pids, g_array_unref);
    g_clear_pointer(&survey.mapped, g_hash_table_unref);
}

bool cxp_event_is_stale(const CxxprobeEvent *event, bool or_missing)
{
    for (size_t i = 0; i < event->site_count; i++) {
        CxxprobeFileState state = event->sites[i].file->state;
        if (state != CXXPROBE_FILE_REPLACED && state != CXXPROBE_FILE_CHANGED &&
            !(or_missing && state == CXXPROBE_FILE_MISSING))
            return false;
    }
    return true;
}
