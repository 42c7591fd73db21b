/* What users type: specs, line ranges and filters, and how they match names. */
#include "name/filter.h"
#include "site/spec.h"
#include "support/support.h"

static const struct {
    const char *symbol, *name, *signature;
} functions[] = {
    {"main", "main", "main"},
    {"_ZN4shop4Cart3addEPKci.isra.0", "add", "shop::Cart::add(char const*, int)"},
    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "push_back", "std::vector<int, std::allocator<int> >::push_back"},
    {"_ZN12_GLOBAL__N_14GridlsEi", "operator<<", "(anonymous namespace)::Grid::operator<<(int)"},
    {"_ZNK3geo4Grid5labelB5cxx11Ev", "label", "geo::Grid::label[abi:cxx11]() const"},
};

static void try_pattern(const CxpPattern *pattern)
{
    for (size_t i = 0; pattern && i < G_N_ELEMENTS(functions); i++) {
        cxp_pattern_may_match(pattern, functions[i].name, functions[i].symbol);
        cxp_pattern_matches_symbol(pattern, functions[i].symbol);
        cxp_pattern_matches_name(pattern, functions[i].name);
        cxp_pattern_matches_signature(pattern, functions[i].signature);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(CxpSpec) spec = cxp_spec_parse(text, NULL);
    if (spec)
        try_pattern(spec->function);
    g_autoptr(CxpLineRange) range = cxp_line_range_parse(text, NULL);
    if (range)
        try_pattern(range->function);
    g_autoptr(CxpFilter) filter = cxp_filter_new(text, NULL);
    for (size_t i = 0; filter && i < G_N_ELEMENTS(functions); i++) {
        cxp_filter_may_match_symbol(filter, functions[i].symbol);
        cxp_filter_matches(filter, functions[i].signature, functions[i].name);
    }
    return 0;
}
