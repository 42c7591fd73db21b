#include "name/distance.h"

static bool is_same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

unsigned cxp_name_distance(CxpSlice a, CxpSlice b, unsigned limit)
{
    size_t height = cxp_slice_length(a), width = cxp_slice_length(b);
    if (MAX(height, width) > CXP_MAX_DISTANCE_BYTES || MAX(height, width) - MIN(height, width) > limit)
        return limit + 1;
    /* Row i has the distances from a's first i letters to each beginning of b. A swap looks back two rows. */
    unsigned rows[3][CXP_MAX_DISTANCE_BYTES + 1];
    for (unsigned k = 0; k <= width; k++)
        rows[0][k] = k;
    for (unsigned i = 1; i <= height; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        unsigned least = row[0] = i;
        for (unsigned k = 1; k <= width; k++) {
            unsigned changed = above[k - 1] + !is_same_letter(a.at[i - 1], b.at[k - 1]);
            row[k] = MIN(changed, MIN(above[k], row[k - 1]) + 1);
            if (i > 1 && k > 1 && is_same_letter(a.at[i - 1], b.at[k - 2]) && is_same_letter(a.at[i - 2], b.at[k - 1]))
                row[k] = MIN(row[k], two_above[k - 2] + 1);
            least = MIN(least, row[k]);
        }
        if (least > limit)
            return limit + 1;
    }
    return MIN(rows[height % 3][width], limit + 1);
}
