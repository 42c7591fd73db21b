#include "tracefs/change.h"
#include "tracefs/ledger.h"
#include "tracefs/listing.h"

bool cxp_change_begin(CxpChange *self, CxpEvents *result, const CxxprobeChangeOptions *options, const char *group,
                      GError **error)
{
    *self = (CxpChange){
        options, group, cxp_tracefs_open(true, error), NULL, g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    if (!self->tracefs ||
        !cxp_tracefs_lock(self->tracefs, &options->listener, options->interrupted, options->data, error))
        return false;
    self->listed = group ? cxp_listing_of_group(self->tracefs, group) : cxp_listing_read(self->tracefs, NULL, error);
    if (!self->listed)
        return false;
    g_ptr_array_add(result->lenders, self->listed);
    if (!group)
        cxp_ledger_apply(self->listed);
    return true;
}

static void update_ledger(const CxpChange *self)
{
    /* A record of an event that has gone does no harm, as when another tool deletes it. */
    if (self->group) {
        if (g_hash_table_size(self->gone) == self->listed->events->len)
            cxp_ledger_forget(self->group);
        return;
    }
    g_autoptr(GPtrArray) present = g_ptr_array_copy(self->arrived, NULL, NULL);
    g_autoptr(GPtrArray) changed = g_ptr_array_copy(self->arrived, NULL, NULL);
    for (guint i = 0; i < self->listed->events->len; i++) {
        CxpEvent *event = self->listed->events->pdata[i];
        g_ptr_array_add(g_hash_table_contains(self->gone, event) ? changed : present, event);
    }
    if (changed->len)
        cxp_ledger_update(present, changed, &self->options->listener);
}

void cxp_change_end(CxpChange *self)
{
    if (self->listed && !self->options->dry_run)
        update_ledger(self);
    g_clear_pointer(&self->tracefs, cxp_tracefs_free);
    g_clear_pointer(&self->arrived, g_ptr_array_unref);
    g_clear_pointer(&self->gone, g_hash_table_unref);
}

bool cxp_change_is_interrupted(const CxpChange *self)
{
    return self->options->interrupted && self->options->interrupted(self->options->data);
}

bool cxp_change_delete(CxpChange *self, CxpEvent *event, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (self->options->dry_run || cxp_tracefs_delete(self->tracefs, event->shown.group, event->shown.name, &failure)) {
        event->shown.outcome = CXXPROBE_OUTCOME_REMOVED;
    } else if (failure->code != CXXPROBE_ERROR_ABSENT) {
        event->shown.outcome = CXXPROBE_OUTCOME_LEFT;
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_hash_table_add(self->gone, event);
    return true;
}

char *cxp_change_origin(const char *target, const char *spec)
{
    g_auto(GStrv) words = g_strsplit_set(spec, " \t", -1);
    GString *origin = g_string_new(target);
    for (char **word = words; *word; word++)
        if (**word)
            g_string_append_printf(origin, "\n%s", *word);
    return g_string_free(origin, false);
}

bool cxp_change_came_from(const CxxprobeEvent *event, GHashTable *origins)
{
    g_autofree char *origin = event->spec ? cxp_change_origin(event->target, event->spec) : NULL;
    return origin && g_hash_table_contains(origins, origin);
}
