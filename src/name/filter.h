/* perf's filters, for -l, -d, -F and -V: globs joined by `!`, `&`, `|` and parentheses. Threads may share a filter. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct CxpFilter CxpFilter;

/* SYNTAX if @text is no filter. To OR several, join them with "|". */
CxpFilter *cxp_filter_new(const char *text, GError **error);
void cxp_filter_free(CxpFilter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpFilter, cxp_filter_free)

/* Each glob is tried against @name and, unless it is NULL, @other_name: "GROUP:EVENT" and "EVENT", say. */
bool cxp_filter_matches(const CxpFilter *self, const char *name, const char *other_name);
/* For a function's qualified name. A glob also matches what it would as a probe point. */
bool cxp_filter_matches_function(const CxpFilter *self, const char *name);
/* False only if that can be true of no demangled form of @symbol, which may be demangled already. It is quick. */
bool cxp_filter_may_match_symbol(const CxpFilter *self, const char *symbol);
