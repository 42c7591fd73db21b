#include "base/sort.h"

#include "base/workers.h"

/* Fewer are sorted before a thread has started. */
#define MIN_RUN_ITEMS 2048

typedef struct Sorting {
    char *items;
    size_t count, size;
    GCompareFunc compare;
    size_t run; /* how many items a job has */
} Sorting;

static char *item_at(const Sorting *self, size_t index)
{
    return self->items + MIN(index, self->count) * self->size;
}

static int compare_items(const void *a, const void *b, void *sorting)
{
    return ((const Sorting *)sorting)->compare(a, b);
}

static bool sort_run(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Sorting *self = data;
    size_t first = index * self->run;
    g_qsort_with_data(item_at(self, first), (gint)MIN(self->run, self->count - first), self->size, compare_items, data);
    return true;
}

static bool merge_halves(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    const Sorting *self = data;
    char *to = item_at(self, index * self->run);
    const char *right = item_at(self, index * self->run + self->run / 2), *end = item_at(self, (index + 1) * self->run);
    g_autofree char *copy = g_memdup2(to, (size_t)(right - to));
    for (const char *left = copy; to < right; to += self->size) {
        const char **next = right < end && self->compare(left, right) > 0 ? &right : &left;
        memcpy(to, *next, self->size);
        *next += self->size;
    }
    return true;
}

static size_t divide_up(size_t dividend, size_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static void sort(Sorting *self)
{
    if (self->count <= MIN_RUN_ITEMS) {
        g_qsort_with_data(self->items, (gint)self->count, self->size, compare_items, self);
        return;
    }
    self->run = divide_up(self->count, cxp_workers_count());
    self->run = MAX(self->run, MIN_RUN_ITEMS);
    cxp_workers_run(divide_up(self->count, self->run), sort_run, self);
    while (self->run < self->count) {
        self->run *= 2;
        cxp_workers_run(divide_up(self->count, self->run), merge_halves, self);
    }
}

void cxp_sort_array(GArray *array, GCompareFunc compare)
{
    sort(&(Sorting){
        .items = array->data, .count = array->len, .size = g_array_get_element_size(array), .compare = compare});
}

void cxp_sort_pointers(GPtrArray *array, GCompareFunc compare)
{
    sort(&(Sorting){.items = (char *)array->pdata, .count = array->len, .size = sizeof(void *), .compare = compare});
}
