/* C++ types as text. */
#pragma once
#include "dwarf/debug.h"

/* As people write it: "const std::string&", "int (*)(char)". A NULL @type is "void". */
char *cxp_type_name(CxpDwarf *dwarf, Dwarf_Die *type);
/* As the demangler writes it, with typedefs resolved and without `this`: "(int, char const*) const". */
char *cxp_type_parameter_list(CxpDwarf *dwarf, Dwarf_Die *function);
/* The same as the source has it, with its typedefs. */
char *cxp_type_written_parameter_list(CxpDwarf *dwarf, Dwarf_Die *function);
