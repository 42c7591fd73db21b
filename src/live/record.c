#include "live/record.h"

static void read_clear(gpointer data)
{
    CxpRead *self = data;
    g_clear_pointer(&self->formula, cxp_formula_free);
    g_clear_pointer(&self->length, cxp_formula_free);
}

void cxp_point_init(CxpPoint *self)
{
    *self = (CxpPoint){.reads = g_array_new(false, false, sizeof(CxpRead)), .record_size = sizeof(CxpLiveRecord)};
    g_array_set_clear_func(self->reads, read_clear);
}

void cxp_point_clear(CxpPoint *self)
{
    g_clear_pointer(&self->reads, g_array_unref);
}

static bool reads_equal(const CxpRead *a, const CxpRead *b)
{
    return a->kind == b->kind && a->capacity == b->capacity && cxp_formula_equal(a->formula, b->formula) &&
           (!a->length || cxp_formula_equal(a->length, b->length));
}

uint32_t cxp_point_add_read(CxpPoint *self, CxpRead read)
{
    for (guint i = 0; i < self->reads->len; i++) {
        const CxpRead *earlier = &g_array_index(self->reads, CxpRead, i);
        if (reads_equal(earlier, &read)) {
            read_clear(&read);
            return earlier->slot;
        }
    }
    read.slot = self->record_size;
    self->record_size += (uint32_t)sizeof(CxpSlot) + cxp_align8(read.capacity);
    g_array_append_val(self->reads, read);
    return read.slot;
}

uint32_t cxp_point_add_register(CxpPoint *self, unsigned number)
{
    return cxp_point_add_read(self, (CxpRead){CXP_READ_NUMBER, .formula = cxp_formula_new(CXP_OP_REGISTER, number)});
}

const CxpArch *cxp_host_arch(void)
{
#ifdef __x86_64__
    return cxp_arch_for(EM_X86_64, NULL);
#else
    return cxp_arch_for(EM_AARCH64, NULL);
#endif
}
