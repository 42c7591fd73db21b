/* From symbols to the names that people read: C++, and Rust in both of its manglings. Any thread may call these. */
#pragma once
#include "name/slice.h"

/* A longer symbol is not demangled, nor is one whose name would be longer than the second limit. */
#define CXP_MAX_MANGLED_BYTES (64 << 10)
#define CXP_MAX_DEMANGLED_BYTES (1 << 20)

typedef enum CxpNameStyle {
    CXP_NAME_SHORT,     /* ns::f<int>, as perf shows it: no parameters, return type or clone suffix */
    CXP_NAME_SIGNATURE, /* ns::f<int>(int) const: no return type or clone suffix */
    CXP_NAME_FULL,      /* void ns::f<int>(int) const [clone .cold], as addr2line -C shows it */
} CxpNameStyle;

/* Whether it begins as a mangled name does. */
bool cxp_symbol_is_mangled(const char *symbol);
/* Whether a mangled name looks like one of Rust's. */
bool cxp_symbol_is_rust(const char *symbol);
/* NULL if @symbol is not mangled, is damaged or is past a limit. Rust's hashes are left out. A version (@@V) is kept
 * in the full style only. */
char *cxp_demangle(const char *symbol, CxpNameStyle style);
/* The same, but a copy of @symbol in place of NULL. */
char *cxp_demangle_or_copy(const char *symbol, CxpNameStyle style);

/* The longest piece of @glob that must stand in a symbol whose demangled name the glob matches; it may be empty.
 * Searching for it costs a hundredth of demangling. */
CxpSlice cxp_demangle_clue(CxpSlice glob);
