#include "api/error.h"
#include "api/options.h"
#include "program/census.h"
#include "program/find.h"

typedef struct List {
    CxxprobeFunctionList head;
    CxpListing *listing;
    GArray *functions;
} List;

static GArray *distinct_names(const CxpListing *listing)
{
    GArray *functions = g_array_new(false, false, sizeof(CxxprobeFunction));
    const CxpListed *all = (const CxpListed *)listing->functions->data;
    for (guint i = 0; i < listing->functions->len; i++) {
        CxxprobeFunction function = {.name = all[i].name};
        if (i == 0 || strcmp(all[i - 1].name, all[i].name) != 0)
            g_array_append_val(functions, function);
    }
    return functions;
}

static bool fill(List *self, CxpProgram *program, const CxxprobeFunctionOptions *options, GError **error)
{
    g_autoptr(CxpFilter) filter = options->filter ? cxp_filter_new(options->filter, error) : NULL;
    CxpDwarf *dwarf = NULL;
    if ((options->filter && !filter) || !cxp_program_dwarf(program, &dwarf, error) ||
        !(self->listing = cxp_listing_new(program, filter, options->no_demangle, error)))
        return false;
    if (!dwarf)
        cxp_warn_of_symbols_only(program);
    self->functions = options->details ? cxp_census_take(program, self->listing, error) : distinct_names(self->listing);
    if (self->functions)
        self->head = (CxxprobeFunctionList){(const CxxprobeFunction *)self->functions->data, self->functions->len};
    return self->functions;
}

CxxprobeFunctionList *cxxprobe_functions_list(CxxprobeProgram *program, const CxxprobeFunctionOptions *options,
                                              CxxprobeError **error)
{
    CxxprobeFunctionOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    List *self = g_new0(List, 1);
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
    g_clear_pointer(&self->functions, g_array_unref);
    g_free(self);
}
