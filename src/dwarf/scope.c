#include "dwarf/scope.h"

#include "dwarf/die.h"
#include <dwarf.h>
#include <inttypes.h>

/* Local classes can name their function as a scope, and damage can make that a circle. */
#define MAX_SCOPES 64

static bool parent_within(CxpDwarf *dwarf, uint32_t ancestor, CxpDieAddress die, CxpDieAddress *parent)
{
    uint32_t found = cxp_nesting_parent(cxp_dwarf_nesting(dwarf), die.unit, ancestor, die.die_offset);
    if (found)
        *parent = (CxpDieAddress){die.unit, found};
    return found;
}

bool cxp_scope_raw_parent(CxpDwarf *dwarf, CxpDieAddress die, CxpDieAddress *parent)
{
    return die.unit && parent_within(dwarf, die.unit->first_die, die, parent);
}

bool cxp_scope_parent_within(CxpDwarf *dwarf, const Dwarf_Die *ancestor, const Dwarf_Die *die, Dwarf_Die *parent)
{
    CxpDieAddress child = cxp_raw_from_libdw(dwarf, die), found;
    if (!child.unit || ancestor->cu != die->cu ||
        !parent_within(dwarf, (uint32_t)dwarf_cuoffset((Dwarf_Die *)ancestor), child, &found))
        return false;
    *parent = cxp_die_beside(die, child.die_offset, found.die_offset);
    return true;
}

bool cxp_scope_parent(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die root;
    return dwarf_diecu(die, &root, NULL, NULL) && cxp_scope_parent_within(dwarf, &root, die, parent);
}

/* A class that stands for a type unit's is named there. */
static CxpDieAddress real_scope(CxpDwarf *dwarf, CxpDieAddress scope)
{
    cxp_raw_target(dwarf, cxp_raw_own(scope, DW_AT_signature), &scope);
    return scope;
}

/* Moves @scope out to the next one that has a part in a name. */
static bool enclosing_scope(CxpDwarf *dwarf, CxpDieAddress *scope)
{
    *scope = cxp_raw_declaration(dwarf, *scope);
    while (cxp_scope_raw_parent(dwarf, *scope, scope)) {
        unsigned tag = cxp_raw_tag(*scope);
        if (tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit)
            return false;
        if (tag != DW_TAG_lexical_block) {
            *scope = real_scope(dwarf, *scope);
            return true;
        }
    }
    return false;
}

static bool is_closure(CxpDwarf *dwarf, CxpDieAddress type)
{
    g_autoptr(GArray) members = cxp_nesting_children(type);
    for (guint i = 0; i < members->len; i++) {
        CxpDieAddress member = {type.unit, g_array_index(members, uint32_t, i)};
        const char *name = cxp_raw_own(member, DW_AT_artificial).unit ? cxp_raw_name(dwarf, member) : NULL;
        if (name && (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>")))
            return true;
    }
    return false;
}

/* The DWARF lacks the number that an unnamed class has in mangled names, so its position tells it from the others. */
static void prepend_name(CxpDwarf *dwarf, CxpDieAddress die, GString *out)
{
    const char *name = cxp_raw_name(dwarf, die);
    if (name || cxp_raw_tag(die) == DW_TAG_namespace) {
        g_string_prepend(out, name ? name : "(anonymous namespace)");
        return;
    }
    g_autofree char *made_up = g_strdup_printf(
        "{%s at %" PRIu64 ":%" PRIu64 "}", die.unit && is_closure(dwarf, die) ? "lambda" : "unnamed type",
        cxp_raw_number(dwarf, die, DW_AT_decl_line), cxp_raw_number(dwarf, die, DW_AT_decl_column));
    g_string_prepend(out, made_up);
}

char *cxp_scope_raw_name(CxpDwarf *dwarf, CxpDieAddress die)
{
    GString *name = g_string_new(NULL);
    prepend_name(dwarf, die, name);
    for (unsigned depth = 0; depth < MAX_SCOPES && enclosing_scope(dwarf, &die); depth++)
        prepend_name(dwarf, die, g_string_prepend(name, "::"));
    return g_string_free(name, false);
}

char *cxp_scope_qualified_name(CxpDwarf *dwarf, Dwarf_Die *die)
{
    return cxp_scope_raw_name(dwarf, cxp_raw_from_libdw(dwarf, die));
}

const char **cxp_scope_inline_namespaces(CxpDwarf *dwarf, Dwarf_Die *die)
{
    GPtrArray *names = g_ptr_array_new();
    CxpDieAddress scope = cxp_raw_from_libdw(dwarf, die);
    for (unsigned depth = 0; depth < MAX_SCOPES && enclosing_scope(dwarf, &scope); depth++) {
        bool is_inline = cxp_raw_tag(scope) == DW_TAG_namespace && cxp_raw_number(dwarf, scope, DW_AT_export_symbols);
        const char *name = is_inline ? cxp_raw_name(dwarf, scope) : NULL;
        if (name)
            g_ptr_array_add(names, (gpointer)name);
    }
    g_ptr_array_add(names, NULL);
    return (const char **)g_ptr_array_free(names, false);
}
