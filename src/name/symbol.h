/* What a symbol's name alone says about its code. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Of several suffixes, the one that comes last here decides: f.isra.0.cold is cold, f.part.0.constprop.0 a part. */
typedef enum CxpSymbolRole {
    CXP_ROLE_PLAIN,
    CXP_ROLE_RENAMED,  /* the function itself, called as the ABI says: .lto_priv.0, .llvm.123, .localalias, .0 */
    CXP_ROLE_VARIANT,  /* one of target_clones' bodies, called as the ABI says: .avx2, .arch_haswell.1, .default */
    CXP_ROLE_CLONE,    /* a copy whose parameters may differ: .isra.0, .constprop.0, .specialized.1 */
    CXP_ROLE_THUNK,    /* adjusts `this` or the result around its target */
    CXP_ROLE_RESOLVER, /* chooses among the variants, and is no call: .resolver, .ifunc */
    CXP_ROLE_PART,     /* the rest of a function whose head is elsewhere: .part.0, ._omp_fn.0, a coroutine's .resume */
    CXP_ROLE_COLD,     /* entered by a jump from the function's body: .cold, .cold.1, .__part.1 */
} CxpSymbolRole;

CxpSymbolRole cxp_symbol_role(const char *symbol);
/* The length of @symbol without those suffixes, and without a version. */
size_t cxp_symbol_stem_length(const char *symbol);
/* The mangled name of the function that a thunk leads to; NULL if @symbol is no thunk. */
char *cxp_symbol_thunk_target(const char *symbol);
/* What DW_AT_name would be: "push_back", "max<int>", "~Grid", "operator<<". A thunk has its target's. */
char *cxp_symbol_base_name(const char *symbol);
