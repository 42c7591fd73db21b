#include "site/verdict.h"
#include "base/error.h"
#include "base/note.h"
#include "base/sort.h"
#include <inttypes.h>

/* Past this many warnings of one kind, the rest are only part of the verbose story. */
enum {
    MAX_WARNINGS = 5
};

/* What is probed whole or not at all: a function as written, or a marker. */
static const char *subject_id(const CxpInstance *instance, const char *marker)
{
    return instance ? instance->function->source_id : marker ? marker : "";
}

static int compare_instances(const CxpInstance *a, const CxpInstance *b)
{
    if (!a || !b)
        return !!a - !!b;
    if (a->function == b->function)
        return 0;
    int order = strcmp(a->function->source_id, b->function->source_id);
    return order ? order : strcmp(a->function->signature, b->function->signature);
}

static int compare_sites(const void *first, const void *second)
{
    const CxpSite *a = first, *b = second;
    int order = cxp_compare(a->addr, b->addr);
    order = order ? order : compare_instances(a->instance, b->instance);
    return order ? order : cxp_compare(a->meant_addr, b->meant_addr);
}

static int compare_misses(const void *first, const void *second)
{
    const CxpMiss *a = first, *b = second;
    return a->addr != b->addr ? cxp_compare(a->addr, b->addr) : compare_instances(a->instance, b->instance);
}

static char *describe_miss(const CxpMiss *miss)
{
    if (miss->instance)
        return g_strdup_printf("%s at 0x%" PRIx64 ": %s.", miss->instance->function->signature, miss->addr,
                               miss->reason);
    return g_strdup_printf("%%sdt_%s:%s at 0x%" PRIx64 ": %s.", miss->provider, miss->marker, miss->addr, miss->reason);
}

static bool fail_with(const CxpMiss *miss, GError **error)
{
    g_autofree char *text = describe_miss(miss);
    return cxp_fail(error, miss->code, "Cannot probe %s", text);
}

static CxxprobeNoteLevel level_of(unsigned *count)
{
    return ++*count <= MAX_WARNINGS ? CXXPROBE_NOTE_WARNING : CXXPROBE_NOTE_TRACE;
}

static void note_rest(const CxxprobeListener *listener, unsigned count, const char *what)
{
    if (count > MAX_WARNINGS)
        cxp_note(listener, CXXPROBE_NOTE_WARNING, "%u %s in all; -v lists them.", count, what);
}

static void note_misses(const CxpFindings *findings, GHashTable *left_out)
{
    const CxxprobeListener *listener = cxp_program_listener(findings->program);
    unsigned whole = 0, single = 0;
    for (guint i = 0; i < findings->misses->len; i++) {
        const CxpMiss *miss = &g_array_index(findings->misses, CxpMiss, i);
        const CxpMiss *cause = g_hash_table_lookup(left_out, subject_id(miss->instance, miss->marker));
        g_autofree char *text = describe_miss(miss);
        if (miss == cause)
            cxp_note(listener, level_of(&whole), "Left out %s", text);
        else if (!cause)
            cxp_note(listener, level_of(&single), "Hits will be missing for one copy of %s", text);
    }
    note_rest(listener, whole, "matches are left out");
    note_rest(listener, single, "copies have no probe");
}

static void note_sites(const CxpFindings *findings)
{
    const CxxprobeListener *listener = cxp_program_listener(findings->program);
    unsigned inexact = 0;
    for (guint i = 0; i < findings->sites->len; i++) {
        const CxpSite *site = &g_array_index(findings->sites, CxpSite, i);
        const CxpInstance *instance = site->instance;
        if (!listener->wants_trace && !site->caveat)
            continue;
        if (instance)
            cxp_note(listener, CXXPROBE_NOTE_TRACE, "Probe point found: %s%+" PRId64 " at 0x%" PRIx64 "%s",
                     instance->host->name, (int64_t)(site->addr - instance->host_entry), site->addr,
                     instance->kind == CXP_INSTANCE_INLINED ? " (inlined)" : "");
        else
            cxp_note(listener, CXXPROBE_NOTE_TRACE, "Probe point found: 0x%" PRIx64, site->addr);
        if (site->addr != site->meant_addr)
            cxp_note(listener, CXXPROBE_NOTE_TRACE, "  It stands in for 0x%" PRIx64, site->meant_addr);
        if (site->caveat && instance) {
            g_autofree char *line =
                site->kind == CXP_SITE_LINE ? g_strdup_printf("line %u", site->position.line) : NULL;
            cxp_note(listener, level_of(&inexact), "The count of %s may be off at 0x%" PRIx64 " in %s: %s.",
                     line ? line : instance->function->name, site->addr, instance->host->name, site->caveat);
        }
    }
    note_rest(listener, inexact, "sites may miscount");
}

/* The kernel takes one definition of an event for an address. */
static void keep_sites(GArray *sites, GHashTable *left_out)
{
    CxpSite *all = (CxpSite *)sites->data;
    guint kept = 0;
    for (guint i = 0; i < sites->len; i++) {
        CxpSite *last = kept ? &all[kept - 1] : NULL;
        if (g_hash_table_size(left_out) && g_hash_table_contains(left_out, subject_id(all[i].instance, all[i].marker)))
            continue;
        if (!all[i].caveat && all[i].instance)
            all[i].caveat = all[i].instance->caveat;
        if (!last || last->addr != all[i].addr ||
            strcmp(subject_id(all[i].instance, all[i].marker), subject_id(last->instance, last->marker)) != 0)
            all[kept++] = all[i];
        else if (cxp_sites_are_two_runs(last, &all[i]))
            last->caveat = "it runs more than once at this one instruction, which is one hit";
    }
    g_array_set_size(sites, kept);
}

bool cxp_verdict(CxpFindings *findings, const char *point, bool is_glob, GError **error)
{
    cxp_sort_array(findings->sites, compare_sites);
    g_array_sort(findings->misses, compare_misses);
    g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = findings->misses->len; i-- > 0;) {
        CxpMiss *miss = &g_array_index(findings->misses, CxpMiss, i);
        if (!miss->is_tolerable)
            g_hash_table_insert(left_out, (void *)subject_id(miss->instance, miss->marker), miss);
    }
    for (guint i = 0; i < findings->misses->len && !is_glob; i++)
        if (!g_array_index(findings->misses, CxpMiss, i).is_tolerable)
            return fail_with(&g_array_index(findings->misses, CxpMiss, i), error);

    keep_sites(findings->sites, left_out);
    if (findings->sites->len == 0 && findings->misses->len)
        return fail_with(&g_array_index(findings->misses, CxpMiss, 0), error);
    if (findings->sites->len == 0)
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "Probe point '%s' not found: the function never returns.", point);
    size_t limit = findings->options->max_sites;
    if (limit && findings->sites->len > limit)
        return cxp_fail(
            error, CXXPROBE_ERROR_LIMIT,
            "'%s' has %u sites, and --max-probes allows %zu. Raise it, narrow the name, or add --no-inlines.", point,
            findings->sites->len, limit);
    note_misses(findings, left_out);
    note_sites(findings);
    return true;
}
