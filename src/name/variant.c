#include "name/variant.h"

#include "name/symbol.h"
#include <libiberty/demangle.h>
#include <string.h>

/* libiberty parses on the stack, at some 72 bytes for each of the name's. */
#define MAX_BYTES 8192

int cxp_symbol_variant(const char *symbol)
{
    size_t length = cxp_symbol_stem_length(symbol);
    if (length > MAX_BYTES || !g_str_has_prefix(symbol, "_Z"))
        return CXP_NO_VARIANT;
    g_autofree char *stem = g_strndup(symbol, length);
    enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(stem);
    if (constructor)
        return MIN((int)constructor, CXP_VARIANT_UNIFIED);
    enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(stem);
    if (!destructor)
        return CXP_NO_VARIANT;
    return destructor >= gnu_v3_unified_dtor ? CXP_VARIANT_UNIFIED : (int)(destructor - gnu_v3_deleting_dtor);
}

bool cxp_symbol_is_inherited(const char *symbol)
{
    for (const char *code = symbol; (code = strstr(code, "CI")); code++)
        if (g_ascii_isdigit(code[2]))
            return cxp_symbol_variant(symbol) != CXP_NO_VARIANT;
    return false;
}
