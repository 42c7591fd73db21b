#include "live/agenda.h"
#include <inttypes.h>

static void watch_free(void *data)
{
    CxpWatch *self = data;
    g_clear_pointer(&self->decoders, g_ptr_array_unref);
    cxp_hit_filter_free(self->filter);
    g_free(self);
}

void cxp_agenda_init(CxpAgenda *self)
{
    *self = (CxpAgenda){
        .points = g_array_new(false, false, sizeof(CxpPoint)),
        .watches = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .tally = cxp_tally_new(),
    };
    g_array_set_clear_func(self->points, (GDestroyNotify)cxp_point_clear);
}

void cxp_agenda_clear(CxpAgenda *self)
{
    g_ptr_array_unref(self->watches);
    g_array_unref(self->points);
    g_hash_table_unref(self->by_place);
    cxp_tally_free(self->tally);
}

/* The kernel knows a probe by its inode, so two paths to a file are one place. */
static guint find_point(CxpAgenda *self, const CxpWatch *watch)
{
    const CxpBinary *binary = cxp_program_binary(watch->program);
    const struct stat *file = cxp_elf_file_stat(cxp_binary_file(binary));
    g_autofree char *place = g_strdup_printf("%jx %jx %" PRIx64 " %d", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
                                             watch->site->file_offset, watch->on_return);
    void *index;
    if (g_hash_table_lookup_extended(self->by_place, place, NULL, &index))
        return GPOINTER_TO_UINT(index);

    CxpPoint point;
    cxp_point_init(&point);
    point.path = cxp_binary_path(binary);
    point.file_offset = watch->site->file_offset;
    point.on_return = watch->on_return;
    point.is_emulated = watch->site->is_emulated;
    point.program = watch->program;
    point.site = watch->site;
    g_hash_table_insert(self->by_place, g_steal_pointer(&place), GUINT_TO_POINTER(self->points->len));
    g_array_append_val(self->points, point);
    g_ptr_array_add(self->watches, g_ptr_array_new_with_free_func(watch_free));
    return self->points->len - 1;
}

static bool is_exit(const CxpSite *site)
{
    return site->kind == CXP_SITE_RETURN || site->kind == CXP_SITE_TAIL_CALL;
}

/* Hits at one instruction come as they do in the source: a function before what is inlined into it, and exits last. A
 * DIE lies before those inside it. */
static int compare_watches(const CxpWatch *a, const CxpWatch *b)
{
    const CxpInstance *left = a->site->instance, *right = b->site->instance;
    int order = cxp_compare(a->role, b->role);
    if (!order)
        order = is_exit(a->site) - is_exit(b->site);
    if (!order && left && right && left->has_die && right->has_die)
        order = cxp_compare((uintptr_t)left->die.addr, (uintptr_t)right->die.addr);
    return order;
}

CxpWatch *cxp_agenda_add(CxpAgenda *self, CxpWatch watch, CxpPoint **added_to)
{
    guint index = find_point(self, &watch), place = 0;
    GPtrArray *watches = self->watches->pdata[index];
    for (guint i = 0; i < watches->len; i++) {
        const CxpWatch *other = watches->pdata[i];
        if (other->role == watch.role && other->traced == watch.traced && other->body == watch.body)
            return NULL;
        if (compare_watches(other, &watch) <= 0)
            place = i + 1;
    }
    CxpPoint *point = &g_array_index(self->points, CxpPoint, index);
    if (watch.site->semaphore_offset)
        point->semaphore_offset = watch.site->semaphore_offset;
    if (watch.site->semaphore_to_raise)
        point->semaphore_site = watch.site;
    if (watch.site->kind == CXP_SITE_TAIL_CALL && watch.site->condition != CXP_NO_CONDITION)
        watch.flags = cxp_point_add_register(point, CXP_REGISTER_FLAGS);
    if (watch.body != CXP_UNTIMED)
        watch.stack_pointer = cxp_point_add_register(point, cxp_host_arch()->stack_pointer);
    g_ptr_array_insert(watches, (int)place, g_memdup2(&watch, sizeof watch));
    if (added_to)
        *added_to = point;
    return watches->pdata[place];
}

bool cxp_watch_applies(const CxpWatch *self, const CxpLiveRecord *record)
{
    return !self->flags ||
           cxp_arch_condition_holds(self->site->condition, cxp_record_slot(record, self->flags)->number);
}
