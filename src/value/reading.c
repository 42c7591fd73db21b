#include "value/reading.h"
#include "base/error.h"
#include "dwarf/die.h"
#include "value/field.h"
#include "value/members.h"
#include <dwarf.h>

enum {
    VIEW_BYTES = 32, /* how much of a string_view a definition records, unless a cast says otherwise */
    MAX_NESTING = 8,
    MAX_VISITS = 256,
};

static const CxpCast no_cast = {0};

/* One argument on its way to values. */
typedef struct Job {
    CxpReading reading;
    guint first; /* the index of its first value */
    unsigned depth, visits;
} Job;

static bool add_object(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error);

/* Single values */

static bool can_fetch(const CxpReading *self, const CxpValue *value, GError **error)
{
    g_autoptr(CxpField) field = cxp_field_new(self->scene->program, self->scene->site, value, error);
    return field;
}

static bool check_formula(const CxpReading *self, const CxpValue *value, const CxpFormula *formula, bool in_memory,
                          GError **error)
{
    const char *obstacle = formula ? cxp_scene_obstacle(self->scene, formula, in_memory) : NULL;
    return !obstacle || cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "'%s' %s", value->expression, obstacle);
}

bool cxp_reading_add_value(const CxpReading *self, CxpValue *value, GError **error)
{
    if (!check_formula(self, value, value->formula, value->in_memory, error) ||
        !check_formula(self, value, value->length, false, error) ||
        (self->mode == CXP_VALUES_FOR_TRACEFS && !can_fetch(self, value, error))) {
        cxp_value_free(value);
        return false;
    }
    g_ptr_array_add(self->values, value);
    return true;
}

void cxp_reading_add_absence(const CxpReading *self, const char *name, const char *expression, const GError *failure)
{
    CxpValue *value = cxp_value_new(name, expression, CXP_VALUE_HEX);
    value->absence = g_strdup(failure->message);
    g_ptr_array_add(self->values, value);
}

static void add_guards(const Job *self, const CxpObject *object)
{
    if (!object->is_far || self->reading.mode != CXP_VALUES_FOR_TRACEFS)
        return;
    CxpReading guards = self->reading;
    guards.values = guards.guards;
    for (guint i = 0; i < object->pointers->len; i++) {
        CxpValue *guard = cxp_value_copy(object->pointers->pdata[i]);
        guard->name = g_strconcat(guard->expression, " ptr", NULL);
        /* One that cannot be fetched is an address on the stack or in the program, and not null. */
        cxp_reading_add_value(&guards, guard, NULL);
    }
}

/* Takes over @value, which was read from @object. */
static bool finish(const Job *self, const CxpObject *object, CxpValue *value, GError **error)
{
    if (!cxp_reading_add_value(&self->reading, value, error))
        return false;
    add_guards(self, object);
    return true;
}

static bool refuse_type(const Job *self, const CxpObject *object, const char *complaint, GError **error)
{
    return cxp_object_refuse(object, self->reading.scene, complaint, error);
}

/* Numbers */

static bool is_number(const CxpType *type)
{
    bool has_size = type->size && type->size <= CXP_WORD_BYTES && !(type->size & (type->size - 1));
    return has_size && type->kind != CXP_TYPE_CLASS && type->kind != CXP_TYPE_ARRAY && type->kind != CXP_TYPE_COMPLEX;
}

static CxpValueKind kind_of(const CxpType *type)
{
    switch (type->kind) {
    case CXP_TYPE_INTEGER:
        return type->is_signed ? CXP_VALUE_SIGNED : CXP_VALUE_UNSIGNED;
    case CXP_TYPE_BOOL:
        return CXP_VALUE_BOOL;
    case CXP_TYPE_CHAR:
        return CXP_VALUE_CHAR;
    case CXP_TYPE_ENUM:
        return CXP_VALUE_ENUM;
    case CXP_TYPE_FLOAT:
        return type->size >= sizeof(float) ? CXP_VALUE_FLOAT : CXP_VALUE_HEX;
    case CXP_TYPE_POINTER:
    case CXP_TYPE_REFERENCE:
        return CXP_VALUE_POINTER;
    default:
        return CXP_VALUE_HEX;
    }
}

static void enumerator_clear(void *enumerator)
{
    g_free(((CxpEnumerator *)enumerator)->name);
}

static GArray *enumerators_of(CxpDwarf *dwarf, const CxpType *type)
{
    GArray *enumerators = g_array_new(false, false, sizeof(CxpEnumerator));
    g_array_set_clear_func(enumerators, enumerator_clear);
    unsigned spare_bits = 64 - (unsigned)type->size * 8;
    CxpOperation extend = type->is_signed ? CXP_OP_SHIFT_RIGHT_SIGNED : CXP_OP_SHIFT_RIGHT;
    Dwarf_Die parent = type->die, child;
    for (int end = dwarf_child(&parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        Dwarf_Attribute attribute;
        const char *name = cxp_die_name(dwarf, &child);
        uint64_t number;
        if (!name || !cxp_attribute_constant(dwarf_attr(&child, DW_AT_const_value, &attribute), &number))
            continue;
        CxpEnumerator enumerator = {g_strdup(name), cxp_operation_apply(extend, number << spare_bits, spare_bits)};
        g_array_append_val(enumerators, enumerator);
    }
    return enumerators;
}

/* A value of @type, or of the kind that @cast asks for, which is not yet anywhere. */
static CxpValue *number_of_type(const Job *self, const CxpObject *object, const char *name, const CxpType *type,
                                const CxpCast *cast)
{
    CxpValue *value = cxp_value_new(name, object->expression, cast->is_given ? cast->kind : kind_of(type));
    value->is_cast = cast->is_given;
    value->is_signed = cast->is_given ? cast->kind == CXP_VALUE_SIGNED : type->is_signed;
    if (value->kind == CXP_VALUE_ENUM && self->reading.mode != CXP_VALUES_FOR_TRACEFS)
        value->enumerators = enumerators_of(self->reading.scene->dwarf, type);
    return value;
}

/* A cast never widens: the bits beside a value are not its own. */
static bool add_number(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    unsigned own = object->bit_size ? object->bit_size : (unsigned)MIN(object->type.size, CXP_WORD_BYTES) * 8;
    unsigned wanted = cast->bit_size ? cast->bit_size : cast->size ? cast->size * 8U : own;
    if (!own || own > 64 || (cast->bit_size && cast->bit_offset + cast->bit_size > own))
        return refuse_type(self, object, "does not have the bits that were asked for", error);
    g_autoptr(CxpValue) value = number_of_type(self, object, name, &object->type, cast);
    if (wanted > own && value->is_signed && !object->type.is_signed) {
        value->kind = CXP_VALUE_UNSIGNED;
        value->is_signed = false;
    }
    if (!cxp_object_read(object, self->reading.scene, cast->bit_offset, MIN(wanted, own), value, error))
        return false;
    /* The size of a float tells its format, also where it is half of a register. */
    if (value->kind == CXP_VALUE_FLOAT && value->bit_size && self->reading.mode == CXP_VALUES_FOR_TRACE) {
        value->formula = cxp_value_take_number(value);
        value->size = (uint8_t)object->type.size;
        value->in_memory = false;
        value->bit_offset = value->bit_size = 0;
    }
    return finish(self, object, g_steal_pointer(&value), error);
}

/* Takes over @value, and puts it at the object's address. */
static bool add_in_memory(Job *self, const CxpObject *object, CxpValue *value, GError **error)
{
    value->in_memory = true;
    value->formula = cxp_object_address(object, self->reading.scene, error);
    if (value->formula)
        return finish(self, object, value, error);
    cxp_value_free(value);
    return false;
}

/* Text */

static bool is_byte(const CxpType *type)
{
    return type->kind == CXP_TYPE_VOID ||
           (type->size == 1 &&
            (type->kind == CXP_TYPE_CHAR || type->kind == CXP_TYPE_INTEGER || type->kind == CXP_TYPE_ENUM));
}

/* The kernel marks a string that it cannot read, so the pointer to it needs no guard. */
static bool follow_to_text(Job *self, CxpObject *pointer, GError **error)
{
    pointer->is_never_null = true;
    return cxp_object_follow(pointer, self->reading.scene, error);
}

static bool add_c_string(Job *self, CxpObject *object, const char *name, GError **error)
{
    bool is_array = object->type.kind == CXP_TYPE_ARRAY;
    if (!is_array && !follow_to_text(self, object, error))
        return false;
    CxpValue *value = cxp_value_new(name, object->expression, CXP_VALUE_STRING);
    /* An array of one character at the end of a struct is C's old way to say that more follow. */
    value->max_length = is_array && object->type.size > 1 ? (uint32_t)MIN(object->type.size, UINT32_MAX) : 0;
    return add_in_memory(self, object, value, error);
}

static bool select_short_text(const Job *self, const CxpStringParts *parts, CxpValue *value, GError **error)
{
    CxpScene *scene = self->reading.scene;
    g_autoptr(CxpFormula) is_long = cxp_object_number(parts->is_long, scene, error);
    g_autoptr(CxpFormula) short_text = is_long ? cxp_object_address(parts->short_data, scene, error) : NULL;
    if (!short_text)
        return false;
    g_autoptr(CxpFormula) long_text = value->formula;
    g_autoptr(CxpFormula) long_length = value->length;
    value->formula = cxp_formula_select(cxp_formula_copy(is_long), long_text, short_text);
    value->length = cxp_formula_select(cxp_formula_copy(is_long), long_length, parts->short_length);
    return true;
}

static bool add_whole_text(Job *self, const CxpStringParts *parts, const char *name, GError **error)
{
    CxpScene *scene = self->reading.scene;
    g_autoptr(CxpObject) text = cxp_object_copy(parts->data);
    if (parts->is_long && self->reading.mode != CXP_VALUES_FOR_TRACE)
        return cxp_fail(
            error, CXXPROBE_ERROR_UNSUPPORTED,
            "'%s' is libc++'s string, which has its text in one of two places, and a definition cannot "
            "choose. Without :string, both are recorded with the flag that tells; `cxxprobe trace` can show "
            "it as one text",
            text->expression);
    if (parts->ends_in_nul && (!parts->length || self->reading.mode != CXP_VALUES_FOR_TRACE))
        return add_c_string(self, text, name, error);
    g_autoptr(CxpValue) value = cxp_value_new(name, text->expression, CXP_VALUE_COUNTED_STRING);
    value->in_memory = true;
    return follow_to_text(self, text, error) && (value->formula = cxp_object_address(text, scene, error)) &&
           (value->length = cxp_object_number(parts->length, scene, error)) &&
           (!parts->is_long || select_short_text(self, parts, value, error)) &&
           finish(self, text, g_steal_pointer(&value), error);
}

static bool add_text_part(Job *self, const CxpObject *part, const char *name, const char *suffix, const CxpCast *cast,
                          GError **error)
{
    g_autoptr(CxpObject) copy = cxp_object_copy(part);
    g_autofree char *full_name = g_strconcat(name, "_", suffix, NULL);
    copy->is_never_null = true;
    if (self->reading.mode != CXP_VALUES_FOR_TRACEFS)
        cxp_object_extend_expression(copy, ".%s", suffix);
    return add_object(self, copy, full_name, cast, error);
}

static bool add_standard_string(Job *self, const CxpObject *object, const char *name, const CxpCast *cast,
                                GError **error)
{
    static const CxpCast decimal = {true, .kind = CXP_VALUE_UNSIGNED}, text = {true, .kind = CXP_VALUE_STRING};
    static const CxpCast bytes = {true, CXP_VALUE_HEX, .size = 1, .count = VIEW_BYTES};
    g_auto(CxpStringParts) parts = {0};
    if (!cxp_members_of_string(object, self->reading.scene, &parts, error))
        return false;
    bool is_one_value = self->reading.mode == CXP_VALUES_FOR_TRACE || (parts.ends_in_nul && !parts.is_long);
    if (cast->is_given ? cast->kind == CXP_VALUE_STRING : is_one_value)
        return add_whole_text(self, &parts, name, error);
    if (parts.is_long)
        return add_text_part(self, parts.is_long, name, "is_long", &decimal, error) &&
               add_text_part(self, parts.short_data, name, "if_short", &text, error) &&
               add_text_part(self, parts.data, name, "if_long", &text, error);
    return (!parts.length || add_text_part(self, parts.length, name, "len", &decimal, error)) &&
           add_text_part(self, parts.data, name, "bytes", cast->count ? cast : &bytes, error);
}

/* Arrays and classes */

/* Of the parts of one object, those that cannot be read are absent, as long as some can. */
typedef struct Parts {
    Job *job;
    GError *failure; /* the first */
    bool has_any;
} Parts;

static bool has_room(const Job *self)
{
    return self->reading.values->len - self->first < CXP_MAX_PARTS && self->visits < MAX_VISITS;
}

static void add_part(Parts *self, CxpObject *part, const char *name, const CxpCast *cast)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *expression = g_strdup(part->expression);
    if (add_object(self->job, part, name, cast, &failure)) {
        self->has_any = true;
        return;
    }
    cxp_reading_add_absence(&self->job->reading, name, expression, failure);
    if (!self->failure)
        self->failure = g_steal_pointer(&failure);
}

static bool finish_parts(Parts *self, const CxpObject *whole, GError **error)
{
    if (self->has_any)
        g_clear_error(&self->failure);
    else if (self->failure)
        g_propagate_error(error, self->failure);
    else
        refuse_type(self->job, whole, "has no data", error);
    return self->has_any;
}

/* What has no parts with names: an __int128, a long double, a union. */
static bool add_words(Job *self, CxpObject *object, const char *name, GError **error)
{
    static const CxpCast hex = {true, .kind = CXP_VALUE_HEX};
    uint64_t size = object->type.size;
    if (size <= CXP_WORD_BYTES)
        return add_number(self, object, name, &hex, error);
    if (size > 2 * CXP_WORD_BYTES) {
        CxpValue *value = cxp_value_new(name, object->expression, CXP_VALUE_HEX);
        value->size = 1;
        value->count = (uint32_t)MIN(size, CXP_MAX_ELEMENTS);
        return add_in_memory(self, object, value, error);
    }
    Parts parts = {.job = self};
    for (uint64_t offset = 0; offset < size; offset += CXP_WORD_BYTES) {
        g_autoptr(CxpObject) word = cxp_object_copy(object);
        g_autofree char *word_name = g_strconcat(name, offset ? "_hi" : "_lo", NULL);
        cxp_object_extend_expression(word, offset ? ".hi" : ".lo");
        word->type = (CxpType){.kind = CXP_TYPE_INTEGER, .size = MIN(size - offset, CXP_WORD_BYTES)};
        word->bit_offset += offset * 8;
        add_part(&parts, word, word_name, &hex);
    }
    return finish_parts(&parts, object, error);
}

static bool add_elements(Job *self, CxpObject *array, const char *name, uint64_t count, const CxpCast *cast,
                         GError **error)
{
    Parts parts = {.job = self};
    for (unsigned i = 0; i < count && has_room(self); i++) {
        g_autoptr(CxpObject) element = cxp_object_copy(array);
        g_autofree char *element_name = g_strdup_printf("%s_%u", name, i);
        if (!cxp_object_index(element, self->reading.scene, i, NULL))
            break;
        cxp_object_extend_expression(element, "[%u]", i);
        add_part(&parts, element, element_name, cast);
    }
    return finish_parts(&parts, array, error);
}

static bool add_array(Job *self, CxpObject *array, const char *name, const CxpCast *cast, GError **error)
{
    CxpType element = cxp_type_target(self->reading.scene->dwarf, &array->type);
    uint64_t count = element.size ? array->type.size / element.size : 0;
    if (!count)
        return refuse_type(self, array, "has no fixed length. Add [INDEX], or a type such as :x8[16]", error);
    g_autoptr(CxpFormula) address = cxp_object_address(array, self->reading.scene, NULL);
    if (!address || !is_number(&element))
        return add_elements(self, array, name, count, cast, error);
    CxpValue *value = number_of_type(self, array, name, &element, cast);
    value->size = (uint8_t)element.size;
    value->count = (uint32_t)MIN(count, CXP_MAX_ELEMENTS);
    return add_in_memory(self, array, value, error);
}

static bool add_array_as_cast(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    CxpDwarf *dwarf = self->reading.scene->dwarf;
    bool is_pointer = object->type.kind == CXP_TYPE_POINTER, is_text = cast->kind == CXP_VALUE_STRING;
    CxpType element =
        is_pointer || object->type.kind == CXP_TYPE_ARRAY ? cxp_type_target(dwarf, &object->type) : object->type;
    uint64_t size = is_text ? CXP_WORD_BYTES : cast->size ? cast->size : is_number(&element) ? element.size : 0;
    if (is_text && element.kind != CXP_TYPE_POINTER)
        return refuse_type(self, object, "is no array of pointers to strings", error);
    if (!size)
        return refuse_type(self, object, "needs a type with a width, such as :x8[16]", error);
    if (!is_pointer && object->type.size > element.size && size * cast->count > object->type.size)
        return refuse_type(self, object, "is smaller than the array that was asked for", error);
    if (is_pointer && !cxp_object_follow(object, self->reading.scene, error))
        return false;
    CxpValue *value = number_of_type(self, object, name, &element, cast);
    value->size = (uint8_t)size;
    value->count = cast->count;
    return add_in_memory(self, object, value, error);
}

/* The fields of a class and of its bases, as CxpObject whose expression is just the field's name. */
static void list_fields(Job *self, const CxpObject *object, unsigned depth, GPtrArray *fields)
{
    CxpScene *scene = self->reading.scene;
    CxpType type = object->type;
    if (depth > MAX_NESTING || self->visits++ > MAX_VISITS || !cxp_types_complete(scene->types, &type, NULL))
        return;
    g_autoptr(GArray) members = cxp_type_members(scene->dwarf, &type);
    for (guint i = 0; i < members->len && fields->len < CXP_MAX_PARTS; i++) {
        CxpMember *member = &g_array_index(members, CxpMember, i);
        if (member->kind == CXP_MEMBER_STATIC || member->kind == CXP_MEMBER_VIRTUAL_BASE ||
            (member->name && g_str_has_prefix(member->name, "_vptr")))
            continue;
        g_autoptr(CxpObject) field = cxp_object_copy(object);
        cxp_object_enter(field, scene, member, NULL);
        if (member->name) {
            g_free(field->expression);
            field->expression = g_strdup(member->name);
            g_ptr_array_add(fields, g_steal_pointer(&field));
        } else if (member->kind == CXP_MEMBER_BASE || dwarf_tag(&member->type.die) != DW_TAG_union_type) {
            list_fields(self, field, depth + 1, fields);
        }
    }
}

static bool add_fields(Job *self, const CxpObject *object, const char *name, const GPtrArray *fields, GError **error)
{
    Parts parts = {.job = self};
    for (guint i = 0; i < fields->len && has_room(self); i++) {
        CxpObject *field = fields->pdata[i];
        g_autofree char *own = g_steal_pointer(&field->expression);
        /* A class around one value, such as std::atomic or a duration, is that value. */
        g_autofree char *field_name = fields->len == 1 ? g_strdup(name) : g_strconcat(name, "_", own, NULL);
        field->expression =
            fields->len == 1 ? g_strdup(object->expression) : g_strconcat(object->expression, ".", own, NULL);
        add_part(&parts, field, field_name, &no_cast);
    }
    return finish_parts(&parts, object, error);
}

/* A union, or one of Rust's enums. */
static bool has_variants(Dwarf_Die *type)
{
    Dwarf_Die child;
    for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            return true;
    return dwarf_tag(type) == DW_TAG_union_type;
}

static bool add_class(Job *self, CxpObject *object, const char *name, GError **error)
{
    if (!cxp_object_complete(object, self->reading.scene, error))
        return false;
    if (has_variants(&object->type.die))
        return add_words(self, object, name, error);
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_object_free);
    list_fields(self, object, 0, fields);
    /* As perf does, and so that the signed upper half of a register is not lost. */
    bool is_one_word = fields->len > 1 && object->type.size <= CXP_WORD_BYTES && !self->depth &&
                       self->reading.mode == CXP_VALUES_FOR_TRACEFS;
    if (is_one_word && add_words(self, object, name, NULL))
        return true;
    self->depth++;
    bool is_added = self->depth <= MAX_NESTING ? add_fields(self, object, name, fields, error)
                                               : refuse_type(self, object, "is nested too deeply", error);
    self->depth--;
    return is_added;
}

/* Any object */

/* A reference to a class is shown as its address, like a pointer, unless there is something better to show. */
static bool add_reference(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    CxpScene *scene = self->reading.scene;
    CxpType target = cxp_type_target(scene->dwarf, &object->type);
    bool wants_content = cast->count || cast->kind == CXP_VALUE_STRING;
    bool is_small = target.kind != CXP_TYPE_CLASS && target.kind != CXP_TYPE_ARRAY && target.kind != CXP_TYPE_OTHER;
    if (!wants_content && !is_small &&
        (cast->is_given || !cxp_members_is_string(scene, &target) || !cxp_types_complete(scene->types, &target, NULL)))
        return add_number(self, object, name, cast, error);
    return cxp_object_follow(object, scene, error) && add_object(self, object, name, cast, error);
}

static bool is_text(const Job *self, const CxpType *type, const CxpCast *cast)
{
    if (type->kind != CXP_TYPE_POINTER && type->kind != CXP_TYPE_ARRAY)
        return false;
    if (cast->is_given ? cast->kind != CXP_VALUE_STRING || cast->count : self->reading.mode == CXP_VALUES_FOR_TRACEFS)
        return false;
    CxpType target = cxp_type_target(self->reading.scene->dwarf, type);
    return cast->is_given ? is_byte(&target) : target.kind == CXP_TYPE_CHAR;
}

static bool is_swapped(const Job *self, const CxpObject *object, const CxpCast *cast)
{
    CxpType type =
        object->type.kind == CXP_TYPE_ARRAY ? cxp_type_target(self->reading.scene->dwarf, &object->type) : object->type;
    return type.is_big_endian &&
           (object->bit_size || (type.size > 1 && !(cast->is_given && cast->kind == CXP_VALUE_HEX)));
}

static bool add_by_type(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    const CxpType *type = &object->type;
    bool wants_number = cast->is_given && !cast->count && cast->kind != CXP_VALUE_STRING;
    if (is_swapped(self, object, cast))
        return cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                        "'%s' is stored big-endian, and a probe does not swap bytes. :x gives them as they are",
                        object->expression);
    if (type->kind == CXP_TYPE_REFERENCE)
        return add_reference(self, object, name, cast, error);
    if (!wants_number && cxp_members_is_string(self->reading.scene, type))
        return add_standard_string(self, object, name, cast, error);
    if (is_text(self, type, cast))
        return add_c_string(self, object, name, error);
    if (cast->count)
        return add_array_as_cast(self, object, name, cast, error);
    if (cast->is_given && cast->kind == CXP_VALUE_STRING)
        return refuse_type(self, object, "is no text: :string takes a pointer to or an array of char, or a std::string",
                           error);
    if (type->kind == CXP_TYPE_ARRAY && !cast->size)
        return add_array(self, object, name, cast, error);
    if (wants_number || is_number(type) || object->bit_size)
        return add_number(self, object, name, cast, error);
    if (type->kind == CXP_TYPE_CLASS)
        return add_class(self, object, name, error);
    return type->size ? add_words(self, object, name, error)
                      : refuse_type(self, object, "is no data, or its type is damaged in the debug info", error);
}

static bool add_object(Job *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    guint values = self->reading.values->len, guards = self->reading.guards->len;
    if (self->visits++ > 2 * MAX_VISITS)
        return refuse_type(self, object, "is nested too deeply", error);
    if (cxp_members_unwrap(object, self->reading.scene, false, error) && add_by_type(self, object, name, cast, error))
        return true;
    g_ptr_array_set_size(self->reading.values, (gint)values);
    g_ptr_array_set_size(self->reading.guards, (gint)guards);
    return false;
}

bool cxp_reading_add(const CxpReading *self, CxpObject *object, const char *name, const CxpCast *cast, GError **error)
{
    return add_object(&(Job){.reading = *self, .first = self->values->len}, object, name, cast, error);
}
