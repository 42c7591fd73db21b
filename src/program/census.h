/* The details of listed functions: their signatures, where they are declared, and how many sites each has. */
#pragma once
#include "program/listing.h"

/* CxxprobeFunction, in the order of CxxprobeFunctionList. They borrow from @program and from @listing. */
GArray *cxp_census_take(CxpProgram *program, const CxpListing *listing, GError **error);
