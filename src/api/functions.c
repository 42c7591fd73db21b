#include "api/error.h"
#include "api/options.h"
#include "base/note.h"
#include "name/slice.h"
#include "program/census.h"
#include "program/find.h"
#include "program/function_names.h"

typedef struct List {
    CxxprobeFunctionList head;
    GArray *functions;
    /* One of these holds the names. */
    CxpListing *listing;
    CxpFunctionNames *names;
} List;

static GArray *list_names(List *self, CxpProgram *program, const CxpSelection *selection, GError **error)
{
    self->names = cxp_function_names_new(program, selection, error);
    if (!self->names)
        return NULL;
    const GPtrArray *names = self->names->names;
    GArray *functions = g_array_set_size(g_array_new(false, true, sizeof(CxxprobeFunction)), names->len);
    for (guint i = 0; i < names->len; i++)
        g_array_index(functions, CxxprobeFunction, i).name = names->pdata[i];
    return functions;
}

static GArray *list_details(List *self, CxpProgram *program, const CxpSelection *selection, GError **error)
{
    self->listing = cxp_listing_new(program, selection, error);
    return self->listing ? cxp_census_take(program, self->listing, error) : NULL;
}

static bool fill(List *self, CxpProgram *program, const CxxprobeFunctionOptions *options, GError **error)
{
    g_autoptr(CxpFilter) filter = options->filter ? cxp_filter_new(options->filter, error) : NULL;
    CxpDwarf *dwarf = NULL;
    if ((options->filter && !filter) || (!options->no_inlines && !cxp_program_dwarf(program, &dwarf, error)))
        return false;
    CxpSelection selection = {.filter = filter,
                              .no_reserved = !filter,
                              .no_demangle = options->no_demangle,
                              .only_symbols = options->no_inlines};
    self->functions = (options->details ? list_details : list_names)(self, program, &selection, error);
    if (!self->functions)
        return false;
    if (!dwarf && !options->no_inlines)
        cxp_warn_of_symbols_only(program);
    if (filter && !self->functions->len && !*cxp_slice_word(cxp_slice(options->filter)).end)
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_INFO,
                 "No function is called %s. '*%s*' matches a part of a name.", options->filter, options->filter);
    self->head = (CxxprobeFunctionList){(const CxxprobeFunction *)self->functions->data, self->functions->len};
    return true;
}

CxxprobeFunctionList *cxxprobe_functions_list(CxxprobeProgram *program, const CxxprobeFunctionOptions *options,
                                              CxxprobeError **error)
{
    CxxprobeFunctionOptions known = {0};
    cxp_options_import(&known, sizeof known, options);
    List *self = g_new0(List, 1);
    GError *cause = NULL;
    fill(self, program, &known, &cause);
    if (cxp_error_conclude(program, cause, error))
        return &self->head;
    cxxprobe_function_list_free(&self->head);
    return NULL;
}

void cxxprobe_function_list_free(CxxprobeFunctionList *list)
{
    List *self = (List *)list;
    if (!self)
        return;
    cxp_listing_free(self->listing);
    cxp_function_names_free(self->names);
    g_clear_pointer(&self->functions, g_array_unref);
    g_free(self);
}
