/* Adding events, all or none. */
#include "base/kernel.h"
#include "base/note.h"
#include "probe/definition.h"
#include "probe/event_name.h"
#include "tracefs/change.h"
#include "tracefs/listing.h"
#include "tracefs/staleness.h"
#include <elf.h>

/* An event's id has 16 bits, and the kernel's own events take about 2,000. */
#define MAX_EVENTS 60000

typedef struct Addition {
    CxpChange change;
    CxpEvents *wanted;
    GPtrArray *restorable; /* listed events that must go, and can be put back */
    GPtrArray *dead;       /* those that cannot, since their file is not at their path any more */
    GPtrArray *dropped;    /* those of both that nothing replaces */
    GPtrArray *written;    /* wanted events that have at least one site in the list */
    GString *line;
} Addition;

static void addition_clear(Addition *self)
{
    cxp_change_end(&self->change);
    g_ptr_array_unref(self->restorable);
    g_ptr_array_unref(self->dead);
    g_ptr_array_unref(self->dropped);
    g_ptr_array_unref(self->written);
    g_string_free(self->line, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Addition, addition_clear)

/* @file as the kernel lists it. One file can have several spellings, since its alias differs from run to run. */
static const CxxprobeFile *listed_as(Addition *self, CxpEventFile *file, const char *listed_path)
{
    if (!file->listed_path)
        file->listed_path = cxp_events_keep(self->wanted, listed_path);
    if (g_str_equal(file->listed_path, listed_path))
        return &file->shown;
    CxpEventFile *twin = cxp_events_add_file(self->change.listed);
    *twin = *file;
    twin->listed_path = cxp_events_keep(self->wanted, listed_path);
    return &twin->shown;
}

/* Deciding */

static bool claim_names(Addition *self, GError **error)
{
    g_auto(CxpNamer) namer;
    cxp_namer_init(&namer, self->change.listed->events);
    g_autoptr(GPtrArray) losers = g_ptr_array_new();
    for (guint i = 0; i < self->wanted->events->len; i++) {
        CxpEvent *event = self->wanted->events->pdata[i];
        event->shown.outcome = CXXPROBE_OUTCOME_ADDED;
        if (!cxp_namer_claim(&namer, event))
            continue;
        if (!self->change.options->force && event->naming != CXP_NAMED_BY_GLOB)
            return cxp_fail(error, CXXPROBE_ERROR_EXISTS,
                            "Error: event \"%s\" already exists.\n"
                            " Hint: Keep or update it with --ensure, remove it with -d %s:%s,\n"
                            "       add a numbered one with -f, or choose another name (EVENT=SPEC).",
                            event->shown.name, event->shown.group, event->shown.name);
        g_ptr_array_add(losers, event);
    }
    for (guint i = 0; i < losers->len; i++)
        cxp_namer_number(&namer, self->wanted, losers->pdata[i]);
    return true;
}

/* For an event that another tool added, only the kernel knows. A dry run writes nothing, not even a question. */
static bool is_on_path(const Addition *self, const CxxprobeEvent *foreign, const char *path)
{
    return self->change.options->dry_run || cxp_listing_is_probed(self->change.tracefs, foreign, path);
}

static bool is_same(const Addition *self, const CxxprobeEvent *listed, const CxxprobeEvent *wanted)
{
    if (!cxp_listing_same_sites(listed, wanted))
        return false;
    for (size_t i = 0; i < wanted->site_count; i++) {
        const CxpEventFile *was = cxp_site_file(&listed->sites[i]), *is = cxp_site_file(&wanted->sites[i]);
        if (listed->spec ? was->identity.device != is->identity.device || was->identity.inode != is->identity.inode ||
                               was->shown.state == CXXPROBE_FILE_CHANGED
                         : cxp_listing_path_is_usable(was->shown.path) && !g_str_equal(was->shown.path, is->shown.path))
            return false;
    }
    return listed->spec || is_on_path(self, listed, wanted->sites->file->path);
}

/* Old offsets must never be put on a new file, where they could be in the middle of an instruction. */
static bool is_restorable(const Addition *self, const CxxprobeEvent *listed)
{
    const CxxprobeFile *first = listed->sites->file;
    for (size_t i = 0; i < listed->site_count; i++)
        if (listed->spec ? listed->sites[i].file->state != CXXPROBE_FILE_CURRENT : listed->sites[i].file != first)
            return false;
    return listed->spec || (cxp_listing_path_is_usable(first->path) && is_on_path(self, listed, first->path));
}

static void condemn(Addition *self, CxpEvent *listed)
{
    g_ptr_array_add(is_restorable(self, &listed->shown) ? self->restorable : self->dead, listed);
}

/* The event stays in the kernel, but its record becomes that of @wanted, so that it is known by this request. */
static void keep(Addition *self, CxpEvent *listed, CxpEvent *wanted)
{
    wanted->shown.outcome = CXXPROBE_OUTCOME_KEPT;
    if (!g_strcmp0(listed->shown.spec, wanted->shown.spec) && !g_strcmp0(listed->shown.target, wanted->shown.target))
        return;
    for (guint i = 0; i < wanted->sites->len; i++) {
        CxxprobeSite *site = &g_array_index(wanted->sites, CxxprobeSite, i);
        site->file = listed_as(self, cxp_site_file(site), cxp_site_file(&listed->shown.sites[i])->listed_path);
    }
    g_hash_table_add(self->change.gone, listed);
    g_ptr_array_add(self->change.arrived, wanted);
}

static bool is_on_same_path(const CxxprobeEvent *listed, const CxxprobeEvent *wanted)
{
    for (size_t i = 0; i < wanted->site_count; i++)
        if (g_str_equal(listed->sites->file->path, wanted->sites[i].file->path))
            return true;
    return false;
}

/* Whether @listed can be an earlier state of @wanted. Two programs called "server" get the same default names. */
static bool may_replace(const CxxprobeEvent *listed, const CxpEvent *wanted)
{
    if (is_on_same_path(listed, &wanted->shown))
        return true;
    if (!listed->spec)
        return !cxp_listing_path_is_usable(listed->sites->file->path);
    return wanted->naming == CXP_NAMED_OUTRIGHT || g_str_equal(listed->target, wanted->shown.target) ||
           listed->sites->file->state != CXXPROBE_FILE_CURRENT;
}

static bool refuse_to_replace(const CxxprobeEvent *listed, const char *kind, const char *owner, GError **error)
{
    return cxp_fail(error, CXXPROBE_ERROR_EXISTS,
                    "Error: event \"%s\" already exists, on another %s: %s.\n"
                    " Hint: Remove it with -d %s:%s, or choose another name (GROUP:EVENT=SPEC).",
                    listed->name, kind, owner, listed->group, listed->name);
}

static void gather_requests(const CxpEvents *wanted, GHashTable *origins, GHashTable *signatures)
{
    for (guint i = 0; i < wanted->events->len; i++) {
        const CxxprobeEvent *event = wanted->events->pdata[i];
        g_hash_table_add(origins, cxp_change_origin(event->target, event->spec));
        for (size_t j = 0; j < event->site_count; j++)
            if (event->sites[j].signature)
                g_hash_table_add(signatures, (gpointer)event->sites[j].signature);
    }
}

/* Overloads share a default name, so it may be held by a live event that has nothing to do with these requests. */
static bool is_namesake(const CxxprobeEvent *listed, const CxpEvent *wanted, GHashTable *origins,
                        GHashTable *signatures)
{
    const CxxprobeSite *site = listed->sites;
    return wanted->naming != CXP_NAMED_OUTRIGHT && site->file->state == CXXPROBE_FILE_CURRENT && site->signature &&
           !g_hash_table_contains(signatures, site->signature) && !cxp_change_came_from(listed, origins);
}

static bool compare_with_list(Addition *self, GError **error)
{
    const GPtrArray *listed = self->change.listed->events;
    cxp_staleness_mark(self->change.listed);
    g_autoptr(GHashTable) unmatched = cxp_event_set_new(listed);
    g_autoptr(GHashTable) origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) signatures = g_hash_table_new(g_str_hash, g_str_equal);
    gather_requests(self->wanted, origins, signatures);
    for (guint i = 0; i < self->wanted->events->len; i++) {
        CxpEvent *event = self->wanted->events->pdata[i], *old = g_hash_table_lookup(unmatched, event);
        g_hash_table_remove(unmatched, event);
        event->shown.outcome = old ? CXXPROBE_OUTCOME_REPLACED : CXXPROBE_OUTCOME_ADDED;
        if (!old)
            continue;
        if (is_same(self, &old->shown, &event->shown))
            keep(self, old, event);
        else if (!may_replace(&old->shown, event))
            return refuse_to_replace(&old->shown, "program", old->shown.sites->file->path, error);
        else if (is_namesake(&old->shown, event, origins, signatures))
            return refuse_to_replace(&old->shown, "function", old->shown.sites->signature, error);
        else
            condemn(self, old);
    }
    for (guint i = 0; i < listed->len; i++) {
        if (g_hash_table_contains(unmatched, listed->pdata[i]) && cxp_change_came_from(listed->pdata[i], origins)) {
            condemn(self, listed->pdata[i]);
            g_ptr_array_add(self->dropped, listed->pdata[i]);
        }
    }
    return true;
}

/* Writing */

static bool check_interrupt(const Addition *self, GError **error)
{
    return !cxp_change_is_interrupted(&self->change) || cxp_fail(error, CXXPROBE_ERROR_INTERRUPTED, "Interrupted.");
}

/* The kernel would put its own kind of breakpoint into any file, and so into code that an emulator reads. */
static bool runs_here(unsigned machine)
{
#ifdef __aarch64__
    return machine == EM_AARCH64;
#else
    return machine == EM_X86_64 || machine == EM_386;
#endif
}

/* The kernel looks the path up again, and would put our offsets on whatever it finds there. */
static bool check_files(const Addition *self, GError **error)
{
    for (guint i = 0; i < self->wanted->files->len; i++) {
        const CxpEventFile *file = self->wanted->files->pdata[i];
        if (!file->identity.inode)
            return cxp_fail(error, CXXPROBE_ERROR_INVALID, "The events were not checked against %s.", file->shown.path);
        if (!runs_here(file->machine))
            return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                            "%s is for another architecture than this kernel's. Use -D or --export here, and add the "
                            "probes on the host that runs it.",
                            file->shown.path);
        if (!cxp_file_check_unchanged(file->shown.path, file->identity, error))
            return false;
    }
    return true;
}

static bool write_site(Addition *self, const CxpEvent *event, CxxprobeSite *site, GError **error)
{
    const char *path = cxp_tracefs_spell_path(self->change.tracefs, site->file->path, error);
    if (!path)
        return false;
    site->file = listed_as(self, cxp_site_file(site), path);
    cxp_definition_format(self->line, &event->shown, site, path);
    cxp_note(&self->change.options->listener, CXXPROBE_NOTE_TRACE, "Writing event: %s", self->line->str);
    return self->change.options->dry_run || cxp_tracefs_write(self->change.tracefs, self->line->str, error);
}

static bool write_wanted(Addition *self, CxxprobeOutcome outcome, bool may_stop, GError **error)
{
    for (guint i = 0; i < self->wanted->events->len; i++) {
        CxpEvent *event = self->wanted->events->pdata[i];
        for (guint j = 0; j < event->sites->len && event->shown.outcome == outcome; j++) {
            if (!write_site(self, event, &g_array_index(event->sites, CxxprobeSite, j), error))
                return false;
            if (j == 0)
                g_ptr_array_add(self->written, event);
            if (may_stop && !check_interrupt(self, error))
                return false;
        }
    }
    return true;
}

static bool delete_all(Addition *self, const GPtrArray *events, GError **error)
{
    for (guint i = 0; i < events->len; i++)
        if (!cxp_change_delete(&self->change, events->pdata[i], error))
            return false;
    return true;
}

/* What can be undone comes first. Once a dead event is gone, there is no way back, and an interrupt comes too late. */
static bool write_all(Addition *self, GError **error)
{
    return check_files(self, error) && check_interrupt(self, error) &&
           write_wanted(self, CXXPROBE_OUTCOME_ADDED, true, error) && delete_all(self, self->restorable, error) &&
           check_interrupt(self, error) && delete_all(self, self->dead, error) &&
           write_wanted(self, CXXPROBE_OUTCOME_REPLACED, !self->dead->len, error) && check_files(self, error);
}

/* Undoing */

static bool restore(Addition *self, CxpEvent *event)
{
    for (guint i = 0; i < event->sites->len; i++) {
        if (!write_site(self, event, &g_array_index(event->sites, CxxprobeSite, i), NULL)) {
            /* Some of the sites would count some of the calls. */
            if (i)
                cxp_tracefs_delete(self->change.tracefs, event->shown.group, event->shown.name, NULL);
            return false;
        }
    }
    g_ptr_array_add(self->change.arrived, event);
    return true;
}

/* Appends to @report what could not be undone. */
static void undo(Addition *self, GString *report)
{
    for (guint i = self->written->len; i-- > 0;) {
        CxxprobeEvent *event = self->written->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!cxp_tracefs_delete(self->change.tracefs, event->group, event->name, &error)) {
            g_string_append_printf(report, "\nLeft behind: %s", error->message);
            g_ptr_array_add(self->change.arrived, event);
            event->outcome = CXXPROBE_OUTCOME_ADDED;
        }
    }
    g_ptr_array_extend(self->dead, self->restorable, NULL, NULL);
    for (guint i = 0, dead_count = self->dead->len - self->restorable->len; i < self->dead->len; i++) {
        CxpEvent *event = self->dead->pdata[i];
        if (event->shown.outcome == CXXPROBE_OUTCOME_REMOVED && (i < dead_count || !restore(self, event))) {
            cxp_event_borrow(cxp_events_add(self->wanted), event);
            g_string_append_printf(report, "\nThe old %s:%s was removed, and cannot be put back%s.", event->shown.group,
                                   event->shown.name, i < dead_count ? ": its file was replaced" : "");
        }
    }
}

static bool give_up(Addition *self, const GError *cause, GError **error)
{
    g_autoptr(GString) report = g_string_new(NULL);
    for (guint i = 0; i < self->wanted->events->len; i++)
        ((CxxprobeEvent *)self->wanted->events->pdata[i])->outcome = CXXPROBE_OUTCOME_NONE;
    if (!self->change.options->dry_run)
        undo(self, report);
    return cxp_fail(error, cause->code, "%s%s", cause->message, report->len ? report->str : "\nNothing was changed.");
}

static bool fetches_file_offset(const CxxprobeEvent *event)
{
    for (size_t i = 0; i < event->site_count; i++)
        if (strstr(event->sites[i].arguments, "@+"))
            return true;
    return false;
}

/* Imported events were made without regard to this kernel. */
static bool check_kernel(const CxpEvents *wanted, GError **error)
{
    if (wanted->events->len > MAX_EVENTS)
        return cxp_fail(error, CXXPROBE_ERROR_LIMIT,
                        "%u events are more than the kernel can hold (%d). EVENT=SPEC puts all sites under one.",
                        wanted->events->len, MAX_EVENTS);
    CxpKernel kernel = cxp_kernel_running();
    for (guint i = 0; i < wanted->events->len; i++) {
        const CxxprobeEvent *event = wanted->events->pdata[i];
        if (event->site_count > 1 && !kernel.has_multi_site_events)
            return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                            "%s:%s has %zu sites, and a kernel before 5.4 takes one. Export it with --split-sites.",
                            event->group, event->name, event->site_count);
        if (!kernel.reads_file_offsets && fetches_file_offset(event))
            return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                            "%s:%s reads a global at a return probe, which a kernel before 7.2 does wrongly. Export it "
                            "without that argument.",
                            event->group, event->name);
    }
    return true;
}

bool cxp_change_add(CxpEvents *wanted, const CxxprobeChangeOptions *options, GError **error)
{
    g_auto(Addition) self = {
        .wanted = wanted,
        .restorable = g_ptr_array_new(),
        .dead = g_ptr_array_new(),
        .dropped = g_ptr_array_new(),
        .written = g_ptr_array_new(),
        .line = g_string_new(NULL),
    };
    if (!check_kernel(wanted, error) || !cxp_change_begin(&self.change, wanted, options, NULL, error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (!(options->ensure ? compare_with_list : claim_names)(&self, &cause) || !write_all(&self, &cause))
        return give_up(&self, cause, error);
    g_ptr_array_extend(self.change.arrived, self.written, NULL, NULL);
    for (guint i = 0; i < self.dropped->len; i++)
        cxp_event_borrow(cxp_events_add(wanted), self.dropped->pdata[i]);
    return true;
}
