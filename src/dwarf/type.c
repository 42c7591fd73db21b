#include "dwarf/type.h"

#include "base/error.h"
#include "dwarf/die.h"
#include "dwarf/expression.h"
#include "dwarf/scope.h"
#include <dwarf.h>

#define POINTER_SIZE 8
/* Of arrays in arrays, and of enums based on enums. */
#define MAX_NESTING 32
/* No member is further into its class. This keeps sums of bit offsets from wrapping. */
#define MAX_MEMBER_OFFSET (UINT64_C(1) << 48)

struct CxpTypes {
    CxpDwarf *dwarf;
    CxpClassFinder find_quickly;
    void *data;
    GHashTable *definitions; /* qualified name to Dwarf_Die, or to NULL if there is none */
};

static CxpType type_of(CxpDwarf *dwarf, Dwarf_Die *owner, unsigned depth);

bool cxp_attribute_constant(Dwarf_Attribute *attribute, uint64_t *number)
{
    if (!attribute)
        return false;
    unsigned form = dwarf_whatform(attribute);
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return dwarf_formsdata(attribute, (Dwarf_Sword *)number) == 0;
    return form != DW_FORM_sec_offset && form != DW_FORM_loclistx && dwarf_formudata(attribute, number) == 0;
}

static bool own_constant(Dwarf_Die *die, unsigned name, uint64_t *number)
{
    Dwarf_Attribute attribute;
    return cxp_attribute_constant(dwarf_attr(die, name, &attribute), number);
}

uint64_t cxp_subrange_count(Dwarf_Die *subrange)
{
    uint64_t number = 0;
    if (own_constant(subrange, DW_AT_count, &number))
        return number == UINT64_MAX ? 0 : number;
    return own_constant(subrange, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

static bool is_alias(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type || tag == DW_TAG_template_alias;
}

static void describe_base_type(CxpDwarf *dwarf, CxpType *type)
{
    uint64_t encoding = cxp_die_number(dwarf, &type->die, DW_AT_encoding, 0);
    const char *name = cxp_die_name(dwarf, &type->die);
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    if (g_strcmp0(name, "char8_t") == 0 || (g_strcmp0(name, "char") == 0 && type->size == 1))
        type->kind = CXP_TYPE_CHAR;
    else if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
             encoding == DW_ATE_UTF)
        type->kind = CXP_TYPE_INTEGER;
    else if (encoding == DW_ATE_boolean)
        type->kind = CXP_TYPE_BOOL;
    else if (encoding == DW_ATE_float || encoding == DW_ATE_decimal_float)
        type->kind = CXP_TYPE_FLOAT;
    else if (encoding == DW_ATE_complex_float)
        type->kind = CXP_TYPE_COMPLEX;
}

static bool has_negative_enumerator(Dwarf_Die *enumeration)
{
    Dwarf_Die child;
    uint64_t number = 0;
    for (int end = dwarf_child(enumeration, &child); !end; end = dwarf_siblingof(&child, &child))
        if (own_constant(&child, DW_AT_const_value, &number) && (int64_t)number < 0)
            return true;
    return false;
}

static void describe_enum(CxpDwarf *dwarf, CxpType *type, unsigned depth)
{
    CxpType base = type_of(dwarf, &type->die, depth + 1);
    type->kind = CXP_TYPE_ENUM;
    type->is_signed = base.kind == CXP_TYPE_VOID ? has_negative_enumerator(&type->die) : base.is_signed;
    type->size = type->size ? type->size : base.size;
}

/* Sets the size of the array from its dimension on. False if it has no such dimension. */
static bool describe_array(CxpDwarf *dwarf, CxpType *type, unsigned depth)
{
    type->kind = CXP_TYPE_ARRAY;
    type->size = type_of(dwarf, &type->die, depth + 1).size;
    unsigned dimensions = 0;
    Dwarf_Die child;
    for (int end = dwarf_child(&type->die, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_subrange_type && dimensions++ >= type->dimension &&
            !g_uint64_checked_mul(&type->size, type->size, cxp_subrange_count(&child)))
            type->size = 0;
    return dimensions > type->dimension;
}

static bool is_rust_reference(CxpDwarf *dwarf, Dwarf_Die *pointer)
{
    const char *name = cxp_die_name(dwarf, pointer);
    return name && *name == '&';
}

static CxpType describe(CxpDwarf *dwarf, Dwarf_Die *die, unsigned depth)
{
    CxpType type = {.kind = CXP_TYPE_OTHER, .die = *die};
    if (!own_constant(die, DW_AT_byte_size, &type.size) || type.size > MAX_MEMBER_OFFSET)
        type.size = 0;
    uint64_t order = DW_END_default;
    type.is_big_endian = own_constant(die, DW_AT_endianity, &order) && order == DW_END_big;
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        describe_base_type(dwarf, &type);
        break;
    case DW_TAG_enumeration_type:
        describe_enum(dwarf, &type, depth);
        break;
    case DW_TAG_unspecified_type:
        if (g_strcmp0(cxp_die_name(dwarf, die), "decltype(nullptr)") != 0)
            break;
        G_GNUC_FALLTHROUGH;
    case DW_TAG_pointer_type:
        type.kind = is_rust_reference(dwarf, die) ? CXP_TYPE_REFERENCE : CXP_TYPE_POINTER;
        type.size = POINTER_SIZE;
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type.kind = CXP_TYPE_REFERENCE;
        type.size = POINTER_SIZE;
        break;
    case DW_TAG_ptr_to_member_type: {
        CxpType member = type_of(dwarf, die, depth + 1);
        bool to_method = member.die.addr && dwarf_tag(&member.die) == DW_TAG_subroutine_type;
        type.kind = CXP_TYPE_MEMBER_POINTER;
        type.size = to_method ? 2 * POINTER_SIZE : POINTER_SIZE;
        break;
    }
    case DW_TAG_array_type:
        describe_array(dwarf, &type, depth);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        type.kind = CXP_TYPE_CLASS;
        break;
    default:
        type.is_damaged = !dwarf_hasattr(die, DW_AT_byte_size) && dwarf_tag(die) != DW_TAG_subroutine_type;
        break;
    }
    return type;
}

static CxpType type_of(CxpDwarf *dwarf, Dwarf_Die *owner, unsigned depth)
{
    Dwarf_Die die = *owner;
    for (unsigned step = 0; step < CXP_MAX_DIE_DEPTH && depth < MAX_NESTING; step++) {
        Dwarf_Attribute attribute;
        if (!cxp_die_attr(dwarf, &die, DW_AT_type, &attribute))
            return (CxpType){.kind = CXP_TYPE_VOID};
        if (!cxp_die_follow(dwarf, &attribute, &die))
            break;
        if (!is_alias(dwarf_tag(&die)))
            return describe(dwarf, &die, depth);
    }
    return (CxpType){.kind = CXP_TYPE_OTHER, .is_damaged = true, .die = *owner};
}

CxpType cxp_type_of(CxpDwarf *dwarf, Dwarf_Die *owner)
{
    return type_of(dwarf, owner, 0);
}

CxpType cxp_type_target(CxpDwarf *dwarf, const CxpType *type)
{
    CxpType row = *type;
    row.dimension++;
    if (type->kind == CXP_TYPE_ARRAY && describe_array(dwarf, &row, 0))
        return row;
    return cxp_type_of(dwarf, &row.die);
}

CxpTypes *cxp_types_new(CxpDwarf *dwarf, CxpClassFinder find_quickly, void *data)
{
    CxpTypes *self = g_new0(CxpTypes, 1);
    self->dwarf = dwarf;
    self->find_quickly = find_quickly;
    self->data = data;
    self->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void cxp_types_free(CxpTypes *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->definitions);
    g_free(self);
}

static uint64_t byte_size(CxpDwarf *dwarf, Dwarf_Die *die)
{
    return cxp_die_number(dwarf, die, DW_AT_byte_size, 0);
}

/* NULL too if there are several of different sizes: C lets each file have its own struct of a name. */
static Dwarf_Die *choose_definition(CxpDwarf *dwarf, const GArray *candidates, const char *qualified)
{
    g_autofree Dwarf_Die *chosen = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        Dwarf_Die die = g_array_index(candidates, Dwarf_Die, i);
        if (dwarf_hasattr(&die, DW_AT_declaration) || (chosen && byte_size(dwarf, chosen) == byte_size(dwarf, &die)))
            continue;
        g_autofree char *name = cxp_scope_qualified_name(dwarf, &die);
        if (g_strcmp0(name, qualified) != 0)
            continue;
        if (chosen)
            return NULL;
        chosen = g_memdup2(&die, sizeof die);
    }
    return g_steal_pointer(&chosen);
}

bool cxp_types_complete(CxpTypes *self, CxpType *type, GError **error)
{
    static const unsigned tags[] = {DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type, 0};
    if (type->kind != CXP_TYPE_CLASS || !dwarf_hasattr(&type->die, DW_AT_declaration))
        return true;
    const char *name = cxp_die_name(self->dwarf, &type->die);
    g_autofree char *qualified = cxp_scope_qualified_name(self->dwarf, &type->die);
    void *definition = NULL;
    if (name && !strstr(qualified, "(anonymous namespace)") &&
        !g_hash_table_lookup_extended(self->definitions, qualified, NULL, &definition)) {
        g_autoptr(GArray) likely = self->find_quickly(self->data, name);
        definition = choose_definition(self->dwarf, likely, qualified);
        g_autoptr(GArray) all =
            definition ? NULL
                       : cxp_dwarf_find_named(self->dwarf, &(CxpNamed){tags, name, .skips_declarations = true}, error);
        if (!definition && !all)
            return false;
        definition = definition ? definition : choose_definition(self->dwarf, all, qualified);
        g_hash_table_insert(self->definitions, g_strdup(qualified), definition);
    }
    if (!definition)
        return cxp_fail(error, CXXPROBE_ERROR_ABSENT,
                        "the debug info only declares %s, or has several layouts for it. Build with -fstandalone-debug "
                        "(Clang) or -femit-class-debug-always (GCC), or fetch by offset, as in +8(%%di):u64",
                        qualified);
    *type = describe(self->dwarf, definition, 0);
    return true;
}

/* DWARF 2 gives even a fixed offset as an expression. False if the offset depends on the object. */
static bool read_offset(CxpMember *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    uint64_t offset = 0;
    if (own_constant(&member->die, DW_AT_data_bit_offset, &member->bit_offset) ||
        !dwarf_attr(&member->die, DW_AT_data_member_location, &attribute))
        return member->bit_offset < MAX_MEMBER_OFFSET;
    if (dwarf_formblock(&attribute, &block) == 0) {
        member->expression = (CxpBytes){block.data, block.length};
        g_autoptr(CxpFormula) start = cxp_formula_new(CXP_OP_CONSTANT, 0);
        g_autoptr(CxpLocation) location =
            cxp_expression_evaluate(member->expression, &(CxpExpressionContext){.object = start});
        const CxpPiece *piece = cxp_location_piece(location, 0);
        if (piece->kind != CXP_PIECE_MEMORY || !cxp_formula_as_constant(piece->formula, &offset))
            return false;
    } else if (!cxp_attribute_constant(&attribute, &offset)) {
        return false;
    }
    member->bit_offset = offset * 8;
    return offset < MAX_MEMBER_OFFSET;
}

/* Before DWARF 5, and in Clang's until version 15, a bitfield is counted from the top of a unit of storage. */
static bool read_bitfield(CxpMember *member)
{
    uint64_t bits = 0, from_top = 0, storage = 0;
    if (!own_constant(&member->die, DW_AT_bit_size, &bits))
        return true;
    member->bit_size = (unsigned)bits;
    if (own_constant(&member->die, DW_AT_bit_offset, &from_top)) {
        if (!own_constant(&member->die, DW_AT_byte_size, &storage))
            storage = member->type.size;
        member->bit_offset += storage * 8 - from_top - bits;
    }
    return bits > 0 && bits <= 128 && member->bit_offset < MAX_MEMBER_OFFSET;
}

static bool read_member(CxpDwarf *dwarf, Dwarf_Die *die, CxpMember *member)
{
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_member && tag != DW_TAG_inheritance && tag != DW_TAG_variable)
        return false;
    *member = (CxpMember){.name = cxp_die_name(dwarf, die), .type = cxp_type_of(dwarf, die), .die = *die};
    if (tag == DW_TAG_variable || dwarf_hasattr(die, DW_AT_declaration)) {
        member->kind = CXP_MEMBER_STATIC;
        return true;
    }
    bool is_fixed = read_offset(member);
    if (tag == DW_TAG_member)
        return is_fixed && read_bitfield(member);
    member->kind = is_fixed && !dwarf_hasattr(die, DW_AT_virtuality) ? CXP_MEMBER_BASE : CXP_MEMBER_VIRTUAL_BASE;
    return true;
}

GArray *cxp_type_members(CxpDwarf *dwarf, const CxpType *type)
{
    GArray *members = g_array_new(false, false, sizeof(CxpMember));
    Dwarf_Die parent = type->die, child;
    CxpMember member;
    for (int end = dwarf_child(&parent, &child); !end; end = dwarf_siblingof(&child, &child))
        if (read_member(dwarf, &child, &member))
            g_array_append_val(members, member);
    return members;
}
