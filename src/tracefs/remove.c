/* Deleting the events that a selection names. */
#include "elf/root.h"
#include "name/filter.h"
#include "probe/event_name.h"
#include "tracefs/change.h"
#include "tracefs/listing.h"
#include "tracefs/staleness.h"

typedef struct Chooser {
    const CxxprobeSelection *selection;
    CxpFilter *filter;
    GHashTable *origins;
    GHashTable *named; /* the selection's events */
} Chooser;

static void chooser_clear(Chooser *self)
{
    cxp_filter_free(self->filter);
    g_hash_table_unref(self->origins);
    g_hash_table_unref(self->named);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chooser, chooser_clear)

/* Once a program is gone, nothing tells whether a name without a slash was that of a file here, or of a library. */
static void add_origins(Chooser *self, const CxxprobeRequest *request)
{
    g_hash_table_add(self->origins, cxp_change_origin(request->target, request->spec));
    g_autofree char *as_path = request->program_count ? NULL : g_canonicalize_filename(request->target, NULL);
    if (as_path)
        g_hash_table_add(self->origins, cxp_change_origin(as_path, request->spec));
}

static bool chooser_init(Chooser *self, const CxxprobeSelection *selection, GError **error)
{
    const GPtrArray *named = selection->events ? selection->events->events : NULL;
    *self = (Chooser){selection, NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      cxp_event_set_new(named)};
    for (const CxxprobeRequest *request = selection->requests;
         request != selection->requests + selection->request_count; request++)
        if (request->target)
            add_origins(self, request);
    for (guint i = 0; named && i < named->len; i++) {
        const CxxprobeEvent *event = named->pdata[i];
        if (event->spec)
            g_hash_table_add(self->origins, cxp_change_origin(event->target, event->spec));
    }
    if (!selection->filter)
        return selection->only_stale || selection->requests || named || selection->targets ||
               cxp_fail(error, CXXPROBE_ERROR_INVALID,
                        "The selection says nothing. To delete all, use the filter '*'.");
    self->filter = cxp_filter_new(selection->filter, error);
    return self->filter;
}

static bool is_same_function(const CxxprobeSite *a, const CxxprobeSite *b)
{
    return a->signature && b->signature ? g_str_equal(a->signature, b->signature) : a->file_offset == b->file_offset;
}

/* By its record where it has one, which outlives a rebuild; or by its name, which outlives an edit of the spec. */
static bool is_named(const Chooser *self, const CxxprobeEvent *event)
{
    if (cxp_change_came_from(event, self->origins))
        return true;
    const CxpEvent *named = g_hash_table_lookup(self->named, event);
    if (!named || !g_str_equal(named->shown.sites->file->path, event->sites->file->path))
        return false;
    /* A default name may just as well be that of another overload. */
    return named->naming == CXP_NAMED_OUTRIGHT || is_same_function(named->shown.sites, event->sites);
}

static bool is_on_target(const CxxprobeSelection *selection, const CxxprobeEvent *event)
{
    /* An imported event has the target that it was exported for, wherever it is. */
    if (event->target && !selection->events && g_strv_contains(selection->targets, event->target))
        return true;
    for (size_t i = 0; i < event->site_count; i++)
        if (g_strv_contains(selection->targets, event->sites[i].file->path))
            return true;
    return false;
}

static bool is_chosen(const Chooser *self, const CxpEvent *event)
{
    const CxxprobeSelection *selection = self->selection;
    g_autofree char *full_name = cxp_event_full_name(event);
    return (!self->filter || cxp_filter_matches(self->filter, full_name, event->shown.name)) &&
           (!selection->targets || is_on_target(selection, &event->shown)) &&
           (!selection->only_stale || cxp_event_is_stale(&event->shown, self->filter)) &&
           ((!selection->requests && !selection->events) || is_named(self, &event->shown));
}

static bool lead_to_one_file(const char *path, const char *other)
{
    struct stat status, other_status;
    return stat(path, &status) == 0 && stat(other, &other_status) == 0 && cxp_same_file(&status, &other_status);
}

/* Whether a probe is at the offset of @stale in the file that is now at its path. */
static bool has_live_site_at(const GPtrArray *events, const CxxprobeSite *stale)
{
    for (guint i = 0; i < events->len; i++) {
        const CxxprobeEvent *event = events->pdata[i];
        for (const CxxprobeSite *site = event->sites; site < event->sites + event->site_count; site++)
            if (site->file_offset == stale->file_offset && site->file->state != CXXPROBE_FILE_REPLACED &&
                lead_to_one_file(site->file->path, stale->file->path))
                return true;
    }
    return false;
}

/* Another tool may have deleted our event after a rebuild, and added the very same lines on the new file. */
static bool is_lookalike(const CxpChange *change, const CxxprobeEvent *event)
{
    const CxxprobeSite *site = event->sites;
    return !change->options->dry_run && site->file->state == CXXPROBE_FILE_REPLACED &&
           cxp_listing_is_probed(change->tracefs, event, site->file->path) &&
           !has_live_site_at(change->listed->events, site);
}

/* The group to which a filter GROUP:GLOB keeps, if names are all that the selection needs. Else NULL. */
static char *sole_group(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options)
{
    if (!selection->names_only || selection->only_stale || selection->requests || selection->events ||
        selection->targets || options->dry_run)
        return NULL;
    const char *colon = strchr(selection->filter, ':');
    g_autofree char *group = colon ? g_strndup(selection->filter, (gsize)(colon - selection->filter)) : NULL;
    return group && cxp_event_name_is_valid(group) && !strchr(colon, '|') ? g_steal_pointer(&group) : NULL;
}

/* False if there turns out to be no such uprobe. Only the first @failure is kept. */
static bool remove_event(CxpChange *change, CxpEvent *event, GError **failure)
{
    if (*failure)
        failure = NULL;
    if (cxp_change_is_interrupted(change)) {
        event->shown.outcome = CXXPROBE_OUTCOME_LEFT;
        cxp_error_set(failure, CXXPROBE_ERROR_INTERRUPTED, "Interrupted.");
    } else {
        cxp_change_delete(change, event, failure);
    }
    return event->shown.outcome != CXXPROBE_OUTCOME_NONE;
}

bool cxp_change_remove(const CxxprobeSelection *selection, const CxxprobeChangeOptions *options, CxpEvents **chosen,
                       GError **error)
{
    g_auto(Chooser) chooser;
    if (!chooser_init(&chooser, selection, error))
        return false;
    g_autoptr(CxpEvents) result = cxp_events_new();
    g_autofree char *group = sole_group(selection, options);
    g_auto(CxpChange) change = {0};
    if (!cxp_change_begin(&change, result, options, group, error))
        return false;
    cxp_staleness_mark(change.listed);

    GError *failure = NULL;
    for (guint i = 0; i < change.listed->events->len; i++) {
        CxpEvent *event = change.listed->events->pdata[i];
        if (!is_chosen(&chooser, event))
            continue;
        if (selection->only_stale && is_lookalike(&change, &event->shown))
            g_hash_table_add(change.gone, event); /* its record only */
        else if (remove_event(&change, event, &failure))
            cxp_event_borrow(cxp_events_add(result), event);
    }
    *chosen = g_steal_pointer(&result);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
