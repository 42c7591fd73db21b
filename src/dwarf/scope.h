/* Where a DIE stands: its parent, and its name among namespaces and classes. */
#pragma once
#include "dwarf/raw.h"

/* False for a unit's root. @parent may be @die. */
bool cxp_scope_parent(CxpDwarf *dwarf, Dwarf_Die *die, Dwarf_Die *parent);
/* The same, and quicker, where an ancestor is known. */
bool cxp_scope_parent_within(CxpDwarf *dwarf, const Dwarf_Die *ancestor, const Dwarf_Die *die, Dwarf_Die *parent);
/* "ns::(anonymous namespace)::Class<int>::name", for a function, a type or a variable. No parameter list. */
char *cxp_scope_qualified_name(CxpDwarf *dwarf, Dwarf_Die *die);
/* The names of the inline namespaces around it, ending in NULL. The strings are borrowed. */
const char **cxp_scope_inline_namespaces(CxpDwarf *dwarf, Dwarf_Die *die);

/* The parent and the qualified name again, for any thread. */
bool cxp_scope_raw_parent(CxpDwarf *dwarf, CxpDieAddress die, CxpDieAddress *parent);
char *cxp_scope_raw_name(CxpDwarf *dwarf, CxpDieAddress die);
