#include "live/tracefs_fetch.h"
#include "probe/field.h"

static const struct {
    const char *name;
    const char *filler; /* for a field that only other points of the event need */
    unsigned size;
} TYPES[CXP_FIELD_TYPES] = {
    [CXP_FIELD_64] = {"x64", "\\0", 8},
    [CXP_FIELD_32] = {"x32", "\\0", 4},
    [CXP_FIELD_16] = {"x16", "\\0", 2},
    [CXP_FIELD_8] = {"x8", "\\0", 1},
    [CXP_FIELD_STRING] = {"string", "$comm", 4},
    [CXP_FIELD_BLOCK] = {"x8[" G_STRINGIFY(CXP_MAX_ELEMENTS) "]", "+0($stack)", CXP_MAX_ELEMENTS},
};

typedef struct Field {
    CxpFieldType type;
    unsigned index; /* among those of its type */
} Field;

/* The fields of one read. */
typedef struct Plan {
    GArray *guards; /* Field: pointers on the way to the number, and then to the data */
    guint number_guards;
    Field number;      /* the number, or the length of bytes */
    uint64_t constant; /* what it is instead, if @is_constant */
    bool is_constant;
    Field data;                        /* the string, or the first block */
    Field number_witness, end_witness; /* strings at the last byte of the number, and of bytes of a fixed length */
    bool has_number_witness, has_end_witness;
} Plan;

struct CxpFetch {
    const CxpPoint *point;
    GPtrArray *fetches[CXP_FIELD_TYPES]; /* the text of each field */
    Field thread_name;
    Plan *plans; /* one for each read */
};

/* Making the fields */

/* Takes over @text. Blocks are never shared, so that those of one read follow each other. */
static Field add_text(CxpFetch *self, CxpFieldType type, char *text)
{
    Field field = {type, self->fetches[type]->len};
    if (type != CXP_FIELD_BLOCK &&
        g_ptr_array_find_with_equal_func(self->fetches[type], text, g_str_equal, &field.index))
        g_free(text);
    else
        g_ptr_array_add(self->fetches[type], text);
    return field;
}

/* Adds a field for what the first @steps of @formula give or, if @in_memory, for what is @offset bytes past that. */
static bool add_field(CxpFetch *self, CxpFieldType type, const CxpFormula *formula, guint steps, bool in_memory,
                      uint64_t offset, Field *field, GError **error)
{
    g_autoptr(CxpFormula) part = g_array_set_size(cxp_formula_copy(formula), steps);
    char name[] = "value";
    CxpValue value = {.name = name,
                      .expression = name,
                      .kind = CXP_VALUE_HEX,
                      .formula = cxp_formula_offset(part, offset),
                      .in_memory = in_memory,
                      .size = 8};
    g_autoptr(CxpField) rendered = cxp_field_new(self->point->program, self->point->site, &value, error);
    if (rendered)
        *field = add_text(self, type, g_steal_pointer(&rendered->fetch));
    return rendered != NULL;
}

static CxpFieldType type_of_load(CxpStep load)
{
    return load.number == 8   ? CXP_FIELD_64
           : load.number == 4 ? CXP_FIELD_32
           : load.number == 2 ? CXP_FIELD_16
                              : CXP_FIELD_8;
}

static bool add_guards(CxpFetch *self, Plan *plan, const CxpFormula *address, guint steps, GError **error)
{
    for (guint i = 0; i < steps; i++) {
        if (cxp_formula_step(address, i).operation != CXP_OP_LOAD)
            continue;
        Field guard;
        if (!add_field(self, CXP_FIELD_64, address, i, true, 0, &guard, error))
            return false;
        g_array_append_val(plan->guards, guard);
    }
    return true;
}

/* The stack and the program's own variables are always there. */
static bool may_fault(const CxpFormula *address, guint steps)
{
    for (guint i = 0; i < steps; i++) {
        CxpStep step = cxp_formula_step(address, i);
        if (step.operation == CXP_OP_LOAD || step.operation == CXP_OP_CONSTANT ||
            (step.operation == CXP_OP_REGISTER && step.number != cxp_host_arch()->stack_pointer))
            return true;
    }
    return false;
}

static bool plan_number(CxpFetch *self, Plan *plan, const CxpFormula *formula, GError **error)
{
    plan->is_constant = cxp_formula_as_constant(formula, &plan->constant);
    if (plan->is_constant)
        return true;
    guint steps = formula->len - 1;
    CxpStep last = cxp_formula_step(formula, steps);
    if (last.operation != CXP_OP_LOAD)
        return add_field(self, CXP_FIELD_64, formula, formula->len, false, 0, &plan->number, error);
    if (!add_guards(self, plan, formula, steps, error))
        return false;
    plan->number_guards = plan->guards->len;
    plan->has_number_witness = may_fault(formula, steps);
    /* The top byte is mostly 0, which keeps the string short. */
    return add_field(self, type_of_load(last), formula, steps, true, 0, &plan->number, error) &&
           (!plan->has_number_witness ||
            add_field(self, CXP_FIELD_STRING, formula, steps, true, last.number - 1, &plan->number_witness, error));
}

static bool plan_blocks(CxpFetch *self, Plan *plan, const CxpRead *read, GError **error)
{
    const CxpFormula *address = read->formula;
    plan->data = (Field){CXP_FIELD_BLOCK, self->fetches[CXP_FIELD_BLOCK]->len};
    for (uint32_t offset = 0; offset < read->capacity; offset += CXP_MAX_ELEMENTS) {
        Field block;
        if (!add_field(self, CXP_FIELD_BLOCK, address, address->len, true, offset, &block, error))
            return false;
    }
    plan->has_end_witness = plan->is_constant && plan->constant;
    return !plan->has_end_witness || add_field(self, CXP_FIELD_STRING, address, address->len, true,
                                               MIN(plan->constant, read->capacity) - 1, &plan->end_witness, error);
}

static bool plan_read(CxpFetch *self, Plan *plan, const CxpRead *read, GError **error)
{
    if (read->kind == CXP_READ_NUMBER)
        return plan_number(self, plan, read->formula, error);
    if ((read->kind == CXP_READ_BYTES && !plan_number(self, plan, read->length, error)) ||
        !add_guards(self, plan, read->formula, read->formula->len, error))
        return false;
    if (read->kind == CXP_READ_STRING)
        return add_field(self, CXP_FIELD_STRING, read->formula, read->formula->len, true, 0, &plan->data, error);
    return plan_blocks(self, plan, read, error);
}

CxpFetch *cxp_fetch_new(const CxpPoint *point, uint32_t index, GError **error)
{
    g_autoptr(CxpFetch) self = g_new0(CxpFetch, 1);
    self->point = point;
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        self->fetches[type] = g_ptr_array_new_with_free_func(g_free);
    add_text(self, CXP_FIELD_64, g_strdup_printf("\\%u", index));
    self->thread_name = add_text(self, CXP_FIELD_STRING, g_strdup("$comm"));

    self->plans = g_new0(Plan, point->reads->len);
    for (guint i = 0; i < point->reads->len; i++)
        self->plans[i].guards = g_array_new(false, false, sizeof(Field));
    for (guint i = 0; i < point->reads->len; i++)
        if (!plan_read(self, &self->plans[i], &g_array_index(point->reads, CxpRead, i), error))
            return NULL;
    return g_steal_pointer(&self);
}

void cxp_fetch_free(CxpFetch *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->point->reads->len; i++)
        g_array_unref(self->plans[i].guards);
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        g_ptr_array_unref(self->fetches[type]);
    g_free(self->plans);
    g_free(self);
}

CxpEventLayout cxp_fetch_layout(const CxpFetch *self)
{
    CxpEventLayout layout;
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        layout.counts[type] = self->fetches[type]->len;
    return layout;
}

void cxp_fetch_append(const CxpFetch *self, const CxpEventLayout *layout, GString *definition)
{
    unsigned number = 0;
    for (int type = 0; type < CXP_FIELD_TYPES; type++) {
        const GPtrArray *fetches = self->fetches[type];
        for (unsigned i = 0; i < layout->counts[type]; i++)
            g_string_append_printf(definition, " f%u=%s:%s", number++,
                                   i < fetches->len ? (const char *)fetches->pdata[i] : TYPES[type].filler,
                                   TYPES[type].name);
    }
}

/* Reading them */

typedef struct Entry {
    CxpBytes bytes;
    size_t starts[CXP_FIELD_TYPES];
} Entry;

static CxpReader reader_of(const Entry *entry, Field field)
{
    return cxp_reader_at(entry->bytes, entry->starts[field.type] + (size_t)field.index * TYPES[field.type].size);
}

static uint64_t number_of(const Entry *entry, Field field)
{
    CxpReader reader = reader_of(entry, field);
    return cxp_reader_uint(&reader, TYPES[field.type].size);
}

/* With its NUL; empty if it could not be read. The field holds the length and the place. */
static CxpBytes string_of(const Entry *entry, Field field)
{
    uint64_t location = number_of(entry, field);
    CxpReader reader = cxp_reader_at(entry->bytes, location & UINT16_MAX);
    const uint8_t *text = cxp_reader_take(&reader, location >> 16);
    return (CxpBytes){text, reader.failed ? 0 : location >> 16};
}

static bool guards_hold(const Entry *entry, const Plan *plan, guint count)
{
    for (guint i = 0; i < count; i++)
        if (!number_of(entry, g_array_index(plan->guards, Field, i)))
            return false;
    return true;
}

static bool decode_number(const Entry *entry, const Plan *plan, CxpSlot *slot)
{
    if (!guards_hold(entry, plan, plan->number_guards))
        return false;
    slot->number = plan->is_constant ? plan->constant : number_of(entry, plan->number);
    return slot->number || !plan->has_number_witness || string_of(entry, plan->number_witness).size;
}

static bool decode_string(const Entry *entry, const Plan *plan, const CxpRead *read, CxpSlot *slot)
{
    CxpBytes text = string_of(entry, plan->data);
    if (!text.size || !guards_hold(entry, plan, plan->guards->len))
        return false;
    slot->size = (uint32_t)MIN(text.size, read->capacity);
    memcpy(slot->bytes, text.data, slot->size);
    return true;
}

static bool decode_bytes(const Entry *entry, const Plan *plan, const CxpRead *read, CxpSlot *slot)
{
    slot->size = (uint32_t)MIN(slot->number, read->capacity);
    if (!slot->size)
        return true;
    CxpReader reader = reader_of(entry, plan->data);
    const uint8_t *bytes = cxp_reader_take(&reader, slot->size);
    if (!bytes || !guards_hold(entry, plan, plan->guards->len))
        return false;
    memcpy(slot->bytes, bytes, slot->size);
    return bytes[slot->size - 1] || (plan->has_end_witness && string_of(entry, plan->end_witness).size);
}

static bool decode_read(const Entry *entry, const Plan *plan, const CxpRead *read, CxpSlot *slot)
{
    if (read->kind == CXP_READ_STRING)
        return decode_string(entry, plan, read, slot);
    return decode_number(entry, plan, slot) && (read->kind != CXP_READ_BYTES || decode_bytes(entry, plan, read, slot));
}

void cxp_fetch_decode(const CxpFetch *self, const CxpEventLayout *layout, CxpBytes bytes, size_t start,
                      CxpLiveRecord *record)
{
    Entry entry = {.bytes = bytes};
    for (int type = 0; type < CXP_FIELD_TYPES; type++) {
        entry.starts[type] = start;
        start += (size_t)layout->counts[type] * TYPES[type].size;
    }
    CxpBytes name = string_of(&entry, self->thread_name);
    if (name.size)
        memcpy(record->thread_name, name.data, MIN(name.size, sizeof record->thread_name - 1));
    for (guint i = 0; i < self->point->reads->len; i++) {
        const CxpRead *read = &g_array_index(self->point->reads, CxpRead, i);
        CxpSlot *slot = (CxpSlot *)((uint8_t *)record + read->slot);
        slot->failed = !decode_read(&entry, &self->plans[i], read, slot);
    }
}
