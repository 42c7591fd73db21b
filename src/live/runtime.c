#include "live/runtime.h"
#include "elf/symbol_table.h"
#include "name/glob.h"

bool cxp_is_runtime(const CxpProgram *program)
{
    static const char *const globs[] = {"ld-linux*.so*", "libc.so*",   "libm.so*",     "libgcc_s.so*",
                                        "libstdc++.so*", "libc++.so*", "libc++abi.so*"};
    g_autofree char *name = g_path_get_basename(cxp_binary_own_path(cxp_program_binary(program)));
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (cxp_glob_matches(globs[i], name))
            return true;
    return false;
}

/* Old versions do not count: libc keeps some, such as step() and advance(), that no program links to any more. */
static bool exports(const CxpBinary *binary, const CxpPattern *pattern)
{
    g_autoptr(CxpSymbolTable) table = cxp_symbol_table_new_dynamic(cxp_binary_file(binary), cxp_binary_layout(binary));
    const char *text = cxp_pattern_symbol_text(pattern);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    cxp_symbol_table_search(table, text ? text : "", found);
    for (guint i = 0; i < found->len; i++) {
        const CxpSymbol *symbol = found->pdata[i];
        if ((symbol->kind == CXP_SYMBOL_FUNCTION || symbol->kind == CXP_SYMBOL_IFUNC) && !symbol->is_old_version &&
            cxp_pattern_matches_symbol(pattern, symbol->name))
            return true;
    }
    return false;
}

bool cxp_runtime_can_be_passed_over(const CxpProgram *program, const CxpSpec *spec)
{
    const CxpBinary *binary = cxp_program_binary(program);
    return spec->kind != CXP_POINT_MARKER && cxp_is_runtime(program) &&
           !(spec->function && exports(binary, spec->function));
}
