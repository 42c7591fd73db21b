/* Other forms of a function's name. Each takes a plain or qualified name or a whole signature, as the demangler or a
 * compiler spells it, but not a mangled one. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* "ns::Ring<int, 8>::push<long>(long) const" gives "ns::Ring::push". ABI tags and the return type go too. */
char *cxp_name_without_templates(const char *name);
/* Its last part, without template arguments: "push". */
char *cxp_name_last_part(const char *name);
/* How many parameters a signature names, apart from "...". */
unsigned cxp_name_parameter_count(const char *name);
/* Whether the function, or a scope around it, has template arguments. */
bool cxp_name_is_templated(const char *name);
/* If it has, cxp_name_without_templates(); else NULL. */
char *cxp_name_of_template(const char *name);
/* A C identifier, of any length: "shop::Cart::add(int)" gives "shop_Cart_add", "Grid::~Grid" "Grid_dtor",
 * "Grid::operator+=" "Grid_operator_add_assign". Template arguments and parameters are left out. An identifier, so a
 * mangled name too, stays as it is. */
char *cxp_name_identifier(const char *name);
