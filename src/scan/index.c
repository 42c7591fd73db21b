#include "scan/index.h"

#include "base/workers.h"
#include "name/pattern.h"
#include "scan/bodies.h"
#include "scan/origin.h"
#include "scan/pass.h"
#include <pthread.h>

#define DROPPED UINT32_MAX
/* Declarations and names are strewn over more than the processor's caches hold. */
#define LOOK_AHEAD 12

typedef struct Slot {
    CxpOrigin origin; /* 0 if the slot is free */
    uint32_t function;
} Slot;

/* A worker's arrays, reused from unit to unit. */
typedef struct Scratch {
    GArray *found, *definitions; /* from the walk */
    GArray *slots;               /* a hash table of Slot; GHashTable would be a third of the whole scan */
    GArray *function_of;         /* for each found body, its function's index */
    GArray *functions, *bodies;
} Scratch;

typedef struct Scan {
    CxpIndexQuestion question;
    Scratch scratch[CXP_MAX_WORKERS];
    pthread_mutex_t lock;
    CxpIndex *index;
} Scan;

CxpIndex *cxp_index_new(void)
{
    CxpIndex *self = g_new0(CxpIndex, 1);
    self->units = g_array_new(false, true, sizeof(CxpIndexUnit));
    self->blocks = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void cxp_index_free(CxpIndex *self)
{
    if (!self)
        return;
    g_array_unref(self->units);
    g_ptr_array_unref(self->blocks);
    g_free(self);
}

static void reuse(GArray **array, guint element_size)
{
    if (!*array)
        *array = g_array_new(false, false, element_size);
    g_array_set_size(*array, 0);
}

static void scratch_reset(Scratch *self)
{
    reuse(&self->found, sizeof(CxpBody));
    reuse(&self->definitions, sizeof(CxpBody));
    reuse(&self->slots, sizeof(Slot));
    reuse(&self->function_of, sizeof(uint32_t));
    reuse(&self->functions, sizeof(CxpIndexFunction));
    reuse(&self->bodies, sizeof(CxpIndexBody));
}

static void scratch_clear(Scratch *self)
{
    GArray *arrays[] = {self->found, self->definitions, self->slots, self->function_of, self->functions, self->bodies};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays) && arrays[i]; i++)
        g_array_unref(arrays[i]);
}

static Slot *find_slot(GArray *slots, CxpOrigin origin)
{
    size_t mask = slots->len - 1;
    Slot *all = (Slot *)slots->data;
    size_t at = (origin * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & mask;
    while (all[at].origin && all[at].origin != origin)
        at = (at + 1) & mask;
    return &all[at];
}

/* Makes room for @count functions, and puts back those that it has. */
static void resize_slots(GArray *slots, guint count)
{
    g_autofree Slot *old = g_memdup2(slots->data, slots->len * sizeof(Slot));
    guint old_count = slots->len;
    g_array_set_size(slots, 2u << g_bit_storage(count));
    memset(slots->data, 0, slots->len * sizeof(Slot));
    for (guint i = 0; i < old_count; i++)
        if (old[i].origin)
            *find_slot(slots, old[i].origin) = old[i];
}

/* The index of the function that the DIE is a body or a definition of. Its names are read once for each unit. */
static bool function_of(Scratch *scratch, CxpOriginReader *reader, const CxpBody *body, uint32_t *index, GError **error)
{
    CxpOrigin origin = 0;
    if (!cxp_origin_of(reader, body, &origin, error))
        return false;
    Slot *slot = find_slot(scratch->slots, origin);
    *index = slot->origin ? slot->function : scratch->functions->len;
    if (slot->origin)
        return true;
    *slot = (Slot){origin, *index};
    CxpNames names;
    if (!cxp_origin_names(reader, origin, &names, error))
        return false;
    /* Until set_keys(), .linkage_key says whether the linkage name could be anything but mangled. */
    CxpIndexFunction function = {0, !names.is_member, names.name, names.linkage, body->die_offset, CXP_NO_BODY};
    g_array_append_val(scratch->functions, function);
    if (2 * scratch->functions->len > scratch->slots->len)
        resize_slots(scratch->slots, scratch->functions->len);
    return true;
}

static bool gather_functions(Scratch *scratch, CxpUnit *unit, GError **error)
{
    resize_slots(scratch->slots, scratch->definitions->len);
    g_array_set_size(scratch->function_of, scratch->found->len);
    CxpOriginReader reader = {.unit = unit};
    const uint8_t *start = cxp_unit_bytes(unit).data;
    const CxpBody *definitions = (const CxpBody *)scratch->definitions->data;
    for (guint i = 0, unused = 0; i < scratch->definitions->len; i++) {
        if (i + LOOK_AHEAD < scratch->definitions->len) {
            __builtin_prefetch(start + definitions[i + LOOK_AHEAD].die_offset);
            __builtin_prefetch(start + MIN(definitions[i + LOOK_AHEAD].specification, unit->size));
        }
        if (!function_of(scratch, &reader, &definitions[i], &unused, error))
            return false;
    }
    for (guint i = 0; i < scratch->found->len; i++)
        if (!function_of(scratch, &reader, &g_array_index(scratch->found, CxpBody, i),
                         &g_array_index(scratch->function_of, uint32_t, i), error))
            return false;
    return true;
}

static bool set_keys(CxpIndexFunction *function, const CxpTexts *texts)
{
    const char *name = cxp_texts_get(texts, function->name), *linkage = cxp_texts_get(texts, function->linkage);
    function->key = cxp_name_key(name ? name : "");
    bool is_plain = function->linkage_key && linkage && (linkage[0] != '_' || (linkage[1] != 'Z' && linkage[1] != 'R'));
    function->linkage_key = is_plain ? cxp_name_key(linkage) : function->key;
    return (name || !function->name) && (linkage || !function->linkage);
}

/* Marks the functions that are left out, by their DIE offset. */
static bool name_functions(const CxpIndexQuestion *question, GArray *functions, CxpUnit *unit, GError **error)
{
    CxpTexts texts;
    if (!cxp_texts_init(&texts, unit->owner, error))
        return false;
    CxpIndexFunction *all = (CxpIndexFunction *)functions->data;
    bool is_wanted = false;
    for (guint i = 0; i < functions->len; i++) {
        if (i + LOOK_AHEAD < functions->len) {
            const CxpIndexFunction *ahead = &all[i + LOOK_AHEAD];
            __builtin_prefetch(cxp_texts_get(&texts, ahead->name));
            if (ahead->linkage_key)
                __builtin_prefetch(cxp_texts_get(&texts, ahead->linkage));
        }
        if (!set_keys(&all[i], &texts))
            return cxp_unit_fail(unit, all[i].die_offset, "a function's name is outside the table of strings", error);
        if (!question->wants || question->wants(question->data, &all[i], &texts))
            is_wanted = true;
        else if (question->is_narrow)
            all[i].die_offset = DROPPED;
    }
    return !is_wanted || cxp_unit_keep(unit, error);
}

static void link_bodies(Scratch *scratch)
{
    CxpBody *found = (CxpBody *)scratch->found->data;
    for (guint i = 0; i < scratch->found->len; i++) {
        /* From here on, .parent is the outermost body. */
        found[i].parent = found[i].parent == CXP_NO_PARENT ? i : found[found[i].parent].parent;
        uint32_t index = g_array_index(scratch->function_of, uint32_t, i);
        CxpIndexFunction *function = &g_array_index(scratch->functions, CxpIndexFunction, index);
        if (function->die_offset == DROPPED)
            continue;
        CxpIndexBody body = {found[i].die_offset, found[found[i].parent].die_offset, function->last_body};
        function->last_body = scratch->bodies->len;
        g_array_append_val(scratch->bodies, body);
    }
}

static void remove_dropped(GArray *functions)
{
    CxpIndexFunction *all = (CxpIndexFunction *)functions->data;
    guint kept = 0;
    for (guint i = 0; i < functions->len; i++)
        if (all[i].die_offset != DROPPED)
            all[kept++] = all[i];
    g_array_set_size(functions, kept);
}

static void store_unit(Scan *scan, const Scratch *scratch, uint32_t number, bool is_missing)
{
    void *functions = g_memdup2(scratch->functions->data, scratch->functions->len * sizeof(CxpIndexFunction));
    void *bodies = g_memdup2(scratch->bodies->data, scratch->bodies->len * sizeof(CxpIndexBody));
    pthread_mutex_lock(&scan->lock);
    GArray *units = scan->index->units;
    g_array_set_size(units, MAX(units->len, number + 1));
    g_array_index(units, CxpIndexUnit, number) =
        (CxpIndexUnit){functions, bodies, scratch->functions->len, scratch->bodies->len, is_missing};
    g_ptr_array_add(scan->index->blocks, functions);
    g_ptr_array_add(scan->index->blocks, bodies);
    pthread_mutex_unlock(&scan->lock);
}

static bool index_unit(void *data, CxpUnit *unit, CxpUnit *full, unsigned worker, GError **error)
{
    Scan *scan = data;
    Scratch *scratch = &scan->scratch[worker];
    scratch_reset(scratch);
    if (full && !full->type_offset) {
        if (!cxp_bodies_collect(full, scratch->found, scratch->definitions, error) ||
            !gather_functions(scratch, full, error) ||
            !name_functions(&scan->question, scratch->functions, full, error))
            return false;
        link_bodies(scratch);
        remove_dropped(scratch->functions);
    }
    store_unit(scan, scratch, unit->number, !full);
    return true;
}

CxpIndex *cxp_index_scan(CxpUnits *units, CxpSplits *splits, CxpIndexQuestion question, GError **error)
{
    g_autoptr(CxpIndex) index = cxp_index_new();
    Scan scan = {.question = question, .lock = PTHREAD_MUTEX_INITIALIZER, .index = index};
    CxpPass pass = {.units = units, .splits = splits, .visit = index_unit, .data = &scan, .keeps_few = question.wants};
    bool ok = cxp_pass_run(&pass, error);
    for (size_t i = 0; i < CXP_MAX_WORKERS; i++)
        scratch_clear(&scan.scratch[i]);
    return ok ? g_steal_pointer(&index) : NULL;
}
