#include "live/decoder.h"

/* The slots of one number, string or array of numbers. */
typedef struct Slots {
    uint32_t data;
    uint32_t pointer; /* to a C string, if it can be null; else 0 */
} Slots;

struct CxpDecoder {
    const CxpValue *value;
    const char *name;
    uint32_t string_size;
    uint32_t count; /* of an array: the elements that are read */
    CxxprobeDatum *elements;
    Slots slots[]; /* one for each string of an array; else one */
};

static uint32_t add_number(CxpPoint *point, CxpFormula *formula)
{
    return cxp_point_add_read(point, (CxpRead){CXP_READ_NUMBER, .formula = formula});
}

static uint32_t add_bytes(CxpPoint *point, const CxpFormula *address, CxpFormula *length, uint32_t capacity)
{
    return cxp_point_add_read(point,
                              (CxpRead){CXP_READ_BYTES, cxp_formula_copy(address), length, .capacity = capacity});
}

/* A byte more than is kept tells whether the string goes on. */
static Slots add_string(const CxpDecoder *self, CxpPoint *point, const CxpFormula *address)
{
    uint32_t array_size = self->value->max_length;
    CxpOperation last = cxp_formula_step(address, address->len - 1).operation;
    CxpRead read = {CXP_READ_STRING, cxp_formula_copy(address),
                    .capacity = MIN(self->string_size + 1, array_size ? array_size : UINT32_MAX)};
    Slots slots = {.data = cxp_point_add_read(point, read)};
    if (!array_size && last != CXP_OP_OFFSET && last != CXP_OP_ADDRESS)
        slots.pointer = add_number(point, cxp_formula_copy(address));
    return slots;
}

static void add_array(CxpDecoder *self, CxpPoint *point)
{
    const CxpValue *value = self->value;
    if (value->kind != CXP_VALUE_STRING) {
        uint32_t size = self->count * value->size;
        self->slots->data = add_bytes(point, value->formula, cxp_formula_new(CXP_OP_CONSTANT, size), size);
        return;
    }
    for (uint32_t i = 0; i < self->count; i++) {
        g_autoptr(CxpFormula) element = cxp_formula_offset(cxp_formula_copy(value->formula), i * sizeof(uint64_t));
        self->slots[i] = add_string(self, point, cxp_formula_load(element, sizeof(uint64_t)));
    }
}

CxpDecoder *cxp_decoder_new(CxpPoint *point, const CxpValue *value, uint32_t string_size)
{
    uint32_t count = MIN(value->count, CXP_MAX_ELEMENTS);
    CxpDecoder *self = g_malloc0(sizeof *self + MAX(count, 1) * sizeof *self->slots);
    *self = (CxpDecoder){value, value->expression, string_size, count, g_new(CxxprobeDatum, count)};
    if (value->absence || value->kind == CXP_VALUE_THREAD_NAME)
        return self;
    if (count)
        add_array(self, point);
    else if (value->kind == CXP_VALUE_STRING)
        *self->slots = add_string(self, point, value->formula);
    else if (value->kind == CXP_VALUE_COUNTED_STRING)
        self->slots->data = add_bytes(point, value->formula, cxp_formula_copy(value->length), string_size);
    else if (value->in_memory)
        self->slots->data = add_number(point, cxp_formula_load(cxp_formula_copy(value->formula), value->size));
    else
        self->slots->data = add_number(point, cxp_formula_copy(value->formula));
    return self;
}

void cxp_decoder_free(CxpDecoder *self)
{
    if (!self)
        return;
    g_free(self->elements);
    g_free(self);
}

void cxp_decoder_rename(CxpDecoder *self, const char *name)
{
    self->name = name;
}

static uint64_t extract(const CxpValue *value, uint64_t bits)
{
    unsigned width = value->bit_size ? value->bit_size : 8U * value->size;
    uint64_t mask = width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX, sign = mask ^ mask >> 1;
    bits = bits >> (value->bit_size ? value->bit_offset : 0) & mask;
    return value->is_signed && bits & sign ? bits | ~mask : bits;
}

static CxxprobeDatum real_number(uint64_t bits, unsigned size)
{
    union {
        uint64_t bits;
        float single;
        double real;
    } as = {bits};
    return size == sizeof(float) ? (CxxprobeDatum){.kind = CXXPROBE_DATUM_FLOAT, .real = as.single}
                                 : (CxxprobeDatum){.kind = CXXPROBE_DATUM_DOUBLE, .real = as.real};
}

static const char *enumerator_of(const CxpValue *value, uint64_t number)
{
    for (guint i = 0; value->enumerators && i < value->enumerators->len; i++)
        if (g_array_index(value->enumerators, CxpEnumerator, i).number == number)
            return g_array_index(value->enumerators, CxpEnumerator, i).name;
    return NULL;
}

static CxxprobeDatum decode_number(const CxpValue *value, uint64_t bits)
{
    CxxprobeDatum datum = {.kind = value->is_signed ? CXXPROBE_DATUM_SIGNED : CXXPROBE_DATUM_UNSIGNED,
                           .is_signed = value->is_signed,
                           .number = extract(value, bits)};
    switch (value->kind) {
    case CXP_VALUE_FLOAT:
        return real_number(bits, value->size);
    case CXP_VALUE_HEX:
        datum.kind = CXXPROBE_DATUM_HEX;
        break;
    case CXP_VALUE_POINTER:
        datum.kind = CXXPROBE_DATUM_POINTER;
        break;
    case CXP_VALUE_CHAR:
        datum.kind = CXXPROBE_DATUM_CHAR;
        break;
    case CXP_VALUE_BOOL:
        /* Any other number in a bool is a fault of the program's, which is worth seeing. */
        if (datum.number <= 1)
            datum.kind = CXXPROBE_DATUM_BOOL;
        break;
    default:
        datum.text = enumerator_of(value, datum.number);
        if (datum.text) {
            datum.kind = CXXPROBE_DATUM_ENUM;
            datum.length = strlen(datum.text);
        }
    }
    return datum;
}

static CxxprobeDatum string_datum(const void *text, size_t length, bool is_cut)
{
    return (CxxprobeDatum){.kind = CXXPROBE_DATUM_STRING, .text = text, .length = length, .is_cut = is_cut};
}

static CxxprobeDatum decode_string(const CxpDecoder *self, Slots slots, const CxpLiveRecord *record)
{
    const CxpSlot *slot = cxp_record_slot(record, slots.data), *pointer = cxp_record_slot(record, slots.pointer);
    if (slots.pointer && !pointer->failed && !pointer->number)
        return (CxxprobeDatum){.kind = CXXPROBE_DATUM_NULL_STRING};
    if (slot->failed)
        return (CxxprobeDatum){.kind = CXXPROBE_DATUM_UNREADABLE};
    size_t length = strnlen((const char *)slot->bytes, slot->size);
    bool has_end = length < slot->size || (length && length == self->value->max_length);
    return string_datum(slot->bytes, MIN(length, self->string_size), !has_end || length > self->string_size);
}

static CxxprobeDatum decode_array(const CxpDecoder *self, const CxpLiveRecord *record)
{
    const CxpValue *value = self->value;
    CxpReader numbers = cxp_reader_at(
        (CxpBytes){cxp_record_slot(record, self->slots->data)->bytes, (size_t)self->count * value->size}, 0);
    for (uint32_t i = 0; i < self->count; i++)
        self->elements[i] = value->kind == CXP_VALUE_STRING
                                ? decode_string(self, self->slots[i], record)
                                : decode_number(value, cxp_reader_uint(&numbers, value->size));
    return (CxxprobeDatum){.kind = CXXPROBE_DATUM_ARRAY,
                           .elements = self->elements,
                           .length = self->count,
                           .is_cut = self->count < value->count};
}

static CxxprobeDatum decode(const CxpDecoder *self, const CxpLiveRecord *record)
{
    const CxpValue *value = self->value;
    if (value->absence)
        return (CxxprobeDatum){.kind = CXXPROBE_DATUM_ABSENT};
    if (value->kind == CXP_VALUE_THREAD_NAME)
        return string_datum(record->thread_name, strlen(record->thread_name), false);
    if (value->kind == CXP_VALUE_STRING)
        return self->count ? decode_array(self, record) : decode_string(self, *self->slots, record);

    const CxpSlot *slot = cxp_record_slot(record, self->slots->data);
    if (slot->failed)
        return (CxxprobeDatum){.kind = CXXPROBE_DATUM_UNREADABLE};
    if (value->kind == CXP_VALUE_COUNTED_STRING)
        return string_datum(slot->bytes, slot->size, slot->number > slot->size);
    return self->count ? decode_array(self, record) : decode_number(value, slot->number);
}

CxxprobeDatum cxp_decoder_read(const CxpDecoder *self, const CxpLiveRecord *record)
{
    CxxprobeDatum datum = decode(self, record);
    datum.name = self->name;
    return datum;
}
