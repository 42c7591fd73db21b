#include "live/words.h"
#include "base/error.h"
#include "base/note.h"

/* One word, at the sites of one answer. */
typedef struct Lookup {
    const CxpAnswer *answer;
    const char *word;
    GPtrArray *values; /* as cxp_values_resolve() gives them; or NULL, and @cause says why */
    GError *cause;
} Lookup;

struct CxpWords {
    GArray *lookups;
    GHashTable *found; /* the words that some probe has */
    const CxpAnswer *answer;
    const CxpProbe *probe;
};

static void lookup_clear(void *data)
{
    Lookup *self = data;
    g_clear_pointer(&self->values, g_ptr_array_unref);
    g_clear_error(&self->cause);
}

CxpWords *cxp_words_new(void)
{
    CxpWords *self = g_new(CxpWords, 1);
    *self = (CxpWords){g_array_new(false, false, sizeof(Lookup)), .found = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_clear_func(self->lookups, lookup_clear);
    return self;
}

void cxp_words_free(CxpWords *self)
{
    if (!self)
        return;
    g_array_unref(self->lookups);
    g_hash_table_unref(self->found);
    g_free(self);
}

/* A class gives a value for each member. */
static void refuse_groups(Lookup *lookup)
{
    for (guint i = 0; lookup->values && i < lookup->values->len; i++)
        if (((const GPtrArray *)lookup->values->pdata[i])->len > 1) {
            g_clear_pointer(&lookup->values, g_ptr_array_unref);
            cxp_error_set(&lookup->cause, CXXPROBE_ERROR_INVALID, "It is several values: name one of its members.");
        }
}

static const Lookup *look_up(CxpWords *self, const char *word)
{
    const CxpAnswer *answer = self->answer;
    for (guint i = self->lookups->len; i-- > 0 && g_array_index(self->lookups, Lookup, i).answer == answer;)
        if (g_str_equal(g_array_index(self->lookups, Lookup, i).word, word))
            return &g_array_index(self->lookups, Lookup, i);
    CxpSpec spec = *answer->spec;
    spec.arguments = (char *[]){(char *)word, NULL};
    spec.argument_count = 1;
    Lookup lookup = {.answer = answer, .word = word};
    lookup.values = cxp_values_resolve(answer->program, &spec, answer->sites, CXP_VALUES_FOR_TRACE, &lookup.cause);
    refuse_groups(&lookup);
    g_array_append_val(self->lookups, lookup);
    return &g_array_index(self->lookups, Lookup, self->lookups->len - 1);
}

static const CxpValue *find_named(const GPtrArray *values, const char *word)
{
    for (guint i = 0; i < values->len; i++) {
        const CxpValue *value = values->pdata[i];
        if (g_str_equal(value->name, word) || (!value->is_cast && g_str_equal(value->expression, word)))
            return value;
    }
    return NULL;
}

static const CxpValue *find_unrecorded(CxpWords *self, const char *word)
{
    const GPtrArray *by_site = look_up(self, word)->values;
    const GPtrArray *values =
        by_site ? by_site->pdata[self->probe->site - (const CxpSite *)self->answer->sites->sites->data] : NULL;
    return values && values->len == 1 ? values->pdata[0] : NULL;
}

static const CxpValue *find(void *data, const char *word)
{
    CxpWords *self = data;
    const CxpValue *value = find_named(self->probe->values, word);
    if (!value)
        value = find_unrecorded(self, word);
    if (value)
        g_hash_table_add(self->found, (void *)word);
    return value;
}

CxpValueFinder cxp_words_finder(CxpWords *self, const CxpAnswer *answer, const CxpProbe *probe)
{
    self->answer = answer;
    self->probe = probe;
    return (CxpValueFinder){find, self};
}

bool cxp_words_check(const CxpWords *self, const CxxprobeListener *listener, GError **error)
{
    for (guint i = 0; i < self->lookups->len; i++) {
        const Lookup *lookup = &g_array_index(self->lookups, Lookup, i);
        if (!lookup->cause)
            continue;
        if (!g_hash_table_contains(self->found, lookup->word))
            return cxp_fail(error, lookup->cause->code, "The condition cannot use '%s'. %s", lookup->word,
                            lookup->cause->message);
        cxp_note(listener, CXXPROBE_NOTE_WARNING, "'%s' has no value '%s', so hits that hang on it are left out.",
                 lookup->answer->spec->point, lookup->word);
    }
    return true;
}
