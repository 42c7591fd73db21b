#include "name/symbol.h"
#include "name/demangle.h"
#include "name/outline.h"

static bool starts_with_digit(CxpSlice text)
{
    return g_ascii_isdigit(cxp_slice_peek(text, 0));
}

/* What may follow target_clones' dot: the names of x86 and aarch64 features, with GCC's _ for Clang's dot. */
static bool is_target_name(CxpSlice suffix)
{
    static const char *const prefixes[] = {"default", "arch_",  "avx", "sse",    "ssse3", "fma",
                                           "bmi",     "popcnt", "aes", "pclmul", "mmx",   "xop",
                                           "vpclmul", "gfni",   "_M",  "cmov",   "f16c"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (cxp_slice_starts_with(suffix, prefixes[i]))
            return true;
    return false;
}

/* PLAIN for a word that no compiler adds. */
static CxpSymbolRole role_of_suffix(CxpSlice suffix, bool is_mangled)
{
    static const struct {
        const char *word;
        CxpSymbolRole role;
        bool only_mangled; /* since Go and assembly have dots in their names */
    } suffixes[] = {
        {"cold", CXP_ROLE_COLD, false},          {"__part", CXP_ROLE_COLD, false},
        {"part", CXP_ROLE_PART, false},          {"_omp_fn", CXP_ROLE_PART, false},
        {"_omp_cpyfn", CXP_ROLE_PART, false},    {"omp_outlined", CXP_ROLE_PART, false},
        {"_loopfn", CXP_ROLE_PART, false},       {"actor", CXP_ROLE_PART, true},
        {"resume", CXP_ROLE_PART, true},         {"destroy", CXP_ROLE_PART, true},
        {"cleanup", CXP_ROLE_PART, true},        {"isra", CXP_ROLE_CLONE, false},
        {"constprop", CXP_ROLE_CLONE, false},    {"specialized", CXP_ROLE_CLONE, false},
        {"argelim", CXP_ROLE_CLONE, false},      {"argprom", CXP_ROLE_CLONE, false},
        {"clone", CXP_ROLE_CLONE, true},         {"simdclone", CXP_ROLE_CLONE, false},
        {"lto_priv", CXP_ROLE_RENAMED, false},   {"llvm", CXP_ROLE_RENAMED, false},
        {"localalias", CXP_ROLE_RENAMED, false}, {"__uniq", CXP_ROLE_RENAMED, false},
        {"cfi", CXP_ROLE_RENAMED, false},        {"resolver", CXP_ROLE_RESOLVER, false},
        {"ifunc", CXP_ROLE_RESOLVER, false},
    };
    if (starts_with_digit(suffix))
        return CXP_ROLE_RENAMED;
    if (cxp_slice_starts_with(suffix, "__await_suspend_wrapper_"))
        return CXP_ROLE_PART;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (cxp_slice_is(suffix, suffixes[i].word) && (is_mangled || !suffixes[i].only_mangled))
            return suffixes[i].role;
    return is_target_name(suffix) ? CXP_ROLE_VARIANT : CXP_ROLE_PLAIN;
}

/* The first dot that may begin a suffix. Legacy Rust has dots in the name itself, which ends in "E". */
static const char *first_suffix(CxpSlice symbol)
{
    const char *dot = memchr(symbol.at, '.', cxp_slice_length(symbol));
    if (!dot || !cxp_slice_starts_with(symbol, "_ZN"))
        return dot;
    for (const char *at = symbol.at + strlen("_ZN"); at < symbol.end && g_ascii_isdigit(*at);) {
        char *name;
        guint64 length = g_ascii_strtoull(at, &name, 10);
        if (length >= (size_t)(symbol.end - name))
            break;
        at = name + length;
        if (at > dot)
            dot = memchr(at, '.', (size_t)(symbol.end - at));
        if (!dot)
            break;
    }
    return dot;
}

/* Returns the stem's length. */
static size_t read_suffixes(const char *symbol, CxpSymbolRole *role)
{
    CxpSlice whole = {symbol, strchrnul(symbol, '@')};
    const char *first = first_suffix(whole), *stem_end = whole.end;
    bool is_mangled = cxp_symbol_is_mangled(symbol);
    *role = CXP_ROLE_PLAIN;
    while (first && stem_end > first) {
        const char *dot = memrchr(first, '.', (size_t)(stem_end - first));
        CxpSymbolRole found = role_of_suffix((CxpSlice){dot + 1, stem_end}, is_mangled);
        if (dot == symbol || (found == CXP_ROLE_PLAIN && !is_mangled))
            break;
        *role = MAX(*role, found == CXP_ROLE_PLAIN ? CXP_ROLE_CLONE : found);
        stem_end = dot;
    }
    return (size_t)(stem_end - symbol);
}

static bool is_thunk(const char *symbol)
{
    return g_str_has_prefix(symbol, "_ZT") && cxp_char_in(symbol[3], "hvc");
}

CxpSymbolRole cxp_symbol_role(const char *symbol)
{
    CxpSymbolRole role;
    read_suffixes(symbol, &role);
    return is_thunk(symbol) ? MAX(role, CXP_ROLE_THUNK) : role;
}

size_t cxp_symbol_stem_length(const char *symbol)
{
    CxpSymbolRole role;
    return read_suffixes(symbol, &role);
}

/* An adjustment is h and one number, or v and two. Each number ends in an underscore. */
static const char *after_adjustment(const char *at)
{
    if (!at || !cxp_char_in(*at, "hv"))
        return NULL;
    for (int numbers = *at++ == 'h' ? 1 : 2; numbers > 0; numbers--) {
        at += strspn(at, "n0123456789");
        if (*at++ != '_')
            return NULL;
    }
    return at;
}

char *cxp_symbol_thunk_target(const char *symbol)
{
    if (!is_thunk(symbol))
        return NULL;
    g_autofree char *stem = g_strndup(symbol, cxp_symbol_stem_length(symbol));
    const char *kind = stem + strlen("_ZT");
    const char *target = *kind == 'c' ? after_adjustment(after_adjustment(kind + 1)) : after_adjustment(kind);
    return target ? g_strconcat("_Z", target, NULL) : NULL;
}

char *cxp_symbol_base_name(const char *symbol)
{
    g_autofree char *name = cxp_demangle(symbol, CXP_NAME_SHORT);
    g_auto(CxpOutline) outline = {0};
    if (!name || !cxp_outline_read(&outline, name))
        return name ? g_steal_pointer(&name) : g_strndup(symbol, cxp_symbol_stem_length(symbol));
    const CxpPart *last = cxp_outline_last(&outline);
    GString *base = g_string_new(NULL);
    cxp_slice_append(base, last->word);
    if (last->arguments.at) {
        g_string_append(base, g_str_has_suffix(base->str, "<") ? " <" : "<");
        cxp_slice_append(base, last->arguments);
        g_string_append_c(base, '>');
    }
    return g_string_free(base, false);
}
