/* Each reason below is a sentence, or NULL if it does not apply. They are tried in turn, the dearest last. Damage that
 * one of them meets only means that it has nothing to say: the name was not found all the same. */
#include "program/explain.h"

#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "elf/libraries.h"
#include "name/demangle.h"
#include "name/qualified.h"
#include "program/nearest.h"
#include "program/search.h"
#include <dwarf.h>

#define MAX_SUGGESTIONS 6
#define MAX_SHOWN_BYTES 400

typedef struct Miss {
    CxpProgram *program;
    CxpBinary *binary;
    CxpDwarf *dwarf;
    const CxpQuery *query;
    const CxpMatches *matches;
    const char *bare_name; /* demangled, and without template arguments or parameters; NULL for a glob */
} Miss;

static char *left_out(const Miss *self)
{
    const CxpMatches *matches = self->matches;
    if (matches->only_inlined)
        return g_strdup("It exists only inlined: leave out --no-inlines.");
    if (matches->other_source && !matches->without_code)
        return g_strdup_printf("No function of that name is known to come from %s. -F -v shows each one's file.",
                               self->query->source);
    if (matches->parts->len)
        return g_strdup("Only a part that the compiler split off is left, and entering that is no call.");
    return NULL;
}

static const CxpSymbol *matching_symbol(const Miss *self, CxpSymbolKind kind)
{
    const CxpPattern *pattern = self->query->pattern;
    g_autoptr(GPtrArray) symbols =
        cxp_symbols_containing(cxp_binary_symbols(self->binary, NULL), cxp_pattern_symbol_text(pattern));
    for (guint i = 0; i < symbols->len; i++) {
        const CxpSymbol *symbol = symbols->pdata[i];
        if (symbol->kind == kind && cxp_pattern_matches_symbol(pattern, symbol->name))
            return symbol;
    }
    return NULL;
}

static char *imported(const Miss *self)
{
    const CxpSymbol *symbol = matching_symbol(self, CXP_SYMBOL_IMPORT);
    if (!symbol)
        return NULL;
    g_autofree char *library = cxp_libraries_find_definition(self->binary, symbol->name);
    if (!library)
        return g_strdup("It is imported: probe the library that defines it instead.");
    g_autofree char *name = g_path_get_basename(library);
    /* The file is libfoo.so.1.2.3, and people know it as libfoo.so.1. */
    char *version = strstr(name, ".so.");
    if (version)
        *strchrnul(version + strlen(".so."), '.') = '\0';
    return g_strdup_printf("It is imported: probe %s instead, with -x %s", name, library);
}

static char *variable(const Miss *self)
{
    bool is_variable = self->bare_name && !self->matches->without_code &&
                       (matching_symbol(self, CXP_SYMBOL_OBJECT) || matching_symbol(self, CXP_SYMBOL_THREAD_LOCAL));
    return is_variable ? g_strdup("It is a variable: probe a function, and give it as an argument.") : NULL;
}

static bool declares_match(const Miss *self, Dwarf_Die *die)
{
    const char *linkage = cxp_die_linkage_name(self->dwarf, die);
    const char *name = linkage ? linkage : cxp_function_of_die(self->program, die)->signature;
    g_autofree const char **namespaces = cxp_scope_inline_namespaces(self->dwarf, die);
    return cxp_pattern_matches_inline(self->query->pattern, name, namespaces);
}

/* The index has no declarations. */
static bool is_declared(const Miss *self)
{
    static const unsigned tags[] = {DW_TAG_subprogram, 0};
    if (!self->dwarf || !self->bare_name || self->query->source)
        return false;
    g_autofree char *word = cxp_name_last_part(self->bare_name);
    if (cxp_named_is_ruled_out(cxp_dwarf_unit_table(self->dwarf), word))
        return false;
    g_autoptr(GArray) dies = cxp_dwarf_find_named(self->dwarf, &(CxpNamed){tags, .name = word}, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; dies && i < dies->len; i++) {
        Dwarf_Die *die = &g_array_index(dies, Dwarf_Die, i);
        const char *linkage = cxp_die_linkage_name(self->dwarf, die);
        if (linkage && (!cxp_pattern_may_match_symbol(self->query->pattern, linkage) ||
                        !g_hash_table_add(seen, (gpointer)linkage)))
            continue;
        if (declares_match(self, die))
            return true;
    }
    return false;
}

static char *without_code(const Miss *self)
{
    if (self->matches->without_code)
        return g_strdup("It is declared, but has no code: the compiler optimised it out, or the linker dropped it.");
    if (is_declared(self))
        return g_strdup("It is declared, but has no code: it is never used or instantiated, or is defined elsewhere.");
    return NULL;
}

static char *suggest(const char *heading, const GPtrArray *names)
{
    if (!names || !names->len)
        return NULL;
    GString *text = g_string_new(heading);
    for (guint i = 0; i < MIN(names->len, MAX_SUGGESTIONS); i++) {
        const char *name = names->pdata[i];
        g_string_append_printf(text, "\n  %.*s%s", MAX_SHOWN_BYTES, name, strlen(name) > MAX_SHOWN_BYTES ? "..." : "");
    }
    if (names->len > MAX_SUGGESTIONS)
        g_string_append_printf(text, "\n  and %u more, which -F -v lists.", names->len - MAX_SUGGESTIONS);
    return g_string_free(text, false);
}

static int compare_strings(gconstpointer left, gconstpointer right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static char *other_overloads(const Miss *self)
{
    g_autoptr(CxpPattern) pattern = self->bare_name ? cxp_pattern_new(self->bare_name, NULL) : NULL;
    g_autoptr(CxpMatches) matches = pattern ? cxp_find(self->program, &(CxpQuery){.pattern = pattern}, NULL) : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) signatures = g_ptr_array_new();
    for (guint i = 0; matches && i < matches->instances->len; i++) {
        const char *signature = ((const CxpInstance *)matches->instances->pdata[i])->function->signature;
        if (g_hash_table_add(seen, (gpointer)signature))
            g_ptr_array_add(signatures, (gpointer)signature);
    }
    g_ptr_array_sort(signatures, compare_strings);
    return suggest("The functions of that name are:", signatures);
}

static char *near_names(const Miss *self)
{
    g_autoptr(GPtrArray) names =
        self->bare_name ? cxp_nearest_names(self->program, self->bare_name, MAX_SUGGESTIONS, NULL) : NULL;
    return suggest("The nearest names are:", names);
}

static char *no_trace(const Miss *self)
{
    if (!self->dwarf)
        return NULL;
    return g_strdup("-F lists the functions. An inline function or a template that is never used is not among them.");
}

/* The name may be right all the same, if part of the program cannot be seen. */
static char *blind_spot(const Miss *self)
{
    if (self->matches->missing_units)
        return g_strdup_printf("It may be in one of the %u units whose .dwo file is missing.",
                               self->matches->missing_units);
    if (self->dwarf)
        return NULL;
    g_autofree char *advice = cxp_binary_debug_advice(self->binary);
    return g_strdup_printf("%s has no debug info, so only functions with a symbol can be found. %s",
                           cxp_binary_path(self->binary), advice);
}

static void append_reasons(const Miss *self, GString *message)
{
    static const struct {
        char *(*give)(const Miss *self);
        bool is_certain;
    } reasons[] = {{left_out, true},         {imported, true},    {variable, true}, {without_code, true},
                   {other_overloads, false}, {near_names, false}, {no_trace, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        g_autofree char *reason = reasons[i].give(self);
        if (!reason)
            continue;
        g_string_append_printf(message, " %s", reason);
        if (reasons[i].is_certain)
            return;
        break;
    }
    g_autofree char *doubt = blind_spot(self);
    if (doubt)
        g_string_append_printf(message, "\n%s", doubt);
}

bool cxp_explain_prepare(CxpProgram *program, const CxpPattern *pattern, GError **error)
{
    CxpDwarf *dwarf = NULL;
    const GPtrArray *symbols = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error) || !(symbols = cxp_search_matching_symbols(program, pattern, error)))
        return false;
    g_autofree char *word = cxp_name_last_part(cxp_pattern_text(pattern));
    if (dwarf && !symbols->len && !cxp_pattern_is_glob(pattern) && !g_str_has_prefix(word, "operator"))
        cxp_catalog_foresee(program, dwarf, word);
    return true;
}

bool cxp_explain_no_match(CxpProgram *program, const CxpQuery *query, const CxpMatches *matches, GError **error)
{
    const char *typed = cxp_pattern_text(query->pattern);
    g_autofree char *readable = cxp_demangle_or_copy(typed, CXP_NAME_SHORT);
    g_autofree char *bare_name = cxp_pattern_is_glob(query->pattern) ? NULL : cxp_name_without_templates(readable);
    Miss miss = {program, cxp_program_binary(program), NULL, query, matches, bare_name};
    if (!cxp_program_dwarf(program, &miss.dwarf, error))
        return false;
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "Probe point '%.*s' not found.", MAX_SHOWN_BYTES, typed);
    append_reasons(&miss, message);
    return cxp_fail(error, CXXPROBE_ERROR_ABSENT, "%s", message->str);
}
