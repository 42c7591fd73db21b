/* What files call their functions: symbols, mangled or not, and C++ names as compilers spell them. */
#include "name/demangle.h"
#include "name/pattern.h"
#include "name/qualified.h"
#include "name/symbol.h"
#include "support/support.h"

static void try_name(const char *name)
{
    g_free(cxp_name_without_templates(name));
    g_free(cxp_name_last_part(name));
    cxp_name_is_templated(name);
    cxp_name_key(name);
    g_autofree char *identifier = cxp_name_identifier(name);
    g_assert(strspn(identifier, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_") == strlen(identifier));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *symbol = g_strndup((const char *)data, size);
    cxp_symbol_role(symbol);
    g_assert(cxp_symbol_stem_length(symbol) <= size);
    g_free(cxp_symbol_thunk_target(symbol));
    g_free(cxp_symbol_base_name(symbol));
    g_free(cxp_demangle(symbol, CXP_NAME_SHORT));
    g_free(cxp_demangle(symbol, CXP_NAME_FULL));
    g_autofree char *signature = cxp_demangle_or_copy(symbol, CXP_NAME_SIGNATURE);
    try_name(signature);

    const char *const typed[] = {"vector<int>::push_back", "Cart::add(int) const", "*::op*", signature};
    for (size_t i = 0; i < G_N_ELEMENTS(typed); i++) {
        g_autoptr(CxpPattern) pattern = cxp_pattern_new(typed[i], NULL);
        if (pattern) {
            cxp_pattern_matches_symbol(pattern, symbol);
            cxp_pattern_matches_signature(pattern, signature);
        }
    }
    return 0;
}
