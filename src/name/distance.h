/* How far apart two names are, to suggest what was meant. */
#pragma once
#include "name/slice.h"

/* Longer words are far from all others. */
#define CXP_MAX_DISTANCE_BYTES 256

/* The letters to add, drop, change or swap with a neighbour, whatever their case; @limit + 1 if they are more. */
unsigned cxp_name_distance(CxpSlice a, CxpSlice b, unsigned limit);
