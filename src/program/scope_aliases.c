#include "program/scope_aliases.h"

#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "name/compare.h"
#include "name/qualified.h"
#include "program/catalog.h"
#include <dwarf.h>

/* Follows @die to the class or namespace that it stands for. False if it is another kind of type. */
static bool find_target(CxpDwarf *dwarf, Dwarf_Die *die)
{
    for (unsigned steps = 0; steps < CXP_MAX_DIE_DEPTH; steps++) {
        switch (dwarf_tag(die)) {
        case DW_TAG_namespace:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            return cxp_die_name(dwarf, die) != NULL;
        case DW_TAG_imported_declaration:
        case DW_TAG_typedef:
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
            if (!cxp_die_reference(dwarf, die, dwarf_hasattr(die, DW_AT_import) ? DW_AT_import : DW_AT_type, die))
                return false;
            break;
        default:
            return false;
        }
    }
    return false;
}

static bool is_meant(CxpDwarf *dwarf, const CxpPattern *typed, Dwarf_Die *alias)
{
    g_autofree char *name = cxp_scope_qualified_name(dwarf, alias);
    g_autofree const char **namespaces = cxp_scope_inline_namespaces(dwarf, alias);
    return cxp_pattern_matches_inline(typed, name, namespaces);
}

/* Sets *@scope to the qualified name of what @typed, whose last part is @word, is an alias of; or leaves it NULL. */
static bool resolve(CxpDwarf *dwarf, const CxpPattern *typed, const char *word, char **scope, GError **error)
{
    static const unsigned tags[] = {DW_TAG_typedef, DW_TAG_imported_declaration, 0};
    if (cxp_named_is_ruled_out(cxp_dwarf_unit_table(dwarf), word))
        return true;
    g_autoptr(GArray) dies = cxp_dwarf_find_named(dwarf, &(CxpNamed){tags, .name = word}, error);
    for (guint i = 0; dies && i < dies->len; i++) {
        Dwarf_Die *alias = &g_array_index(dies, Dwarf_Die, i), target = *alias;
        if (!find_target(dwarf, &target) || !is_meant(dwarf, typed, alias))
            continue;
        g_autofree char *name = cxp_scope_qualified_name(dwarf, &target);
        if (*scope && strcmp(*scope, name) != 0)
            return cxp_fail(error, CXXPROBE_ERROR_AMBIGUOUS,
                            "'%s' stands for %.400s, and also for %.400s. Type more of its scopes, or one of those.",
                            cxp_pattern_text(typed), *scope, name);
        if (!*scope)
            *scope = g_steal_pointer(&name);
    }
    return dies != NULL;
}

/* The text of a name, with @scope in place of all up to the end of @alias. A constructor or a destructor that is called
 * after the alias gets the class's own name too. */
static char *spell_out(const CxpOutline *outline, const CxpPart *alias, const char *scope)
{
    CxpSlice member = cxp_outline_last(outline)->word;
    member.at += *member.at == '~';
    if (alias != cxp_outline_owner(outline) || !cxp_slice_equal(member, alias->word))
        return g_strconcat("::", scope, alias->word.end, NULL);
    g_autofree char *between = cxp_slice_copy((CxpSlice){alias->word.end, member.at});
    g_autofree char *own = cxp_name_last_part(scope);
    return g_strconcat("::", scope, between, own, member.end, NULL);
}

static bool may_be_alias(const CxpPart *part)
{
    return part->kind == CXP_PART_WORD && !cxp_part_is_glob(part) && !part->arguments.at && !part->parameters.at &&
           !cxp_slice_is(part->word, "std");
}

static bool expand_part(CxpDwarf *dwarf, const CxpOutline *outline, const CxpPart *part, CxpPattern **expanded,
                        GError **error)
{
    g_autofree char *word = cxp_slice_copy(part->word);
    g_autofree char *path = cxp_slice_copy((CxpSlice){outline->path.at, part->word.end});
    g_autofree char *rooted = g_strconcat(outline->is_rooted ? "::" : "", path, NULL);
    g_autoptr(CxpPattern) typed = cxp_pattern_new(rooted, error);
    g_autofree char *scope = NULL;
    if (!typed || !resolve(dwarf, typed, word, &scope, error))
        return false;
    /* C's `typedef struct Node Node` changes nothing. */
    if (!scope || cxp_pattern_matches_signature(typed, scope))
        return true;
    g_autofree char *text = spell_out(outline, part, scope);
    *expanded = cxp_pattern_new(text, error);
    return *expanded != NULL;
}

bool cxp_scope_aliases_expand(CxpProgram *program, const CxpPattern *pattern, CxpPattern **expanded, GError **error)
{
    *expanded = NULL;
    CxpDwarf *dwarf = NULL;
    g_auto(CxpOutline) outline = {0};
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    if (!dwarf || !cxp_outline_read(&outline, cxp_pattern_text(pattern)) || outline.special ||
        !cxp_outline_owner(&outline))
        return true;
    /* Where the last word is mistyped, no scope can help. */
    CxpSlice word = cxp_outline_last(&outline)->word;
    word.at += *word.at == '~';
    const GArray *namesakes = cxp_catalog_for_pattern(program, pattern, error);
    if (!namesakes ||
        (!namesakes->len && !cxp_pattern_is_glob(pattern) && !cxp_slice_equal(word, cxp_outline_owner(&outline)->word)))
        return namesakes != NULL;
    for (guint i = outline.parts->len - 1; i-- > 0 && !*expanded;)
        if (may_be_alias(cxp_outline_part(&outline, i)) &&
            !expand_part(dwarf, &outline, cxp_outline_part(&outline, i), expanded, error))
            return false;
    return true;
}
