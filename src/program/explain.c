#include "program/explain.h"

#include "base/error.h"
#include "elf/libraries.h"

static char *why_left_out(const CxpQuery *query, const CxpMatches *matches)
{
    if (matches->only_inlined)
        return g_strdup("It exists only inlined: leave out --no-inlines.");
    if (matches->other_source)
        return g_strdup_printf("No function of that name is known to come from %s.", query->source);
    return NULL;
}

static char *why_imported(CxpBinary *binary, const CxpPattern *pattern)
{
    g_autoptr(GPtrArray) symbols =
        cxp_symbols_containing(cxp_binary_symbols(binary, NULL), cxp_pattern_symbol_text(pattern));
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if (symbol->kind != CXP_SYMBOL_IMPORT || !cxp_pattern_matches_symbol(pattern, symbol->name))
            continue;
        g_autofree char *library = cxp_libraries_find_definition(binary, symbol->name);
        return g_strdup_printf("It is imported: probe %s instead.", library ? library : "the library that defines it");
    }
    return NULL;
}

static char *why_unknown(CxpProgram *program, const CxpMatches *matches)
{
    if (matches->without_code)
        return g_strdup("It is declared, but has no code: it was optimised out, or the linker dropped it.");
    CxpDwarf *dwarf = NULL;
    if (cxp_program_dwarf(program, &dwarf, NULL) && dwarf)
        return g_strdup("-F lists the functions.");
    g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
    return g_strconcat("The program has no debug info. ", advice, NULL);
}

bool cxp_explain_no_match(CxpProgram *program, const CxpQuery *query, const CxpMatches *matches, GError **error)
{
    g_autofree char *why = why_left_out(query, matches);
    if (!why)
        why = why_imported(cxp_program_binary(program), query->pattern);
    if (!why)
        why = why_unknown(program, matches);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "Probe point '%.200s' not found. %s",
                    cxp_pattern_text(query->pattern), why);
}
