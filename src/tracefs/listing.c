#include "tracefs/listing.h"
#include "base/kernel.h"
#include "probe/definition.h"
#include "probe/event_name.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct Listing {
    CxpEvents *events;
    const CxpFilter *filter;
    GHashTable *by_name, *files;
} Listing;

static const CxxprobeFile *file_at(Listing *self, const char *path)
{
    CxpEventFile *file = g_hash_table_lookup(self->files, path);
    if (!file) {
        file = cxp_events_add_file(self->events);
        file->shown.path = file->own_path = file->listed_path = path;
        g_hash_table_insert(self->files, (gpointer)path, file);
    }
    return &file->shown;
}

/* NULL if the filter leaves it out. */
static CxpEvent *event_named(Listing *self, const CxpEvent *name)
{
    CxpEvent *event = g_hash_table_lookup(self->by_name, name);
    if (event)
        return event;
    if (self->filter) {
        g_autofree char *full_name = cxp_event_full_name(name);
        if (!cxp_filter_matches(self->filter, full_name, name->shown.name))
            return NULL;
    }
    event = cxp_events_add(self->events);
    event->shown = name->shown;
    g_hash_table_add(self->by_name, event);
    return event;
}

/* p:GROUP/EVENT PATH:0xOFFSET[(0xSEMAPHORE)][ NAME=FETCH]...
 * Linux 7.3 can be built to add comments. */
static void read_line(Listing *self, char *line)
{
    const char *type = strsep(&line, ":"), *group = strsep(&line, "/"), *name = strsep(&line, " ");
    char *path = strsep(&line, " "), *offset = path ? strrchr(path, ':') : NULL;
    if (!offset || *type == '#')
        return;
    *offset++ = '\0';
    CxpEvent *event = event_named(self, &(CxpEvent){.shown = {group, name, .is_uretprobe = *type == 'r'}});
    if (!event)
        return;
    CxxprobeSite site = {file_at(self, path), .arguments = line ? line : "", .place = *type == 'r' ? "%return" : ""};
    site.file_offset = strtoull(offset, &offset, 16);
    site.semaphore_offset = *offset == '(' ? strtoull(offset + 1, NULL, 16) : 0;
    cxp_event_add_site(event, &site);
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    const CxxprobeEvent *a = *(CxxprobeEvent *const *)left, *b = *(CxxprobeEvent *const *)right;
    int order = strcmp(a->group, b->group);
    return order ? order : strverscmp(a->name, b->name);
}

CxpEvents *cxp_listing_parse(char *text, const CxpFilter *filter)
{
    g_autoptr(GHashTable) by_name = cxp_event_set_new(NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    Listing listing = {cxp_events_new(), filter, by_name, files};
    listing.events->text = text;
    while (text)
        read_line(&listing, strsep(&text, "\n"));
    g_ptr_array_sort(listing.events->events, compare_names);
    return listing.events;
}

CxpEvents *cxp_listing_read(CxpTracefs *tracefs, const CxpFilter *filter, GError **error)
{
    char *text = cxp_tracefs_read(tracefs, error);
    return text ? cxp_listing_parse(text, filter) : NULL;
}

CxpEvents *cxp_listing_of_group(const CxpTracefs *tracefs, const char *group)
{
    CxpEvents *events = cxp_events_new();
    g_autofree char *path = g_build_filename(cxp_tracefs_root(tracefs), "events", group, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (cxp_event_name_is_valid(name))
            cxp_events_add(events)->shown =
                (CxxprobeEvent){.group = cxp_events_keep(events, group), .name = cxp_events_keep(events, name)};
    g_ptr_array_sort(events->events, compare_names);
    return events;
}

bool cxp_listing_path_is_usable(const char *path)
{
    return g_path_is_absolute(path) && !g_str_has_prefix(path, "/proc/self/");
}

/* The kernel lists an argument that has no name as argN=. */
static char *with_names(const char *arguments)
{
    g_auto(GStrv) words = g_strsplit(arguments, " ", -1);
    GString *named = g_string_new(NULL);
    for (unsigned i = 0; words[i]; i++) {
        if (!strchr(words[i], '='))
            g_string_append_printf(named, "arg%u=", i + 1);
        g_string_append_printf(named, "%s ", words[i]);
    }
    return g_string_free(named, false);
}

static bool same_arguments(const char *a, const char *b)
{
    if (g_str_equal(a, b))
        return true;
    g_autofree char *named_a = with_names(a), *named_b = with_names(b);
    return g_str_equal(named_a, named_b);
}

bool cxp_listing_same_sites(const CxxprobeEvent *a, const CxxprobeEvent *b)
{
    if (a->is_uretprobe != b->is_uretprobe || a->site_count != b->site_count)
        return false;
    for (size_t i = 0; i < a->site_count; i++)
        if (a->sites[i].file_offset != b->sites[i].file_offset ||
            a->sites[i].semaphore_offset != b->sites[i].semaphore_offset ||
            !same_arguments(a->sites[i].arguments, b->sites[i].arguments))
            return false;
    return true;
}

/* The line that we offer is wrong twice. The kernel first looks for a probe on the same inode and offset that has
 * another semaphore (EINVAL), and only then sees that the event is of the other type (EEXIST). A kernel without
 * multi-site events would take the line in place of the event, so it is not asked. */
bool cxp_listing_is_probed(CxpTracefs *tracefs, const CxxprobeEvent *event, const char *path)
{
    const char *spelling = cxp_tracefs_spell_path(tracefs, path, NULL);
    if (!spelling || !cxp_kernel_running().has_multi_site_events)
        return false;
    CxxprobeEvent other_type = {event->group, event->name, .is_uretprobe = !event->is_uretprobe};
    CxxprobeSite other_semaphore = {.file_offset = event->sites->file_offset,
                                    .semaphore_offset = event->sites->semaphore_offset + 2,
                                    .arguments = ""};
    g_autoptr(GString) line = g_string_new(NULL);
    cxp_definition_format(line, &other_type, &other_semaphore, spelling);
    int cause = cxp_tracefs_try(tracefs, line->str);
    /* Another tool has just deleted the event, and so the line made a new one. */
    if (!cause)
        cxp_tracefs_delete(tracefs, event->group, event->name, NULL);
    return cause == EINVAL;
}
