/* A stable sort that uses all cores where there is much to sort. */
#pragma once
#include <glib.h>

/* As g_array_sort() and g_ptr_array_sort(). @compare is called on any thread. */
void cxp_sort_array(GArray *array, GCompareFunc compare);
void cxp_sort_pointers(GPtrArray *array, GCompareFunc compare);
