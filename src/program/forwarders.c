#include "program/forwarders.h"

#include "name/symbol.h"
#include "program/references.h"

#define STRETCH_BYTES (UINT64_C(512) << 10)
#define MAX_FORWARDER_BYTES 9 /* endbr64, and a jump */

typedef struct Forwarders {
    GHashTable *stretches; /* those that have been read, by their start */
    GHashTable *by_target; /* a GArray of addresses for each */
} Forwarders;

static void *forwarders_new(CxpProgram *program G_GNUC_UNUSED)
{
    Forwarders *self = g_new(Forwarders, 1);
    self->stretches = g_hash_table_new(NULL, NULL);
    self->by_target = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return self;
}

static void forwarders_free(void *data)
{
    Forwarders *self = data;
    g_hash_table_unref(self->stretches);
    g_hash_table_unref(self->by_target);
    g_free(self);
}

static void read_stretch(Forwarders *self, CxpProgram *program, CxpSymbols *symbols, uint64_t start)
{
    if (!g_hash_table_add(self->stretches, GSIZE_TO_POINTER(start)))
        return;
    g_autoptr(GArray) shortest =
        cxp_symbols_short_functions(symbols, (CxpRange){start, start + STRETCH_BYTES}, MAX_FORWARDER_BYTES);
    for (guint i = 0; i < shortest->len; i++) {
        CxpRange code = g_array_index(shortest, CxpRange, i);
        gpointer target = GSIZE_TO_POINTER(cxp_references_first_jump(program, code));
        if (!target)
            continue;
        if (!g_hash_table_contains(self->by_target, target))
            g_hash_table_insert(self->by_target, target, g_array_new(false, false, sizeof code.start));
        GArray *sources = g_hash_table_lookup(self->by_target, target);
        if (!sources->len || g_array_index(sources, uint64_t, sources->len - 1) != code.start)
            g_array_append_val(sources, code.start);
    }
}

GPtrArray *cxp_forwarders_to(CxpProgram *program, uint64_t entry)
{
    Forwarders *self = cxp_program_attachment(program, forwarders_new, forwarders_free);
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), NULL);
    CxpRange near = {entry - MIN(entry, STRETCH_BYTES), entry + MIN(~entry, STRETCH_BYTES)};
    for (uint64_t stretch = near.start / STRETCH_BYTES; stretch <= near.end / STRETCH_BYTES; stretch++)
        read_stretch(self, program, symbols, stretch * STRETCH_BYTES);
    GPtrArray *found = g_ptr_array_new();
    const GArray *sources = g_hash_table_lookup(self->by_target, GSIZE_TO_POINTER(entry));
    for (guint i = 0; sources && i < sources->len; i++) {
        uint64_t source = g_array_index(sources, uint64_t, i);
        g_autoptr(GPtrArray) names = cxp_symbols_starting_at(symbols, source);
        for (guint k = 0; k < names->len && cxp_range_holds(near, source); k++)
            if (cxp_symbol_role(((const CxpSymbol *)names->pdata[k])->name) < CXP_ROLE_THUNK)
                g_ptr_array_add(found, names->pdata[k]);
    }
    return found;
}
