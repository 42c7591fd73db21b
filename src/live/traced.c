#include "live/traced.h"
#include "name/qualified.h"
#include <inttypes.h>

struct CxpTally {
    GPtrArray *all;
    GHashTable *by_key;
    GStringChunk *texts;
};

typedef enum Detail {
    WITH_PARAMETERS,
    WITH_SOURCE,
    WITH_PROGRAM,
} Detail;

static void traced_free(void *data)
{
    CxpTraced *self = data;
    cxp_durations_free(self->durations);
    g_free(self);
}

CxpTally *cxp_tally_new(void)
{
    CxpTally *self = g_new(CxpTally, 1);
    *self = (CxpTally){g_ptr_array_new_with_free_func(traced_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), g_string_chunk_new(4096)};
    return self;
}

void cxp_tally_free(CxpTally *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->by_key);
    g_ptr_array_unref(self->all);
    g_string_chunk_free(self->texts);
    g_free(self);
}

/* Takes @text over. Equal texts are one pointer. */
static const char *keep(CxpTally *self, char *text)
{
    const char *kept = g_string_chunk_insert_const(self->texts, text);
    g_free(text);
    return kept;
}

static char *position_text(CxpPosition position)
{
    g_autofree char *file = position.file ? g_path_get_basename(position.file) : NULL;
    return file ? g_strdup_printf("@%s:%" PRIu32, file, position.line) : g_strdup("");
}

static char *suffix_of(const CxpSpec *spec, const CxpSite *site)
{
    if (spec->kind == CXP_POINT_RETURN)
        return g_strdup("%return");
    if (site->kind == CXP_SITE_LINE)
        return position_text(site->position);
    if (spec->kind == CXP_POINT_OFFSET)
        return g_strdup_printf("+%" PRIu64, spec->offset);
    return spec->kind == CXP_POINT_FILE_OFFSET && site->instance ? g_strdup_printf("@0x%" PRIx64, spec->offset)
                                                                 : g_strdup("");
}

static char *name_of(const CxpSpec *spec, const CxpSite *site)
{
    if (site->marker)
        return g_strconcat(site->provider, ":", site->marker, NULL);
    return site->instance ? cxp_name_without_templates(site->instance->function->signature) : g_strdup(spec->point);
}

static const char *path_of(const CxpProgram *program)
{
    return cxp_binary_own_path(cxp_program_binary(program));
}

/* A function from a header is the same in a program and in its libraries. One that is only a symbol need not be. */
static char *key_of(const CxpAnswer *answer, const CxpSite *site, const char *suffix, bool by_values)
{
    const CxpFunction *function = site->instance ? site->instance->function : NULL;
    g_autofree char *name = site->instance ? g_strdup(function->source_id) : name_of(answer->spec, site);
    g_autofree char *values = by_values ? g_strjoinv(" ", answer->spec->arguments) : g_strdup("");
    return g_strjoin("\n", name, suffix, site->instance && function->declared.file ? "" : path_of(answer->program),
                     answer->spec->event ? answer->spec->event : "", values, NULL);
}

CxpTraced *cxp_tally_enter(CxpTally *self, const CxpAnswer *answer, const CxpSite *site, bool by_values)
{
    const char *suffix = keep(self, suffix_of(answer->spec, site));
    g_autofree char *key = key_of(answer, site, suffix, by_values);
    CxpTraced *traced = g_hash_table_lookup(self->by_key, key);
    if (traced)
        return traced;
    traced = g_new(CxpTraced, 1);
    *traced = (CxpTraced){.shown.function = keep(self, name_of(answer->spec, site)),
                          .function = site->instance && !answer->spec->event ? site->instance->function : NULL,
                          .program = answer->program,
                          .suffix = suffix};
    traced->shown.label = keep(self, answer->spec->event ? g_strdup(answer->spec->event)
                                                         : g_strconcat(traced->shown.function, suffix, NULL));
    g_hash_table_insert(self->by_key, g_steal_pointer(&key), traced);
    g_ptr_array_add(self->all, traced);
    return traced;
}

/* One instantiation's signature would misname all the others. */
static char *label_with(const CxpTraced *traced, Detail detail)
{
    const CxpFunction *function = traced->function;
    g_autofree char *source = position_text(function->declared);
    g_autofree char *program = g_path_get_basename(path_of(traced->program));
    const char *name = cxp_name_is_templated(function->signature) ? traced->shown.function : function->signature;
    return g_strconcat(name, detail == WITH_SOURCE ? source : "", traced->suffix, detail == WITH_PROGRAM ? " in " : "",
                       detail == WITH_PROGRAM ? program : "", NULL);
}

/* Lengthens the labels that @detail would tell apart. */
static void add_detail(CxpTally *self, Detail detail)
{
    g_autoptr(GHashTable) first_longer = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    g_autofree const char **longer = g_new0(const char *, self->all->len);
    for (guint i = 0; i < self->all->len; i++) {
        const CxpTraced *traced = self->all->pdata[i];
        if (!traced->function)
            continue;
        longer[i] = keep(self, label_with(traced, detail));
        const char *first = g_hash_table_lookup(first_longer, traced->shown.label);
        if (!first)
            g_hash_table_insert(first_longer, (void *)traced->shown.label, (void *)longer[i]);
        else if (first != longer[i])
            g_hash_table_add(shared, (void *)traced->shown.label);
    }
    for (guint i = 0; i < self->all->len; i++) {
        CxpTraced *traced = self->all->pdata[i];
        if (longer[i] && g_hash_table_contains(shared, traced->shown.label))
            traced->shown.label = longer[i];
    }
}

void cxp_tally_label(CxpTally *self)
{
    for (Detail detail = WITH_PARAMETERS; detail <= WITH_PROGRAM; detail++)
        add_detail(self, detail);
}

const GPtrArray *cxp_tally_all(const CxpTally *self)
{
    return self->all;
}
