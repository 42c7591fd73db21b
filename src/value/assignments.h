/* An assignment that needs no code of its own is lost on the debug info of optimised code: at an entry it gives a
 * parameter's new value for the one that was passed, and at a line it may give the value from before or after. Two
 * sources that differ in just that can compile to the same bytes, so this asks the source. Where that is not at hand,
 * it trusts no location that such an assignment is known to leave behind. */
#pragma once
#include "value/description.h"

/* Loses the pieces of @said that may not be the variable's value at the site. */
void cxp_assignments_check(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said);
