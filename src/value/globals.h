/* Variables with static storage: globals, those of namespaces and files, and static members. */
#pragma once
#include "value/scene.h"

/* The DIE of the one that @name means in the scene's function: a definition, or failing that a declaration. A name may
 * leave out scopes where that is not ambiguous. */
bool cxp_global_find(const CxpScene *scene, const char *name, Dwarf_Die *die, bool *is_found, GError **error);
/* The Dwarf_Die of each that the unit of the scene's function defines or declares. */
GArray *cxp_globals_of_unit(const CxpScene *scene);
/* Its qualified name, as an argument. */
char *cxp_global_name(CxpDwarf *dwarf, Dwarf_Die *die);

/* cxp_locate(), and for a variable with static storage where the linkers have put it, even if it is only declared. */
CxpLocation *cxp_global_locate(CxpScene *scene, const CxpVariable *variable, GError **error);

/* The address of the data symbol @name, mangled or not; and its size, or 0. It needs no debug info. */
CxpFormula *cxp_global_symbol_address(CxpProgram *program, const char *name, uint64_t *size, GError **error);
