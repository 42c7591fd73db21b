#include "dwarf/scope.h"

#include "dwarf/die.h"
#include <dwarf.h>
#include <inttypes.h>

/* Local classes can name their function as a scope, and damage can make that a circle. */
#define MAX_SCOPES 64

/* DWARF links only downwards, so a parent is found from the root. Each list of children is walked once. */
static const GPtrArray *children_of(CxpDwarf *dwarf, Dwarf_Die *parent)
{
    GHashTable *lists = cxp_dwarf_children(dwarf);
    GPtrArray *children = g_hash_table_lookup(lists, parent->addr);
    if (children)
        return children;
    children = g_ptr_array_new();
    Dwarf_Die child;
    for (int status = dwarf_child(parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
        g_ptr_array_add(children, child.addr);
    g_hash_table_insert(lists, parent->addr, children);
    return children;
}

static void *last_child_up_to(const GPtrArray *children, const void *addr)
{
    guint low = 0, high = children->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if ((const char *)children->pdata[middle] <= (const char *)addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? children->pdata[low - 1] : NULL;
}

bool cxp_scope_parent_within(CxpDwarf *dwarf, const Dwarf_Die *ancestor, const Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die at = *ancestor;
    for (unsigned depth = 0; depth < CXP_MAX_DIE_DEPTH; depth++) {
        void *child = last_child_up_to(children_of(dwarf, &at), die->addr);
        if (!child)
            return false;
        if (child == die->addr) {
            *parent = at;
            return true;
        }
        at = (Dwarf_Die){.addr = child, .cu = at.cu};
    }
    return false;
}

bool cxp_scope_parent(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die root;
    return dwarf_diecu(die, &root, NULL, NULL) && cxp_scope_parent_within(dwarf, &root, die, parent);
}

/* The next scope out that has a part in a name. A class that stands for a type unit's is named there. */
static bool enclosing_scope(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *scope)
{
    *scope = cxp_die_declaration(dwarf, die);
    while (cxp_scope_parent(dwarf, scope, scope)) {
        int tag = dwarf_tag(scope);
        if (tag == DW_TAG_lexical_block)
            continue;
        Dwarf_Attribute signature;
        cxp_die_follow(dwarf, dwarf_attr(scope, DW_AT_signature, &signature), scope);
        return tag != DW_TAG_compile_unit && tag != DW_TAG_partial_unit && tag != DW_TAG_type_unit;
    }
    return false;
}

static bool is_closure(CxpDwarf *dwarf, Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_hasattr(&member, DW_AT_artificial) ? cxp_die_name(dwarf, &member) : NULL;
        if (name && (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>")))
            return true;
    }
    return false;
}

/* The DWARF lacks the number that an unnamed class has in mangled names, so its position tells it from the others. */
static void prepend_name(CxpDwarf *dwarf, Dwarf_Die *die, GString *out)
{
    const char *name = cxp_die_name(dwarf, die);
    if (name || dwarf_tag(die) == DW_TAG_namespace) {
        g_string_prepend(out, name ? name : "(anonymous namespace)");
        return;
    }
    g_autofree char *made_up = g_strdup_printf(
        "{%s at %" PRIu64 ":%" PRIu64 "}", is_closure(dwarf, die) ? "lambda" : "unnamed type",
        cxp_die_number(dwarf, die, DW_AT_decl_line, 0), cxp_die_number(dwarf, die, DW_AT_decl_column, 0));
    g_string_prepend(out, made_up);
}

char *cxp_scope_qualified_name(CxpDwarf *dwarf, Dwarf_Die *die)
{
    GString *name = g_string_new(NULL);
    prepend_name(dwarf, die, name);
    Dwarf_Die scope = *die;
    for (unsigned depth = 0; depth < MAX_SCOPES && enclosing_scope(dwarf, &scope, &scope); depth++)
        prepend_name(dwarf, &scope, g_string_prepend(name, "::"));
    return g_string_free(name, false);
}

const char **cxp_scope_inline_namespaces(CxpDwarf *dwarf, Dwarf_Die *die)
{
    GPtrArray *names = g_ptr_array_new();
    Dwarf_Die scope = *die;
    for (unsigned depth = 0; depth < MAX_SCOPES && enclosing_scope(dwarf, &scope, &scope); depth++) {
        const char *name = cxp_die_name(dwarf, &scope);
        if (name && dwarf_tag(&scope) == DW_TAG_namespace && cxp_die_flag(dwarf, &scope, DW_AT_export_symbols))
            g_ptr_array_add(names, (gpointer)name);
    }
    g_ptr_array_add(names, NULL);
    return (const char **)g_ptr_array_free(names, false);
}
