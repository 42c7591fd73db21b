#include "api/error.h"
#include "api/options.h"
#include "program/find.h"
#include "program/listing.h"

typedef struct List {
    CxxprobeFunctionList head;
    CxpListing *listing;
    GArray *functions;
} List;

static bool describe(CxpProgram *program, const CxpListed *listed, CxxprobeFunction *function, GError **error)
{
    g_autoptr(CxpPattern) pattern = cxp_pattern_new(listed->identity, error);
    g_autoptr(CxpMatches) matches = pattern ? cxp_find(program, &(CxpQuery){.pattern = pattern}, error) : NULL;
    if (!matches)
        return false;
    function->signature = listed->name;
    function->sites = matches->instances->len;
    for (guint i = 0; i < matches->instances->len; i++) {
        const CxpInstance *instance = matches->instances->pdata[i];
        function->signature = instance->function->signature;
        function->linkage = instance->function->linkage;
        function->file = instance->function->declared.file;
        function->line = instance->function->declared.line;
        function->inlined += instance->kind == CXP_INSTANCE_INLINED;
    }
    return true;
}

static bool fill(List *self, CxpProgram *program, const CxxprobeFunctionOptions *options, GError **error)
{
    g_autoptr(CxpFilter) filter = options->filter ? cxp_filter_new(options->filter, error) : NULL;
    if ((options->filter && !filter) ||
        !(self->listing = cxp_listing_new(program, filter, options->no_demangle, error)))
        return false;
    const CxpListed *all = (const CxpListed *)self->listing->functions->data;
    for (guint i = 0; i < self->listing->functions->len; i++) {
        CxxprobeFunction function = {.name = all[i].name};
        if (options->details && !describe(program, &all[i], &function, error))
            return false;
        if (options->details || i == 0 || strcmp(all[i - 1].name, all[i].name) != 0)
            g_array_append_val(self->functions, function);
    }
    self->head = (CxxprobeFunctionList){(const CxxprobeFunction *)self->functions->data, self->functions->len};
    return true;
}

CxxprobeFunctionList *cxxprobe_functions_list(CxxprobeProgram *program, const CxxprobeFunctionOptions *options,
                                              CxxprobeError **error)
{
    CxxprobeFunctionOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    List *self = g_new0(List, 1);
    self->functions = g_array_new(false, false, sizeof(CxxprobeFunction));
    GError *cause = NULL;
    if (fill(self, program, &known, &cause))
        return &self->head;
    cxxprobe_function_list_free(&self->head);
    cxp_error_export(cause, error);
    return NULL;
}

void cxxprobe_function_list_free(CxxprobeFunctionList *list)
{
    List *self = (List *)list;
    if (!self)
        return;
    cxp_listing_free(self->listing);
    g_array_unref(self->functions);
    g_free(self);
}
