#include "probe/resolve.h"
#include "base/error.h"

void cxp_resolve_prepare(const CxpQuestion *questions, size_t count)
{
    g_autoptr(GHashTable) patterns_of = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    for (const CxpQuestion *question = questions; question < questions + count; question++) {
        for (size_t i = 0; i < question->program_count && question->spec->function; i++) {
            GPtrArray *patterns = g_hash_table_lookup(patterns_of, question->programs[i]);
            if (!patterns) {
                patterns = g_ptr_array_new();
                g_hash_table_insert(patterns_of, question->programs[i], patterns);
                g_ptr_array_add(programs, question->programs[i]);
            }
            g_ptr_array_add(patterns, question->spec->function);
        }
    }
    for (guint i = 0; i < programs->len; i++) {
        const GPtrArray *patterns = g_hash_table_lookup(patterns_of, programs->pdata[i]);
        if (patterns->len > 1)
            cxp_find_prepare(programs->pdata[i], (const CxpPattern *const *)patterns->pdata, patterns->len, NULL);
    }
}

static void subject_free(gpointer data)
{
    CxpSubject *self = data;
    g_array_unref(self->probes);
    g_free(self);
}

static void answer_free(gpointer data)
{
    CxpAnswer *self = data;
    g_ptr_array_unref(self->subjects);
    g_ptr_array_unref(self->values);
    cxp_sites_free(self->sites);
    g_free(self);
}

static char *subject_key(const CxpSite *site)
{
    if (site->marker)
        return g_strconcat(site->provider, ":", site->marker, NULL);
    return g_strdup(site->instance ? site->instance->function->source_id : "");
}

static CxpSubject *subject_of(const CxpSite *site, GHashTable *by_key, GPtrArray *subjects)
{
    g_autofree char *key = subject_key(site);
    CxpSubject *subject = g_hash_table_lookup(by_key, key);
    if (!subject) {
        subject = g_new(CxpSubject, 1);
        subject->function = site->instance ? site->instance->function : NULL;
        subject->probes = g_array_new(false, false, sizeof(CxpProbe));
        g_hash_table_insert(by_key, g_steal_pointer(&key), subject);
        g_ptr_array_add(subjects, subject);
    }
    return subject;
}

static GPtrArray *group_by_subject(const CxpSites *sites, const GPtrArray *values)
{
    GPtrArray *subjects = g_ptr_array_new_with_free_func(subject_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL); /* spares most sites their long key */
    for (guint i = 0; i < sites->sites->len; i++) {
        CxpProbe probe = {&g_array_index(sites->sites, CxpSite, i), values->pdata[i]};
        const CxpInstance *instance = probe.site->marker ? NULL : probe.site->instance;
        CxpSubject *subject = instance ? g_hash_table_lookup(by_function, instance->function) : NULL;
        if (!subject) {
            subject = subject_of(probe.site, by_key, subjects);
            if (instance)
                g_hash_table_insert(by_function, (gpointer)instance->function, subject);
        }
        g_array_append_val(subject->probes, probe);
    }
    return subjects;
}

static bool add_answer(GPtrArray *answers, CxpProgram *program, const CxpSpec *spec, CxpSites *sites, CxpValueMode mode,
                       GError **error)
{
    GPtrArray *values = cxp_values_resolve(program, spec, sites, mode, error);
    if (!values) {
        cxp_sites_free(sites);
        return false;
    }
    CxpAnswer *answer = g_new(CxpAnswer, 1);
    *answer = (CxpAnswer){program, spec, group_by_subject(sites, values), sites, values};
    g_ptr_array_add(answers, answer);
    return true;
}

/* Only the first program is asked for a reason, and only once it is clear that no other has the point. */
static void explain_absence(const CxpQuestion *question, const CxpResolveOptions *options, GError **error)
{
    g_autoptr(GError) reason = NULL;
    cxp_sites_free(cxp_sites_find(question->programs[0], question->spec, &options->sites, &reason));
    cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "%s\nNone of the other %zu files has it either.",
                  reason ? reason->message : "Not found.", question->program_count - 1);
}

GPtrArray *cxp_resolve(const CxpQuestion *question, const CxpResolveOptions *options, GError **error)
{
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(answer_free);
    CxpSiteOptions site_options = options->sites;
    site_options.is_terse = question->program_count > 1;
    for (size_t i = 0; i < question->program_count; i++) {
        CxpProgram *program = question->programs[i];
        g_autoptr(GError) failure = NULL;
        CxpSites *sites = cxp_sites_find(program, question->spec, &site_options, &failure);
        if (sites && !add_answer(answers, program, question->spec, sites, options->values, error))
            return NULL;
        if (!sites && (failure->code != CXXPROBE_ERROR_ABSENT || question->program_count == 1)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    if (answers->len || !question->program_count)
        return g_steal_pointer(&answers);
    explain_absence(question, options, error);
    return NULL;
}
