#include "tracefs/ledger.h"
#include "base/error.h"
#include "base/note.h"
#include "probe/event_name.h"
#include "probe/record.h"
#include "tracefs/listing.h"
#include <errno.h>
#include <unistd.h>

#define LEDGER_FOLDER "/run/cxxprobe"

/* Records decide what --prune deletes, so nobody else may have been able to write them. */
static bool is_trusted(void)
{
    struct stat status;
    return lstat(LEDGER_FOLDER, &status) == 0 && S_ISDIR(status.st_mode) && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
           (status.st_uid == 0 || status.st_uid == geteuid());
}

static CxpEvents *read_group(const char *group)
{
    g_autofree char *path = g_build_filename(LEDGER_FOLDER, group, NULL);
    char *text = NULL;
    gsize length = 0;
    if (!cxp_event_name_is_valid(group) || !g_file_get_contents(path, &text, &length, NULL))
        return NULL;
    return cxp_record_read(text, length, CXP_RECORD_LEDGER, NULL);
}

static bool describes(const CxxprobeEvent *record, const CxxprobeEvent *listed)
{
    if (!cxp_listing_same_sites(record, listed))
        return false;
    for (size_t i = 0; i < record->site_count; i++)
        if (g_strcmp0(cxp_site_file(&record->sites[i])->listed_path, listed->sites[i].file->path) != 0)
            return false;
    return true;
}

void cxp_ledger_apply(CxpEvents *listed)
{
    if (!is_trusted())
        return;
    g_autoptr(GHashTable) records = NULL;
    const char *group = "";
    for (guint i = 0; i < listed->events->len; i++) {
        CxpEvent *event = listed->events->pdata[i];
        if (!records || !g_str_equal(group, event->shown.group)) {
            group = event->shown.group;
            CxpEvents *recorded = read_group(group);
            g_ptr_array_add(listed->lenders, recorded);
            g_clear_pointer(&records, g_hash_table_unref);
            records = cxp_event_set_new(recorded ? recorded->events : NULL);
        }
        const CxpEvent *record = g_hash_table_lookup(records, event);
        if (record && describes(&record->shown, &event->shown))
            cxp_event_borrow(event, record);
    }
}

void cxp_ledger_forget(const char *group)
{
    g_autofree char *path = g_build_filename(LEDGER_FOLDER, group, NULL);
    if (is_trusted())
        unlink(path);
}

static bool write_group(const char *group, const GPtrArray *events, GError **error)
{
    if (mkdir(LEDGER_FOLDER, 0700) != 0 && errno != EEXIST)
        return cxp_fail_errno(error, "cannot create " LEDGER_FOLDER);
    if (!is_trusted())
        return cxp_fail(error, CXXPROBE_ERROR_PERMISSION, "another user can write to " LEDGER_FOLDER);
    g_autofree char *path = g_build_filename(LEDGER_FOLDER, group, NULL);
    g_autoptr(GString) text = cxp_record_write(events, CXP_RECORD_LEDGER);
    if (g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return true;
    /* An old record could pass for that of a new event. */
    cxp_ledger_forget(group);
    return false;
}

/* Also forgets the groups that other tools have deleted. */
static void forget_other_groups(GHashTable *groups)
{
    g_autoptr(GDir) folder = is_trusted() ? g_dir_open(LEDGER_FOLDER, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (!g_hash_table_contains(groups, name))
            cxp_ledger_forget(name);
}

void cxp_ledger_update(const GPtrArray *present, const GPtrArray *changed, const CxxprobeListener *listener)
{
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < present->len; i++) {
        const CxxprobeEvent *event = present->pdata[i];
        if (!event->spec)
            continue;
        if (!g_hash_table_contains(groups, event->group))
            g_hash_table_insert(groups, (gpointer)event->group, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, event->group), present->pdata[i]);
    }
    forget_other_groups(groups);
    for (guint i = 0; i < changed->len; i++) {
        const char *group = ((const CxxprobeEvent *)changed->pdata[i])->group;
        const GPtrArray *events = g_hash_table_lookup(groups, group);
        g_autoptr(GError) error = NULL;
        if (events && !write_group(group, events, &error))
            cxp_note(listener, CXXPROBE_NOTE_WARNING, "-l and --prune will not know when the probes of %s go stale: %s",
                     group, error->message);
        g_hash_table_remove(groups, group);
    }
}
