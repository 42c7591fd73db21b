/* A function's name as a user types it, and which functions it means. Threads may share a pattern. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct CxpPattern CxpPattern;

/* No name that a symbol can demangle to is longer. */
#define CXP_MAX_PATTERN_BYTES (1 << 20)

/* @text has had its quotes and escapes removed. */
CxpPattern *cxp_pattern_new(const char *text, GError **error);
/* Means just the symbols, linkage names and DW_AT_names in @names, which it borrows. It counts as a glob. */
CxpPattern *cxp_pattern_new_set(const GPtrArray *names);
void cxp_pattern_free(CxpPattern *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpPattern, cxp_pattern_free)

const char *cxp_pattern_text(const CxpPattern *self);
bool cxp_pattern_is_glob(const CxpPattern *self);
/* Whether it is a name, and no glob, with parameters, template arguments or an unnamed scope. */
bool cxp_pattern_has_brackets(const CxpPattern *self);
/* Whether it has neither scopes nor parameters, so that cxp_pattern_matches_signature() adds nothing to _name(). */
bool cxp_pattern_is_one_word(const CxpPattern *self);
/* Whether the cheap tests below rule out nothing, as for a lone star. */
bool cxp_pattern_is_broad(const CxpPattern *self);
/* Whether it names thunks outright, mangled or as "non-virtual thunk to ...". */
bool cxp_pattern_wants_thunks(const CxpPattern *self);

/* Cheap tests that rule out nearly everything, and never a match. */

/* A hash of a DW_AT_name up to its template arguments or ABI tag. It runs on every function of a program. */
uint32_t cxp_name_key(const char *name);
/* True if a function can match only by having *@key as the key of its DW_AT_name, or as that of its unmangled
 * linkage name. */
bool cxp_pattern_key(const CxpPattern *self, uint32_t *key);
/* The key of the scope before the last part, if both are plain words. */
bool cxp_pattern_class_key(const CxpPattern *self, uint32_t *key);
/* Either name may be NULL. It does not demangle. */
bool cxp_pattern_may_match(const CxpPattern *self, const char *name, const char *linkage);
/* The same where it is known that neither name contains cxp_pattern_symbol_text(). */
bool cxp_pattern_may_match_unseen(const CxpPattern *self, const char *linkage);
/* A stricter test, for cxp_pattern_matches_symbol() and _inline() alone. */
bool cxp_pattern_may_match_symbol(const CxpPattern *self, const char *symbol);
/* Text that every matching symbol contains as it stands in the file; NULL if nothing is certain. */
const char *cxp_pattern_symbol_text(const CxpPattern *self);

/* The exact tests. */

/* A symbol or a linkage name, as it is and demangled. A clone's suffix (.isra.0, .cold) need not be typed. */
bool cxp_pattern_matches_symbol(const CxpPattern *self, const char *symbol);
/* A DW_AT_name alone. False for a pattern that has scopes or parameters. */
bool cxp_pattern_matches_name(const CxpPattern *self, const char *name);
/* A qualified name put together from DWARF, in the compiler's spelling, with its parameter list or without. */
bool cxp_pattern_matches_signature(const CxpPattern *self, const char *signature);
/* The same for a function whose scopes include inline namespaces, which the pattern may leave out. @signature may be
 * mangled. @inline_namespaces ends in NULL. */
bool cxp_pattern_matches_inline(const CxpPattern *self, const char *signature, const char *const *inline_namespaces);

/* Among the functions that match, a closer one hides its looser namesakes: `at(int)` means `at(int) const` only if
 * there is no other, and `f<int>` means `f<int, long>` likewise. Returns the hidden ones among @signatures, as a set
 * that borrows those strings. */
GHashTable *cxp_pattern_hidden(const CxpPattern *self, const GPtrArray *signatures);
/* If not, that set is always empty. */
bool cxp_pattern_may_hide(const CxpPattern *self);
