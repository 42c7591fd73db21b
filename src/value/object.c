#include "value/object.h"
#include "base/error.h"
#include "dwarf/type_name.h"
#include "value/globals.h"
#include "value/locate.h"
#include "value/moved_stores.h"
#include <inttypes.h>

/* No element is further from the start of its array. This keeps bit offsets from wrapping. */
#define MAX_ELEMENT_OFFSET (INT64_C(1) << 48)

CxpObject *cxp_object_new(const char *expression, CxpType type, CxpLocation *location)
{
    CxpObject *self = g_new(CxpObject, 1);
    *self = (CxpObject){.expression = g_strdup(expression),
                        .type = type,
                        .location = location,
                        .pointers = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_value_free)};
    return self;
}

CxpObject *cxp_object_of_variable(CxpScene *scene, const CxpVariable *variable, GError **error)
{
    Dwarf_Die die = variable->die;
    CxpLocation *location = cxp_global_locate(scene, variable, error);
    if (!location)
        return NULL;
    CxpObject *self = cxp_object_new(variable->name, cxp_type_of(scene->dwarf, &die), location);
    self->is_never_null = variable == cxp_scene_object(scene);
    return self;
}

CxpObject *cxp_object_copy(const CxpObject *self)
{
    CxpObject *copy = g_memdup2(self, sizeof *self);
    copy->expression = g_strdup(self->expression);
    copy->location = g_array_ref(self->location);
    copy->pointers = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_value_free);
    for (guint i = 0; i < self->pointers->len; i++)
        g_ptr_array_add(copy->pointers, cxp_value_copy(self->pointers->pdata[i]));
    return copy;
}

void cxp_object_free(CxpObject *self)
{
    if (!self)
        return;
    g_free(self->expression);
    g_array_unref(self->location);
    g_ptr_array_unref(self->pointers);
    g_free(self);
}

void cxp_object_extend_expression(CxpObject *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *more = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *old = self->expression;
    self->expression = g_strconcat(old, more, NULL);
}

bool cxp_object_complete(CxpObject *self, const CxpScene *scene, GError **error)
{
    if (cxp_types_complete(scene->types, &self->type, error))
        return true;
    g_prefix_error(error, "'%s' has no known layout: ", self->expression);
    return false;
}

bool cxp_object_refuse(const CxpObject *self, const CxpScene *scene, const char *complaint, GError **error)
{
    Dwarf_Die die = self->type.die;
    g_autofree char *type = cxp_type_name(scene->dwarf, die.addr ? &die : NULL);
    return cxp_fail(error, CXXPROBE_ERROR_INVALID, "'%s' (%s) %s", self->expression, type, complaint);
}

/* Reading */

static bool refuse(const CxpObject *self, CxxprobeErrorCode code, const char *reason, GError **error)
{
    return cxp_fail(error, code, "'%s' %s", self->expression, reason);
}

/* A stretch of bits in one piece. */
typedef struct Stretch {
    const CxpPiece *piece;
    uint64_t start; /* in the piece's memory, number or bytes */
    uint64_t room;  /* the bits that the piece has from there on */
} Stretch;

static Stretch stretch_at(const CxpObject *self, uint64_t bit_offset)
{
    static const CxpPiece past_the_end = {.kind = CXP_PIECE_LOST, .reason = "is optimised out here"};
    uint64_t start = self->bit_offset + bit_offset;
    for (guint i = 0; i < self->location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(self->location, i);
        if (start < piece->bit_size)
            return (Stretch){piece, piece->bit_offset + start, piece->bit_size - start};
        start -= piece->bit_size;
    }
    return (Stretch){&past_the_end, 0, UINT64_MAX};
}

static bool check_readable(const CxpObject *self, const CxpScene *scene, const CxpPiece *piece, GError **error)
{
    if (piece->kind == CXP_PIECE_POINTER)
        return refuse(self, CXXPROBE_ERROR_ABSENT,
                      "is optimised out here, but what it points to may be left: name a member, or add [0]", error);
    if (piece->reason)
        return refuse(self, piece->kind == CXP_PIECE_LOST ? CXXPROBE_ERROR_ABSENT : CXXPROBE_ERROR_UNSUPPORTED,
                      piece->reason, error);
    const char *obstacle =
        piece->formula ? cxp_scene_obstacle(scene, piece->formula, piece->kind == CXP_PIECE_MEMORY) : NULL;
    return !obstacle || refuse(self, CXXPROBE_ERROR_UNSUPPORTED, obstacle, error);
}

static uint8_t bytes_for(unsigned bit_size)
{
    return bit_size <= 8 ? 1 : bit_size <= 16 ? 2 : bit_size <= 32 ? 4 : 8;
}

static void set_bits(CxpValue *value, unsigned bit_offset, unsigned bit_size)
{
    bool is_whole = !bit_offset && bit_size == value->size * 8U;
    value->bit_offset = (uint8_t)bit_offset;
    value->bit_size = is_whole ? 0 : (uint8_t)bit_size;
}

/* A load that ends with the last byte of the bits cannot run off the end of the object. */
static bool read_memory(Stretch stretch, unsigned bit_size, CxpValue *value)
{
    unsigned span = (unsigned)(stretch.start % 8) + bit_size;
    if (span > 64)
        return false;
    value->size = bytes_for(span);
    uint64_t end = stretch.start / 8 + (span + 7) / 8, first = end - MIN(end, value->size);
    value->formula = cxp_formula_offset(cxp_formula_copy(stretch.piece->formula), first);
    value->in_memory = true;
    set_bits(value, (unsigned)(stretch.start - first * 8), bit_size);
    return true;
}

static bool read_number(const CxpFormula *formula, uint64_t start, unsigned bit_size, CxpValue *value)
{
    if (start + bit_size > 64)
        return false;
    uint64_t constant = 0;
    value->formula = cxp_formula_copy(formula);
    value->size = bytes_for(bit_size);
    if (cxp_formula_as_constant(formula, &constant)) {
        cxp_formula_extract(value->formula, (unsigned)start, bit_size, value->is_signed);
        return true;
    }
    value->size = bytes_for((unsigned)start + bit_size);
    set_bits(value, (unsigned)start, bit_size);
    return true;
}

static bool read_stretch(const CxpObject *self, CxpScene *scene, Stretch stretch, unsigned bit_size, CxpValue *value,
                         GError **error)
{
    const CxpPiece *piece = stretch.piece;
    if (!check_readable(self, scene, piece, error))
        return false;
    bool fits = false;
    if (piece->kind == CXP_PIECE_MEMORY) {
        fits = read_memory(stretch, bit_size, value);
    } else if (piece->kind == CXP_PIECE_NUMBER) {
        fits = read_number(piece->formula, stretch.start, bit_size, value);
    } else {
        CxpReader reader = cxp_reader_at(piece->bytes, stretch.start / 8);
        uint64_t number = cxp_reader_uint(&reader, MIN((stretch.start % 8 + bit_size + 7) / 8, sizeof number));
        g_autoptr(CxpFormula) constant = cxp_formula_new(CXP_OP_CONSTANT, number);
        fits = !reader.failed && read_number(constant, stretch.start % 8, bit_size, value);
    }
    if (!fits)
        return refuse(self, CXXPROBE_ERROR_UNSUPPORTED, "lies outside the 64 bits that one fetch can give", error);
    cxp_value_simplify(value);
    if (!value->in_memory || !cxp_moved_stores_touch(scene, value->formula, value->size))
        return true;
    g_clear_pointer(&value->formula, g_array_unref);
    return refuse(self, CXXPROBE_ERROR_ABSENT,
                  "is stored on the wrong side of this place, by the optimiser's choice. Probe another line", error);
}

static bool read_joined(const CxpObject *self, CxpScene *scene, uint64_t bit_offset, unsigned bit_size, CxpValue *value,
                        GError **error)
{
    g_autoptr(CxpFormula) sum = cxp_formula_new(CXP_OP_CONSTANT, 0);
    for (unsigned done = 0; done < bit_size;) {
        Stretch stretch = stretch_at(self, bit_offset + done);
        unsigned count = (unsigned)MIN(stretch.room, bit_size - done);
        CxpValue part = {0};
        if (!read_stretch(self, scene, stretch, count, &part, error))
            return false;
        g_autoptr(CxpFormula) number = cxp_value_take_number(&part);
        cxp_formula_combine(sum, CXP_OP_ADD, cxp_formula_combine_constant(number, CXP_OP_SHIFT_LEFT, done));
        done += count;
    }
    return read_number(sum, 0, bit_size, value);
}

bool cxp_object_read(const CxpObject *self, CxpScene *scene, uint64_t bit_offset, unsigned bit_size, CxpValue *value,
                     GError **error)
{
    Stretch stretch = stretch_at(self, bit_offset);
    return stretch.room >= bit_size ? read_stretch(self, scene, stretch, bit_size, value, error)
                                    : read_joined(self, scene, bit_offset, bit_size, value, error);
}

CxpFormula *cxp_object_number(const CxpObject *self, CxpScene *scene, GError **error)
{
    CxpValue value = {.is_signed = self->type.is_signed};
    unsigned bit_size = self->bit_size ? self->bit_size : (unsigned)MIN(self->type.size, 8) * 8;
    if (!bit_size || bit_size > 64) {
        refuse(self, CXXPROBE_ERROR_INVALID, "is no number", error);
        return NULL;
    }
    return cxp_object_read(self, scene, 0, bit_size, &value, error) ? cxp_value_take_number(&value) : NULL;
}

CxpFormula *cxp_object_address(const CxpObject *self, const CxpScene *scene, GError **error)
{
    Stretch stretch = stretch_at(self, 0);
    if (!check_readable(self, scene, stretch.piece, error))
        return NULL;
    if (stretch.piece->kind != CXP_PIECE_MEMORY || stretch.start % 8 || stretch.room / 8 < self->type.size) {
        refuse(self, CXXPROBE_ERROR_UNSUPPORTED, "is not in memory here. Name a member or an element of it", error);
        return NULL;
    }
    return cxp_formula_offset(cxp_formula_copy(stretch.piece->formula), stretch.start / 8);
}

/* Steps */

static void move_to(CxpObject *self, CxpType type, CxpLocation *location)
{
    g_array_unref(self->location);
    self->location = location;
    self->type = type;
    self->bit_offset = self->bit_size = 0;
    self->is_never_null = false;
}

/* The optimiser has kept what the pointer would point to, in registers perhaps. */
static CxpLocation *locate_target(const CxpObject *self, CxpScene *scene, const CxpPiece *pointer, GError **error)
{
    CxpUnit *own = cxp_dwarf_unit_of(scene->dwarf, &scene->function);
    CxpUnit *unit = cxp_units_holding(own->owner, pointer->target_die, error);
    CxpVariable target = {.name = self->expression};
    if (!unit || !cxp_dwarf_die(scene->dwarf, unit, pointer->target_die - unit->offset, &target.die, error))
        return NULL;
    if (pointer->target_offset < 0 || pointer->target_offset > MAX_ELEMENT_OFFSET)
        return cxp_location_lost("points outside of what is left of its target");
    return cxp_locate_target(scene, &target, error);
}

static void remember_pointer(CxpObject *self, const CxpFormula *address)
{
    CxpValue *pointer = g_new(CxpValue, 1);
    *pointer = (CxpValue){.expression = g_strdup(self->expression),
                          .kind = CXP_VALUE_POINTER,
                          .formula = cxp_formula_copy(address),
                          .size = sizeof(uint64_t),
                          .is_guard = true};
    cxp_value_simplify(pointer);
    g_ptr_array_add(self->pointers, pointer);
}

bool cxp_object_follow(CxpObject *self, CxpScene *scene, GError **error)
{
    CxpType target = cxp_type_target(scene->dwarf, &self->type);
    const CxpPiece *piece = stretch_at(self, 0).piece;
    if (piece->kind == CXP_PIECE_POINTER) {
        uint64_t offset = (uint64_t)piece->target_offset;
        CxpLocation *location = locate_target(self, scene, piece, error);
        if (!location)
            return false;
        move_to(self, target, location);
        self->bit_offset = offset * 8;
        return true;
    }
    CxpFormula *address = cxp_object_number(self, scene, error);
    if (!address)
        return false;
    self->is_far |= self->pointers->len > 0;
    if (self->type.kind == CXP_TYPE_POINTER && !self->is_never_null)
        remember_pointer(self, address);
    move_to(self, target, cxp_location_in_memory(address));
    return true;
}

bool cxp_object_index(CxpObject *self, CxpScene *scene, int64_t index, GError **error)
{
    bool is_array = self->type.kind == CXP_TYPE_ARRAY;
    uint64_t array_size = self->type.size;
    CxpType element = cxp_type_target(scene->dwarf, &self->type);
    if ((!is_array && !cxp_object_follow(self, scene, error)) ||
        (index && !cxp_types_complete(scene->types, &element, error)))
        return false;
    int64_t offset = 0;
    if ((index && !element.size) || element.kind == CXP_TYPE_VOID)
        return refuse(self, CXXPROBE_ERROR_INVALID, "has elements of no known size", error);
    /* An array of one element at the end of a struct is C's old way to say that more follow. */
    bool has_bounds = is_array && array_size > element.size;
    if (__builtin_mul_overflow(index, element.size, &offset) || offset > MAX_ELEMENT_OFFSET ||
        offset < -MAX_ELEMENT_OFFSET || (is_array && index < 0) || (has_bounds && (uint64_t)offset >= array_size))
        return cxp_fail(error, CXXPROBE_ERROR_INVALID, "'%s' has no element %" PRId64, self->expression, index);
    self->type = element;
    if (offset >= 0) {
        self->bit_offset += (uint64_t)offset * 8;
        return true;
    }
    CxpFormula *address = cxp_object_address(self, scene, error);
    if (address)
        move_to(self, element, cxp_location_in_memory(cxp_formula_offset(address, (uint64_t)offset)));
    return address;
}

bool cxp_object_enter(CxpObject *self, CxpScene *scene, const CxpMember *member, GError **error)
{
    if (member->kind == CXP_MEMBER_STATIC) {
        CxpLocation *location =
            cxp_global_locate(scene, &(CxpVariable){.name = member->name, .die = member->die}, error);
        if (!location)
            return false;
        move_to(self, member->type, location);
        g_ptr_array_set_size(self->pointers, 0);
        self->is_far = false;
    } else if (member->kind == CXP_MEMBER_VIRTUAL_BASE) {
        g_autoptr(CxpFormula) address = cxp_object_address(self, scene, error);
        if (!address)
            return false;
        move_to(self, member->type,
                cxp_expression_evaluate(member->expression, &(CxpExpressionContext){.object = address}));
    } else {
        self->type = member->type;
        self->bit_offset += member->bit_offset;
        self->bit_size = member->bit_size;
        self->is_never_null = false;
    }
    return true;
}
