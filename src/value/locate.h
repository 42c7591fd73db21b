/* Where a variable is at a site. The debug info is taken at its word only where that word is known to hold. */
#pragma once
#include "value/scene.h"

/* A variable that has no place here gives lost pieces. It fails only on damage. */
CxpLocation *cxp_locate(CxpScene *scene, const CxpVariable *variable, GError **error);
/* The same for what an optimised-out pointer points to, which may be a variable of a caller that inlined this copy. */
CxpLocation *cxp_locate_target(const CxpScene *scene, const CxpVariable *variable, GError **error);
/* The address at which unoptimised code has put its parameters into their slots; 0 if it is not known. */
uint64_t cxp_locate_end_of_prologue(const CxpScene *scene);
/* The CxpRange in which the debug info gives it a location. */
GArray *cxp_locate_ranges(const CxpScene *scene, const CxpVariable *variable, GError **error);
