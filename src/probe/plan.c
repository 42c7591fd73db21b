#include "probe/plan.h"
#include "base/error.h"
#include "base/kernel.h"
#include "base/note.h"
#include "probe/definition.h"
#include "probe/draft.h"
#include "probe/event_name.h"
#include <inttypes.h>

/* From this many events on, perf needs more than ten seconds to stop. */
#define COSTLY_EVENTS 200
#define TEARDOWN_MILLISECONDS 70

typedef struct Plan {
    const CxxprobeResolveOptions *options;
    bool split_sites;
    CxpEvents *events;
    GHashTable *files;          /* CxpProgram -> CxpEventFile */
    GHashTable *claims;         /* see claim_of() -> the CxpSpec that made it */
    GHashTable *kept;           /* for a string that a program owns, the events' copy */
    GPtrArray *plain_arguments; /* see keep_arguments() */
} Plan;

static const CxxprobeFile *file_of(Plan *self, CxpProgram *program)
{
    CxpEventFile *file = g_hash_table_lookup(self->files, program);
    if (!file) {
        file = cxp_events_add_file(self->events);
        cxp_event_file_set(file, self->events, program);
        g_hash_table_insert(self->files, program, file);
    }
    return &file->shown;
}

/* Sites share their long names, and hashing each one again would be a tenth of a large glob's time. */
static const char *keep_name(Plan *self, const char *text)
{
    const char *kept = g_hash_table_lookup(self->kept, text);
    if (!kept && text) {
        kept = g_string_chunk_insert(self->events->strings, text);
        g_hash_table_insert(self->kept, (gpointer)text, (gpointer)kept);
    }
    return kept;
}

/* NULL for an entry. */
static char *place_of(const CxpSite *site)
{
    if (site->marker)
        return g_strdup_printf("%%sdt_%s:%s", site->provider, site->marker);
    if (site->kind == CXP_SITE_RETURN || site->kind == CXP_SITE_TAIL_CALL || site->kind == CXP_SITE_URETPROBE)
        return g_strdup("%return");
    if (site->kind == CXP_SITE_OFFSET && site->instance && site->addr != site->instance->entry)
        return g_strdup_printf("%+" PRId64, (int64_t)(site->addr - site->instance->entry));
    if (site->kind == CXP_SITE_LINE && site->instance) {
        CxpPosition declared = site->instance->function->declared;
        if (declared.line && declared.line < site->position.line && !g_strcmp0(declared.file, site->position.file))
            return g_strdup_printf(":%" PRIu32, site->position.line - declared.line);
    }
    return NULL;
}

static const char *keep_arguments(Plan *self, const CxpDraft *draft, const CxpDraftSite *site)
{
    /* Without fields of its own, a site has one of a few texts. */
    GPtrArray *plain = self->plain_arguments;
    guint number = draft->numbers_copies ? site->copy + 1 : 0;
    if (!site->fields->len && number < plain->len && plain->pdata[number])
        return plain->pdata[number];
    g_autoptr(GString) arguments = g_string_new(NULL);
    cxp_draft_append_fields(draft, site, arguments);
    const char *kept = cxp_events_keep(self->events, g_strchug(arguments->str));
    if (!site->fields->len) {
        g_ptr_array_set_size(plain, (gint)MAX(plain->len, number + 1));
        plain->pdata[number] = (gpointer)kept;
    }
    return kept;
}

static CxxprobeSite describe(Plan *self, const CxpDraft *owner, const CxpDraftSite *draft)
{
    const CxpSite *site = draft->site;
    g_autofree char *place = place_of(site);
    CxxprobeSite shown = {
        .file = file_of(self, draft->program),
        .file_offset = site->file_offset,
        .semaphore_offset = site->semaphore_offset,
        .arguments = keep_arguments(self, owner, draft),
        .address = site->addr,
        .place = place ? cxp_events_keep(self->events, place) : "",
        .source = keep_name(self, site->position.file),
        .line = site->position.line,
    };
    const CxpInstance *instance = site->instance;
    if (instance) {
        shown.function = keep_name(self, instance->function->name);
        shown.signature = keep_name(self, instance->function->signature);
    }
    if (instance && instance->kind == CXP_INSTANCE_INLINED && instance->host) {
        shown.host = keep_name(self, instance->host->signature);
        shown.call_source = keep_name(self, instance->called_at.file);
        shown.call_line = instance->called_at.line;
    }
    return shown;
}

/* A draft's sites are by function, and so lie all over memory, as their instances do. */
static void fetch_ahead(const CxpDraft *draft, guint index)
{
    const guint step = 6;
    if (index + 2 * step >= draft->sites->len)
        return;
    const CxpDraftSite *sites = &g_array_index(draft->sites, CxpDraftSite, index);
    cxp_prefetch(sites[2 * step].site, sizeof(CxpSite));
    cxp_prefetch(sites[step].site->instance, sizeof(CxpInstance));
}

static CxpNaming naming_of(const CxpSpec *spec)
{
    if (spec->event)
        return CXP_NAMED_OUTRIGHT;
    bool is_glob = spec->function ? cxp_pattern_is_glob(spec->function) : spec->marker && strpbrk(spec->marker, "*?[");
    return is_glob ? CXP_NAMED_BY_GLOB : CXP_NAMED_BY_POINT;
}

static CxpEvent *add_event(Plan *self, const CxxprobeRequest *request, const CxpSpec *spec, const CxpDraft *draft)
{
    g_autofree char *name = cxp_event_name(draft->stem, 0, spec->kind == CXP_POINT_RETURN);
    g_autofree char *arguments = spec->argument_count ? g_strjoinv(" ", spec->arguments) : NULL;
    CxpEvent *event = cxp_events_add(self->events);
    event->shown = (CxxprobeEvent){
        .group = cxp_events_keep(self->events, draft->group),
        .name = cxp_events_keep(self->events, name),
        .spec = cxp_events_keep(self->events, spec->text),
        .target =
            cxp_events_keep(self->events, request->target ? request->target
                                                          : cxp_binary_path(cxp_program_binary(request->programs[0]))),
        .arguments = cxp_events_keep(self->events, arguments),
        .is_uretprobe = draft->is_uretprobe,
    };
    event->stem = cxp_events_keep(self->events, draft->stem);
    event->naming = naming_of(spec);
    for (guint i = 0; i < draft->sites->len; i++) {
        fetch_ahead(draft, i);
        CxxprobeSite site = describe(self, draft, &g_array_index(draft->sites, CxpDraftSite, i));
        cxp_event_add_site(event, &site);
    }
    return event;
}

/* What two specs must not both ask for: a name that was typed, or the default name of one function. Different
 * functions that happen to share a name are just numbered. */
static char *claim_of(const CxpSpec *spec, const CxpDraft *draft, const char *name)
{
    const CxpInstance *instance = g_array_index(draft->sites, CxpDraftSite, 0).site->instance;
    if (spec->event)
        return g_strjoin(" ", draft->group, name, NULL);
    if (!spec->function || !instance)
        return g_strjoin(" ", draft->group, name, spec->point, NULL);
    return g_strjoin(" ", draft->group, name, instance->function->signature, instance->function->source_id, NULL);
}

static bool check_claims(Plan *self, const CxpSpec *spec, const GPtrArray *drafts, GError **error)
{
    if (self->options->force || naming_of(spec) == CXP_NAMED_BY_GLOB)
        return true;
    for (guint i = 0; i < drafts->len; i++) {
        const CxpDraft *draft = drafts->pdata[i];
        g_autofree char *name = cxp_event_name(draft->stem, 0, spec->kind == CXP_POINT_RETURN);
        g_autofree char *claim = claim_of(spec, draft, name);
        const CxpSpec *earlier = g_hash_table_lookup(self->claims, claim);
        if (earlier && earlier != spec)
            return cxp_fail(error, CXXPROBE_ERROR_EXISTS,
                            "Error: event \"%s\" already exists: '%s' makes it too.\n"
                            " Hint: Name one of them (EVENT=SPEC), or number them with -f.",
                            name, earlier->text);
        g_hash_table_replace(self->claims, g_steal_pointer(&claim), (gpointer)spec);
    }
    return true;
}

static void tell_cost(const Plan *self, const CxpSpec *spec, guint count)
{
    if (count < COSTLY_EVENTS)
        return;
    cxp_note(&self->options->listener, CXXPROBE_NOTE_WARNING,
             "'%s' makes %u events. The kernel takes about %d ms to release each one that was recorded, so perf will "
             "need about %u seconds to stop. Sites cost next to nothing: %sEVENT=%s puts them all under one event.",
             spec->text, count, TEARDOWN_MILLISECONDS, count * TEARDOWN_MILLISECONDS / 1000,
             self->split_sites ? "without --split-sites, " : "", spec->point);
}

/* Programs are mapped, so what was read from one that is being written is a mixture. */
static bool check_unchanged(Plan *self, const GPtrArray *answers, GError **error)
{
    for (guint i = 0; i < answers->len; i++) {
        const CxpEventFile *file = (const CxpEventFile *)file_of(self, ((const CxpAnswer *)answers->pdata[i])->program);
        if (!cxp_file_check_unchanged(file->shown.path, file->identity, error))
            return false;
    }
    return true;
}

static bool add_question(Plan *self, const CxxprobeRequest *request, const CxpQuestion *question, GError **error)
{
    const CxxprobeResolveOptions *given = self->options;
    CxpResolveOptions options = {
        .sites = {.no_inlines = given->no_inlines,
                  .source_dir = given->source_dir,
                  .uretprobe = given->uretprobe,
                  .max_sites = given->max_sites},
        .values = CXP_VALUES_FOR_TRACEFS,
    };
    g_autoptr(GPtrArray) answers = cxp_resolve(question, &options, error);
    g_autoptr(GPtrArray) drafts = answers ? cxp_drafts_new(answers, self->split_sites, error) : NULL;
    if (!drafts || !check_unchanged(self, answers, error) || !check_claims(self, question->spec, drafts, error))
        return false;
    guint first = self->events->events->len;
    for (guint i = 0; i < drafts->len; i++) {
        if (!cxp_definition_check_length(&add_event(self, request, question->spec, drafts->pdata[i])->shown, error)) {
            g_ptr_array_set_size(self->events->events, (gint)first);
            return false;
        }
    }
    tell_cost(self, question->spec, drafts->len);
    return true;
}

/* Plain names are handed out first, typed ones before a glob's: the number that sets is_open_1 apart from is_open
 * must not take the name of a function that is called so. */
static void name_events(CxpEvents *events)
{
    g_auto(CxpNamer) namer;
    cxp_namer_init(&namer, NULL);
    g_autoptr(GPtrArray) losers = g_ptr_array_new();
    for (CxpNaming naming = CXP_NAMED_OUTRIGHT; naming <= CXP_NAMED_BY_GLOB; naming++) {
        for (guint i = 0; i < events->events->len; i++) {
            CxpEvent *event = events->events->pdata[i];
            if (event->naming == naming && cxp_namer_claim(&namer, event))
                g_ptr_array_add(losers, event);
        }
    }
    for (guint i = 0; i < losers->len; i++)
        cxp_namer_number(&namer, events, losers->pdata[i]);
}

CxpEvents *cxp_plan(const CxxprobeRequest *requests, size_t count, const CxxprobeResolveOptions *options,
                    GError **failures)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_spec_free);
    g_autofree CxpQuestion *questions = g_new0(CxpQuestion, count);
    for (size_t i = 0; i < count; i++) {
        CxpSpec *spec = cxp_spec_parse(requests[i].spec, &failures[i]);
        if (spec) {
            g_ptr_array_add(specs, spec);
            questions[i] = (CxpQuestion){spec, requests[i].programs, requests[i].program_count};
        }
    }
    cxp_resolve_prepare(questions, count);

    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) plain_arguments = g_ptr_array_new();
    bool must_split = !options->portable && !cxp_kernel_running().has_multi_site_events;
    Plan plan = {options, options->split_sites || must_split, cxp_events_new(), files, claims, kept, plain_arguments};
    for (size_t i = 0; i < count; i++)
        if (questions[i].program_count)
            add_question(&plan, &requests[i], &questions[i], &failures[i]);
    name_events(plan.events);
    return plan.events;
}
