/* The Itanium ABI gives a constructor or destructor several entry points: C1 to C4, and D0 to D4. */
#pragma once
#include <stdbool.h>

enum {
    CXP_NO_VARIANT = -1,
    CXP_VARIANT_DELETING = 0,
    CXP_VARIANT_UNIFIED = 4,
};

/* That digit, or CXP_NO_VARIANT for any other function. */
int cxp_symbol_variant(const char *symbol);
/* Whether it is a constructor that comes from `using Base::Base`. */
bool cxp_symbol_is_inherited(const char *symbol);
