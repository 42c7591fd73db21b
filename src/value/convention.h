/* Where the calling conventions of x86-64 (System V and Microsoft's) and aarch64 (AAPCS64) put arguments and results,
 * given their types. It answers where the debug info is silent: for results, and for parameters that have yet to reach
 * their place. */
#pragma once
#include "value/scene.h"

/* ms_abi passes this many arguments in registers, from %rcx on. */
#define CXP_MICROSOFT_REGISTERS 4
#define CXP_FIRST_MICROSOFT_ARGUMENT 2

/* A CxpLocation at the function's entry for each of the scene's parameters, in their order. It ends early at a type
 * that it is not sure of. */
GPtrArray *cxp_convention_parameters(const CxpScene *scene);
/* Where a result of @type is when the function returns. */
CxpLocation *cxp_convention_result(const CxpScene *scene, const CxpType *type);
/* Whether an argument of @type is a pointer to a copy that the caller has made. */
bool cxp_convention_passes_pointer(const CxpScene *scene, const CxpType *type);
/* Whether a class travels in registers although it has a destructor or a copy constructor of its own. */
bool cxp_convention_is_trivial_abi(const CxpScene *scene, const CxpType *type);
