#include "program/function_names.h"

#include "base/workers.h"

typedef struct Sieve {
    const CxpSelection *selection;
    GPtrArray *names;
} Sieve;

static bool list_names(CxpFunctionNames *self, CxpProgram *program, const CxpSelection *selection, GError **error)
{
    self->listing = cxp_listing_new(program, selection, error);
    if (!self->listing)
        return false;
    const CxpListed *all = (const CxpListed *)self->listing->functions->data;
    for (guint i = 0; i < self->listing->functions->len; i++)
        if (i == 0 || strcmp(all[i - 1].name, all[i].name) != 0)
            g_ptr_array_add(self->names, (gpointer)all[i].name);
    return true;
}

/* A memo is the names one after another, each with its NUL. */
static void remember(const CxpCache *cache, const char *topic, const GPtrArray *names)
{
    g_autoptr(GString) memo = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_len(memo, names->pdata[i], (gssize)strlen(names->pdata[i]) + 1);
    cxp_cache_remember(cache, topic, (CxpBytes){(const uint8_t *)memo->str, memo->len});
}

static void read_memo(CxpFunctionNames *self)
{
    size_t size = 0;
    const char *at = g_bytes_get_data(self->memo, &size);
    for (const char *nul; size && (nul = memchr(at, '\0', size)); at = nul + 1) {
        g_ptr_array_add(self->names, (gpointer)at);
        size -= (size_t)(nul + 1 - at);
    }
}

static bool sift_name(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Sieve *self = data;
    if (!cxp_selection_has(self->selection, self->names->pdata[index]))
        self->names->pdata[index] = NULL;
    return true;
}

static void sift(GPtrArray *names, const CxpSelection *selection)
{
    cxp_workers_run_batched(names->len, sift_name, &(Sieve){selection, names});
    guint kept = 0;
    for (guint i = 0; i < names->len; i++)
        if (names->pdata[i])
            names->pdata[kept++] = names->pdata[i];
    g_ptr_array_set_size(names, (int)kept);
}

static bool recall_all_names(CxpFunctionNames *self, CxpProgram *program, bool no_demangle, GError **error)
{
    const CxpCache *cache = cxp_program_cache(program);
    const char *topic = no_demangle ? "symbols" : "functions";
    self->memo = cxp_cache_recall(cache, topic);
    if (self->memo) {
        read_memo(self);
        return true;
    }
    if (!list_names(self, program, &(CxpSelection){.no_demangle = no_demangle}, error))
        return false;
    /* A list with a gap comes with a warning, each time. */
    if (!cxp_catalog_missing_units(program))
        remember(cache, topic, self->names);
    return true;
}

CxpFunctionNames *cxp_function_names_new(CxpProgram *program, const CxpSelection *selection, GError **error)
{
    g_autoptr(CxpFunctionNames) self = g_new0(CxpFunctionNames, 1);
    self->names = g_ptr_array_new();
    CxpDwarf *dwarf = NULL;
    if (!selection->only_symbols && !cxp_program_dwarf(program, &dwarf, error))
        return NULL;
    if (dwarf)
        cxp_cache_use(cxp_program_cache(program));
    if (!dwarf || !cxp_cache_is_warm(cxp_program_cache(program)))
        return list_names(self, program, selection, error) ? g_steal_pointer(&self) : NULL;
    if (!recall_all_names(self, program, selection->no_demangle, error))
        return NULL;
    sift(self->names, selection);
    return g_steal_pointer(&self);
}

void cxp_function_names_free(CxpFunctionNames *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->names);
    cxp_listing_free(self->listing);
    g_bytes_unref(self->memo);
    g_free(self);
}
