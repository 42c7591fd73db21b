#include "live/tracefs_fetch.h"
#include "base/kernel.h"
#include "value/field.h"

/* More than the kernel follows. */
#define MAX_GUARDS 16

static const struct {
    const char *name;
    const char *filler; /* for a field that only other points of the event need */
    unsigned size;
} TYPES[CXP_FIELD_TYPES] = {
    [CXP_FIELD_POINT] = {"x64", "\\0", 8},
    [CXP_FIELD_STRING] = {"string", "$comm", 4},
    [CXP_FIELD_64] = {"x64", "\\0", 8},
    [CXP_FIELD_32] = {"x32", "\\0", 4},
    [CXP_FIELD_16] = {"x16", "\\0", 2},
    [CXP_FIELD_8] = {"x8", "\\0", 1},
    [CXP_FIELD_BLOCK] = {"x8[" G_STRINGIFY(CXP_MAX_ELEMENTS) "]", "+0($stack)", CXP_MAX_ELEMENTS},
};

typedef struct Field {
    CxpFieldType type;
    unsigned index; /* among those of its type */
} Field;

/* The fields for what lies at one address. */
typedef struct Load {
    Field data;               /* the number, the string, or the first block */
    Field guards[MAX_GUARDS]; /* the pointers on the way */
    unsigned guard_count;
    Field witness; /* a string at the last byte */
    bool has_witness;
} Load;

/* A formula as a tree, whose registers and loads are fields. */
typedef struct Node {
    CxpStep step;
    struct Node *operands[3];
    Load load;
} Node;

typedef struct Plan {
    const Node *number; /* the number, or the length of bytes */
    const Node *choice; /* unless it is NULL: which of @texts to take */
    Load texts[2];
    bool is_possible;
} Plan;

struct CxpFetch {
    const CxpPoint *point;
    GPtrArray *fetches[CXP_FIELD_TYPES]; /* the text of each field */
    GPtrArray *nodes;
    Field thread_name;
    Plan *plans; /* one for each read */
};

/* Making the fields */

/* The steps of a formula that give one number. */
typedef struct Steps {
    const CxpStep *first, *end;
} Steps;

static Steps steps_of(const CxpFormula *formula)
{
    return (Steps){(const CxpStep *)formula->data, (const CxpStep *)formula->data + formula->len};
}

/* Those that end at @end. */
static Steps steps_before(const CxpStep *end)
{
    const CxpStep *first = end;
    for (unsigned missing = 1; missing; missing--)
        missing += cxp_operation_operands((--first)->operation);
    return (Steps){first, end};
}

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

/* Adds a field for what @steps give or, if @in_memory, for what is @offset bytes past that. */
static bool add_field(CxpFetch *self, CxpFieldType type, Steps steps, bool in_memory, uint64_t offset, Field *field)
{
    g_autoptr(CxpFormula) formula = g_array_new(false, false, sizeof(CxpStep));
    g_array_append_vals(formula, steps.first, (guint)(steps.end - steps.first));
    char name[] = "value";
    CxpValue value = {.name = name,
                      .expression = name,
                      .kind = CXP_VALUE_HEX,
                      .formula = cxp_formula_offset(formula, offset),
                      .in_memory = in_memory,
                      .size = 8};
    g_autoptr(CxpField) rendered = cxp_field_new(self->point->program, self->point->site, &value, NULL);
    if (rendered)
        *field = add_text(self, type, g_steal_pointer(&rendered->fetch));
    return rendered != NULL;
}

/* The stack and the program's own variables are always there. */
static bool may_fault(Steps address)
{
    for (const CxpStep *step = address.first; step < address.end; step++)
        if (step->operation == CXP_OP_LOAD || step->operation == CXP_OP_CONSTANT ||
            (step->operation == CXP_OP_REGISTER && step->number != cxp_host_arch()->stack_pointer))
            return true;
    return false;
}

/* @size is 0 if it is not fixed. A number's last byte is mostly 0, which keeps the witness short. */
static bool plan_load(CxpFetch *self, Load *load, CxpFieldType type, Steps address, uint64_t size)
{
    if (!add_field(self, type, address, true, 0, &load->data))
        return false;
    for (const CxpStep *step = address.first; step < address.end; step++)
        if (step->operation == CXP_OP_LOAD &&
            (load->guard_count == MAX_GUARDS ||
             !add_field(self, CXP_FIELD_64, steps_before(step), true, 0, &load->guards[load->guard_count++])))
            return false;
    load->has_witness = size && may_fault(address);
    return !load->has_witness || add_field(self, CXP_FIELD_STRING, address, true, size - 1, &load->witness);
}

static CxpFieldType type_of_size(uint64_t size)
{
    return size == 8 ? CXP_FIELD_64 : size == 4 ? CXP_FIELD_32 : size == 2 ? CXP_FIELD_16 : CXP_FIELD_8;
}

static Node *plan_number(CxpFetch *self, Steps steps)
{
    Node *node = g_new0(Node, 1);
    g_ptr_array_add(self->nodes, node);
    const CxpStep *last = steps.end - 1;
    node->step = *last;
    if (last->operation == CXP_OP_REGISTER)
        return add_field(self, CXP_FIELD_64, steps, false, 0, &node->load.data) ? node : NULL;
    if (last->operation == CXP_OP_LOAD)
        return plan_load(self, &node->load, type_of_size(last->number), steps_before(last), last->number) ? node : NULL;
    for (unsigned i = cxp_operation_operands(last->operation); i-- > 0; last = steps.first) {
        steps = steps_before(last);
        node->operands[i] = plan_number(self, steps);
        if (!node->operands[i])
            return NULL;
    }
    return node;
}

static bool plan_text(CxpFetch *self, Load *load, const CxpRead *read, Steps address)
{
    if (read->kind == CXP_READ_STRING)
        return plan_load(self, load, CXP_FIELD_STRING, address, 0);
    uint64_t length;
    bool is_fixed = cxp_formula_as_constant(read->length, &length);
    bool is_possible = plan_load(self, load, CXP_FIELD_BLOCK, address, is_fixed ? MIN(length, read->capacity) : 0);
    Field block;
    for (uint32_t offset = CXP_MAX_ELEMENTS; is_possible && offset < read->capacity; offset += CXP_MAX_ELEMENTS)
        is_possible = add_field(self, CXP_FIELD_BLOCK, address, true, offset, &block);
    return is_possible;
}

static bool plan_read(CxpFetch *self, Plan *plan, const CxpRead *read)
{
    Steps steps = steps_of(read->formula);
    if (read->kind == CXP_READ_NUMBER)
        return (plan->number = plan_number(self, steps));
    if (read->kind == CXP_READ_BYTES && !(plan->number = plan_number(self, steps_of(read->length))))
        return false;
    if (steps.end[-1].operation != CXP_OP_SELECT)
        return plan_text(self, &plan->texts[0], read, steps);
    /* libc++ has a string's text in one of two places. */
    Steps if_clear = steps_before(steps.end - 1), if_set = steps_before(if_clear.first);
    return (plan->choice = plan_number(self, steps_before(if_set.first))) &&
           plan_text(self, &plan->texts[0], read, if_clear) && plan_text(self, &plan->texts[1], read, if_set);
}

CxpFetch *cxp_fetch_new(const CxpPoint *point, uint32_t index)
{
    CxpFetch *self = g_new(CxpFetch, 1);
    *self =
        (CxpFetch){point, .nodes = g_ptr_array_new_with_free_func(g_free), .plans = g_new0(Plan, point->reads->len)};
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        self->fetches[type] = g_ptr_array_new_with_free_func(g_free);
    add_text(self, CXP_FIELD_POINT, g_strdup_printf("\\%u", index));
    self->thread_name = add_text(self, CXP_FIELD_STRING, g_strdup("$comm"));
    for (guint i = 0; i < point->reads->len; i++)
        self->plans[i].is_possible = plan_read(self, &self->plans[i], &g_array_index(point->reads, CxpRead, i));
    if (self->fetches[CXP_FIELD_STRING]->len > 1)
        g_ptr_array_add(self->fetches[CXP_FIELD_STRING], g_strdup("$comm"));
    return self;
}

void cxp_fetch_free(CxpFetch *self)
{
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        g_ptr_array_unref(self->fetches[type]);
    g_ptr_array_unref(self->nodes);
    g_free(self->plans);
    g_free(self);
}

bool cxp_fetch_is_whole(const CxpFetch *self)
{
    for (guint i = 0; i < self->point->reads->len; i++)
        if (!self->plans[i].is_possible)
            return false;
    return true;
}

CxpEventLayout cxp_fetch_layout(const CxpFetch *self)
{
    CxpEventLayout layout;
    for (int type = 0; type < CXP_FIELD_TYPES; type++)
        layout.counts[type] = self->fetches[type]->len;
    return layout;
}

bool cxp_event_layout_fits(const CxpEventLayout *self)
{
    size_t count = 0, size = 0;
    for (int type = 0; type < CXP_FIELD_TYPES; type++) {
        count += self->counts[type];
        size += (size_t)self->counts[type] * TYPES[type].size;
    }
    return count <= CXP_MAX_FIELDS && size <= cxp_kernel_running().max_field_bytes;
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
    unsigned cut_string; /* the index of the one that took the last of the room, or UINT_MAX */
    uint64_t bias;       /* from link-time to run-time addresses */
    bool failed;         /* a load has, during this read */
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

static unsigned find_cut_string(const Entry *entry, unsigned count)
{
    unsigned end = count;
    while (end && !string_of(entry, (Field){CXP_FIELD_STRING, end - 1}).size)
        end--;
    return end == count ? UINT_MAX : end - 1;
}

static void check_load(Entry *entry, const Load *load, bool gave_zero)
{
    for (unsigned i = 0; i < load->guard_count; i++)
        entry->failed |= !number_of(entry, load->guards[i]);
    entry->failed |= gave_zero && load->has_witness && !string_of(entry, load->witness).size;
}

static uint64_t evaluate(Entry *entry, const Node *node)
{
    uint64_t operands[G_N_ELEMENTS(node->operands)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(operands) && node->operands[i]; i++)
        operands[i] = evaluate(entry, node->operands[i]);
    switch (node->step.operation) {
    case CXP_OP_REGISTER:
    case CXP_OP_LOAD: {
        uint64_t number = number_of(entry, node->load.data);
        check_load(entry, &node->load, !number);
        return number;
    }
    case CXP_OP_CONSTANT:
    case CXP_OP_OFFSET:
        return operands[0] + node->step.number;
    case CXP_OP_ADDRESS:
        return entry->bias + node->step.number;
    case CXP_OP_SELECT:
        return operands[0] ? operands[1] : operands[2];
    default:
        return cxp_operation_apply(node->step.operation, operands[0], operands[1]);
    }
}

static void decode_string(Entry *entry, const Load *load, const CxpRead *read, CxpSlot *slot)
{
    CxpBytes text = string_of(entry, load->data);
    check_load(entry, load, false);
    entry->failed |= !text.size || (load->data.index == entry->cut_string && text.size <= read->capacity);
    slot->size = (uint32_t)MIN(text.size, read->capacity);
    if (slot->size)
        memcpy(slot->bytes, text.data, slot->size);
}

/* No witness can stand at the end of bytes whose number varies, so those that end in a 0 are not believed. */
static void decode_bytes(Entry *entry, const Load *load, const CxpRead *read, CxpSlot *slot)
{
    slot->size = (uint32_t)MIN(slot->number, read->capacity);
    CxpReader reader = reader_of(entry, load->data);
    const uint8_t *bytes = cxp_reader_take(&reader, slot->size);
    entry->failed |= !bytes;
    if (!bytes || !slot->size)
        return;
    memcpy(slot->bytes, bytes, slot->size);
    bool ends_in_zero = !bytes[slot->size - 1];
    check_load(entry, load, ends_in_zero);
    uint64_t length;
    entry->failed |= ends_in_zero && !cxp_formula_as_constant(read->length, &length);
}

static void decode_read(Entry *entry, const Plan *plan, const CxpRead *read, CxpSlot *slot)
{
    slot->number = plan->number ? evaluate(entry, plan->number) : 0;
    const Load *text = &plan->texts[plan->choice && evaluate(entry, plan->choice)];
    if (read->kind == CXP_READ_STRING)
        decode_string(entry, text, read, slot);
    else if (read->kind == CXP_READ_BYTES)
        decode_bytes(entry, text, read, slot);
}

void cxp_fetch_decode(const CxpFetch *self, const CxpEventLayout *layout, CxpBytes bytes, size_t start,
                      uint64_t site_address, CxpLiveRecord *record)
{
    Entry entry = {.bytes = bytes};
    for (int type = 0; type < CXP_FIELD_TYPES; type++) {
        entry.starts[type] = start;
        start += (size_t)layout->counts[type] * TYPES[type].size;
    }
    entry.cut_string = find_cut_string(&entry, self->fetches[CXP_FIELD_STRING]->len);
    CxpBytes name = string_of(&entry, self->thread_name);
    if (name.size)
        memcpy(record->thread_name, name.data, MIN(name.size, sizeof record->thread_name - 1));
    for (guint i = 0; i < self->point->reads->len; i++) {
        const CxpRead *read = &g_array_index(self->point->reads, CxpRead, i);
        CxpSlot *slot = (CxpSlot *)((uint8_t *)record + read->slot);
        entry.bias = site_address - self->point->site->addr;
        entry.failed = !self->plans[i].is_possible;
        if (!entry.failed)
            decode_read(&entry, &self->plans[i], read, slot);
        slot->failed = entry.failed;
    }
}
