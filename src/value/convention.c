#include "value/convention.h"
#include "dwarf/die.h"
#include "name/qualified.h"
#include <dwarf.h>
#include <elf.h>

enum {
    MAX_REGISTER_BYTES = 16,
    MAX_FLOAT_MEMBERS = 4, /* aarch64 passes a struct of this many equal floats in its vector registers */
    MAX_VISITS = 4096,     /* types can hold each other in circles */
    SOME_FLOAT_REGISTER = 64,
};

/* What a type is made of */

typedef struct Makeup {
    const CxpScene *scene;
    unsigned visits;
    bool is_unknown, has_address; /* C++ gives an object that it cannot copy bit by bit an address of its own */
    bool is_unaligned, has_x87, has_union;
    uint64_t alignment;
    bool has_integer[2], has_float[2]; /* in each of the first two words */
    uint64_t integers, floats, float_size;
    bool has_mixed_floats;
} Makeup;

static void visit(Makeup *self, CxpType type, uint64_t offset);

static void mark_words(bool words[2], uint64_t offset, uint64_t size)
{
    for (uint64_t i = 0; i < 2; i++)
        words[i] |= offset < (i + 1) * CXP_WORD_BYTES && offset + size > i * CXP_WORD_BYTES;
}

static void visit_number(Makeup *self, bool is_float, uint64_t offset, uint64_t size)
{
    if (!size || size > MAX_REGISTER_BYTES) {
        self->is_unknown = true;
        return;
    }
    self->alignment = MAX(self->alignment, size);
    self->is_unaligned |= offset % size != 0;
    mark_words(is_float ? self->has_float : self->has_integer, offset, size);
    self->integers += !is_float;
    if (!is_float)
        return;
    self->has_mixed_floats |= self->floats++ && self->float_size != size;
    self->float_size = size;
}

static void visit_floats(Makeup *self, CxpType *type, uint64_t offset)
{
    uint64_t size = type->kind == CXP_TYPE_COMPLEX ? type->size / 2 : type->size;
    if (size > CXP_WORD_BYTES && self->scene->arch->machine == EM_X86_64) {
        const char *name = cxp_die_name(self->scene->dwarf, &type->die);
        self->has_x87 = true;
        self->is_unknown |= !name || !strstr(name, "long double");
    }
    visit_number(self, true, offset, size);
    if (type->kind == CXP_TYPE_COMPLEX)
        visit_number(self, true, offset + size, size);
}

static void visit_array(Makeup *self, CxpType *type, uint64_t offset)
{
    CxpType element = cxp_type_target(self->scene->dwarf, type);
    self->is_unknown |= dwarf_hasattr(&type->die, DW_AT_GNU_vector) || !element.size;
    /* Further elements change nothing: the whole is then too large for any registers. */
    for (uint64_t i = 0; element.size && i < MIN(type->size / element.size, MAX_REGISTER_BYTES); i++)
        visit(self, element, offset + i * element.size);
}

/* A constructor whose one parameter refers to its own class. Templates are none, and have arguments in their names. */
static bool copies_or_moves(CxpDwarf *dwarf, Dwarf_Die *method, Dwarf_Die *owner, bool *has_more_parameters)
{
    const char *name = cxp_die_name(dwarf, method), *own = cxp_die_name(dwarf, owner);
    if (!name || !own || strlen(name) != strcspn(own, "<") || !g_str_has_prefix(own, name))
        return false;
    unsigned count = 0;
    bool refers_to_owner = false;
    Dwarf_Die child;
    for (int end = dwarf_child(method, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial) || count++)
            continue;
        CxpType type = cxp_type_of(dwarf, &child);
        refers_to_owner = type.kind == CXP_TYPE_REFERENCE && cxp_type_target(dwarf, &type).die.addr == owner->addr;
    }
    *has_more_parameters = count > 1;
    return refers_to_owner;
}

/* GCC does not say how a class is passed, so the rule of the Itanium C++ ABI is applied to its methods. */
static void visit_methods(Makeup *self, Dwarf_Die *owner)
{
    CxpDwarf *dwarf = self->scene->dwarf;
    unsigned copiers = 0, deleted = 0;
    Dwarf_Die method;
    for (int end = dwarf_child(owner, &method); !end; end = dwarf_siblingof(&method, &method)) {
        if (dwarf_tag(&method) != DW_TAG_subprogram)
            continue;
        const char *name = cxp_die_name(dwarf, &method);
        bool has_more_parameters = false, is_deleted = dwarf_hasattr(&method, DW_AT_deleted);
        bool copies = copies_or_moves(dwarf, &method, owner, &has_more_parameters);
        bool is_provided = !is_deleted && !dwarf_hasattr(&method, DW_AT_artificial) &&
                           cxp_die_number(dwarf, &method, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class;
        /* It copies only if the others have default arguments, which the debug info does not tell. */
        if (copies && has_more_parameters) {
            self->is_unknown = true;
            continue;
        }
        copiers += copies;
        deleted += copies && is_deleted;
        self->has_address |=
            dwarf_hasattr(&method, DW_AT_virtuality) || (is_provided && (copies || (name && *name == '~')));
    }
    self->has_address |= copiers && deleted == copiers;
}

static void visit_class(Makeup *self, CxpType *type, uint64_t offset)
{
    CxpDwarf *dwarf = self->scene->dwarf;
    if (!cxp_types_complete(self->scene->types, type, NULL)) {
        self->is_unknown = true;
        return;
    }
    uint64_t stated = cxp_die_number(dwarf, &type->die, DW_AT_calling_convention, 0);
    if (!stated)
        visit_methods(self, &type->die);
    self->has_address |= stated == DW_CC_pass_by_reference;
    self->has_union |= dwarf_tag(&type->die) == DW_TAG_union_type;
    g_autoptr(GArray) members = cxp_type_members(dwarf, type);
    for (guint i = 0; i < members->len && !self->has_address; i++) {
        CxpMember *member = &g_array_index(members, CxpMember, i);
        self->has_address |= member->kind == CXP_MEMBER_VIRTUAL_BASE;
        self->alignment = MAX(self->alignment, cxp_die_number(dwarf, &member->die, DW_AT_alignment, 0));
        if (member->bit_size) {
            mark_words(self->has_integer, offset + member->bit_offset / 8,
                       (member->bit_offset % 8 + member->bit_size + 7) / 8);
            self->integers++;
        } else if (member->kind != CXP_MEMBER_STATIC) {
            visit(self, member->type, offset + member->bit_offset / 8);
        }
    }
    self->alignment = MAX(self->alignment, cxp_die_number(dwarf, &type->die, DW_AT_alignment, 0));
}

static void visit(Makeup *self, CxpType type, uint64_t offset)
{
    if (type.kind == CXP_TYPE_VOID || type.kind == CXP_TYPE_OTHER || self->visits++ > MAX_VISITS) {
        self->is_unknown = true;
    } else if (type.kind == CXP_TYPE_CLASS) {
        visit_class(self, &type, offset);
    } else if (type.kind == CXP_TYPE_ARRAY) {
        visit_array(self, &type, offset);
    } else if (type.kind == CXP_TYPE_FLOAT || type.kind == CXP_TYPE_COMPLEX) {
        visit_floats(self, &type, offset);
    } else if (type.kind == CXP_TYPE_MEMBER_POINTER) {
        visit_number(self, false, offset, CXP_WORD_BYTES);
        visit_number(self, false, offset + type.size - CXP_WORD_BYTES, CXP_WORD_BYTES);
    } else {
        /* Clang puts a class with a nullptr_t in memory, against the ABI, and may stop doing so. */
        self->is_unknown |=
            !self->scene->is_by_gcc && self->visits > 1 && dwarf_tag(&type.die) == DW_TAG_unspecified_type;
        visit_number(self, false, offset, type.size);
    }
}

/* How it travels */

typedef enum Way {
    WAY_UNKNOWN,
    WAY_REGISTERS,
    WAY_STACK,   /* a result is then written through a pointer */
    WAY_POINTER, /* to a copy that the caller has made */
} Way;

typedef struct Passing {
    Way way;
    uint64_t size, alignment;
    unsigned integers, floats; /* the registers that it takes */
    bool is_integer[2], is_float[2];
    bool has_x87;
} Passing;

static void choose_x86_64(Passing *self, const Makeup *makeup)
{
    if (self->size > MAX_REGISTER_BYTES || makeup->is_unaligned || makeup->has_x87) {
        self->way = WAY_STACK;
        return;
    }
    for (size_t i = 0; i < 2; i++) {
        self->integers += self->is_integer[i] = makeup->has_integer[i];
        self->floats += self->is_float[i] = makeup->has_float[i] && !makeup->has_integer[i];
    }
    /* Padding, or a bitfield without a name, which the debug info leaves out. */
    bool is_empty = self->size <= 1 && !self->integers;
    self->way = is_empty || self->integers + self->floats == (self->size + CXP_WORD_BYTES - 1) / CXP_WORD_BYTES
                    ? WAY_REGISTERS
                    : WAY_UNKNOWN;
}

static void choose_aarch64(Passing *self, const Makeup *makeup)
{
    bool is_homogeneous = makeup->floats && !makeup->integers && !makeup->has_mixed_floats &&
                          self->size <= MAX_FLOAT_MEMBERS * makeup->float_size;
    if (is_homogeneous) {
        bool is_dense = makeup->has_union || makeup->floats * makeup->float_size == self->size;
        self->way = is_dense ? WAY_REGISTERS : WAY_UNKNOWN;
        self->floats = (unsigned)(self->size / makeup->float_size);
        self->is_float[0] = self->is_float[1] = true;
    } else if (self->size > MAX_REGISTER_BYTES) {
        self->way = WAY_POINTER;
    } else {
        self->way = WAY_REGISTERS;
        self->integers = (unsigned)(self->size + CXP_WORD_BYTES - 1) / CXP_WORD_BYTES;
        self->is_integer[0] = true;
        self->is_integer[1] = self->integers > 1;
    }
}

/* Compilers differ on empty classes. */
static void choose_microsoft(Passing *self, const Makeup *makeup, const CxpType *type)
{
    bool fits = self->size <= CXP_WORD_BYTES && !(self->size & (self->size - 1));
    self->way = !fits ? WAY_POINTER : makeup->integers || makeup->floats ? WAY_REGISTERS : WAY_UNKNOWN;
    self->is_float[0] = type->kind == CXP_TYPE_FLOAT;
    self->is_integer[0] = !self->is_float[0];
}

static Passing passing_of(const CxpScene *scene, CxpType type)
{
    Makeup makeup = {.scene = scene};
    if (cxp_types_complete(scene->types, &type, NULL))
        visit(&makeup, type, 0);
    Passing passing = {
        .size = type.size, .alignment = MAX(makeup.alignment, CXP_WORD_BYTES), .has_x87 = makeup.has_x87};
    if (makeup.has_address) {
        /* [[clang::trivial_abi]] lets a class travel in registers whatever its members are. */
        bool is_exempt = cxp_die_number(scene->dwarf, &type.die, DW_AT_calling_convention, 0) == DW_CC_pass_by_value;
        passing.way = is_exempt ? WAY_UNKNOWN : WAY_POINTER;
    } else if (makeup.visits && scene->convention == CXP_CONVENTION_MICROSOFT) {
        choose_microsoft(&passing, &makeup, &type);
    } else if (type.kind == CXP_TYPE_ARRAY && type.size == MAX_REGISTER_BYTES) {
        /* Only a vector is passed as an array. */
        passing = (Passing){
            .way = WAY_REGISTERS, .size = type.size, .alignment = type.size, .floats = 1, .is_float = {true, true}};
    } else if (makeup.visits && !makeup.is_unknown) {
        (scene->arch->machine == EM_X86_64 ? choose_x86_64 : choose_aarch64)(&passing, &makeup);
    }
    return passing;
}

/* @registers are the integer ones that come next. */
static CxpLocation *in_registers(const Passing *passing, const uint8_t *registers)
{
    CxpLocation *location = cxp_location_begin();
    for (size_t i = 0; i == 0 || (i < 2 && i * CXP_WORD_BYTES < passing->size); i++) {
        CxpPiece piece = {.kind = CXP_PIECE_NUMBER, .bit_size = UINT64_C(8) * CXP_WORD_BYTES};
        if (passing->is_integer[i] || passing->is_float[i])
            piece.formula = cxp_formula_new(CXP_OP_REGISTER, passing->is_float[i] ? SOME_FLOAT_REGISTER : *registers++);
        else
            piece = (CxpPiece){.kind = CXP_PIECE_LOST, .bit_size = piece.bit_size, .reason = "is empty"};
        g_array_append_val(location, piece);
    }
    return location;
}

/* Parameters */

typedef struct Call {
    const CxpArch *arch;
    bool is_microsoft;
    unsigned integers, floats; /* the registers taken so far */
    uint64_t stack_bytes;
} Call;

static CxpFormula *take_stack(Call *self, const Passing *passing)
{
    uint64_t alignment = self->arch->machine == EM_AARCH64 ? MIN(passing->alignment, 16) : passing->alignment;
    uint64_t offset = (self->stack_bytes + alignment - 1) / alignment * alignment;
    self->stack_bytes = offset + passing->size;
    return cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, self->arch->stack_pointer),
                              self->arch->entry_cfa_offset + offset);
}

static CxpLocation *take_pointer(Call *self)
{
    if (self->integers < self->arch->argument_count)
        return cxp_location_in_memory(cxp_formula_new(CXP_OP_REGISTER, self->arch->arguments[self->integers++]));
    return cxp_location_in_memory(cxp_formula_load(
        take_stack(self, &(Passing){.size = CXP_WORD_BYTES, .alignment = CXP_WORD_BYTES}), CXP_WORD_BYTES));
}

/* Each argument takes one word: a register of its own, or else a place on the stack beyond room for those. */
static CxpLocation *take_microsoft(Call *self, const Passing *passing)
{
    static const uint8_t registers[CXP_MICROSOFT_REGISTERS] = {CXP_FIRST_MICROSOFT_ARGUMENT, 1, 8, 9};
    uint64_t position = self->integers++;
    bool is_pointer = passing->way == WAY_POINTER;
    if (position < CXP_MICROSOFT_REGISTERS)
        return is_pointer ? cxp_location_in_memory(cxp_formula_new(CXP_OP_REGISTER, registers[position]))
                          : in_registers(passing, &registers[position]);
    CxpFormula *word = cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, self->arch->stack_pointer),
                                          self->arch->entry_cfa_offset + position * CXP_WORD_BYTES);
    return cxp_location_in_memory(is_pointer ? cxp_formula_load(word, CXP_WORD_BYTES) : word);
}

static CxpLocation *take(Call *self, const Passing *passing)
{
    const CxpArch *arch = self->arch;
    bool is_aarch64 = arch->machine == EM_AARCH64,
         is_pair = passing->integers == 2 && passing->alignment > CXP_WORD_BYTES;
    if (passing->way == WAY_UNKNOWN)
        return NULL;
    if (self->is_microsoft)
        return take_microsoft(self, passing);
    if (passing->way == WAY_POINTER)
        return take_pointer(self);
    if (is_aarch64 && is_pair)
        self->integers += self->integers % 2;
    unsigned integers = self->integers + passing->integers, floats = self->floats + passing->floats;
    if (passing->way == WAY_REGISTERS && integers <= arch->argument_count && floats <= arch->float_argument_count) {
        CxpLocation *location = in_registers(passing, arch->arguments + self->integers);
        self->integers = integers;
        self->floats = floats;
        return location;
    }
    /* Until version 18, Clang split an __int128 between the last register and the stack, and did not align it. */
    if (!is_aarch64 && is_pair)
        return NULL;
    if (is_aarch64) {
        self->integers = MIN(integers, arch->argument_count);
        self->floats = MIN(floats, arch->float_argument_count);
    }
    return cxp_location_in_memory(take_stack(self, passing));
}

/* Every convention returns a word in the same register. Under ms_abi, some wider numbers and vectors are in %xmm0. */
static bool is_known_result(const CxpScene *scene, const CxpType *type, const Passing *passing)
{
    bool is_class = type->kind == CXP_TYPE_CLASS;
    return passing->way != WAY_UNKNOWN &&
           (scene->convention == CXP_CONVENTION_C || (!is_class && type->size <= CXP_WORD_BYTES) ||
            (is_class && scene->convention == CXP_CONVENTION_MICROSOFT));
}

/* On x86-64, the address of a result in memory is a first argument that the debug info does not list. */
static bool take_result(Call *self, const CxpScene *scene)
{
    Dwarf_Die function = scene->function;
    CxpType type = cxp_type_of(scene->dwarf, &function);
    if (type.kind == CXP_TYPE_VOID || self->arch->result_address != self->arch->arguments[0])
        return true;
    Passing result = passing_of(scene, type);
    if (self->is_microsoft) {
        self->integers += result.way == WAY_POINTER;
        return is_known_result(scene, &type, &result);
    }
    if (result.has_x87 && result.way == WAY_STACK && type.kind != CXP_TYPE_CLASS)
        return true;
    self->integers += result.way != WAY_REGISTERS;
    return result.way != WAY_UNKNOWN && !(result.has_x87 && result.size <= MAX_REGISTER_BYTES);
}

/* GCC lists the hidden parameters of all variants of a constructor or destructor in the one description. */
static bool is_of_another_variant(const CxpVariable *parameter)
{
    Dwarf_Die die = parameter->die;
    return (g_strcmp0(parameter->name, "__in_chrg") == 0 || g_strcmp0(parameter->name, "__vtt_parm") == 0) &&
           !dwarf_hasattr(&die, DW_AT_location);
}

/* Clang can leave out one that is never used, and those after it would then take its place. */
static bool lacks_a_parameter(const CxpScene *scene)
{
    unsigned described = 0;
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        Dwarf_Die die = cxp_scene_variable(scene, i)->die;
        described += !cxp_die_flag(scene->dwarf, &die, DW_AT_artificial);
    }
    return !scene->is_by_gcc && described < cxp_name_parameter_count(scene->site->instance->function->signature);
}

GPtrArray *cxp_convention_parameters(const CxpScene *scene)
{
    GPtrArray *locations = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    Call call = {.arch = scene->arch, .is_microsoft = scene->convention == CXP_CONVENTION_MICROSOFT};
    if ((scene->convention != CXP_CONVENTION_C && !call.is_microsoft) || lacks_a_parameter(scene) ||
        !take_result(&call, scene))
        return locations;
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        Dwarf_Die die = cxp_scene_variable(scene, i)->die;
        Passing passing = passing_of(scene, cxp_type_of(scene->dwarf, &die));
        CxpLocation *location = is_of_another_variant(cxp_scene_variable(scene, i))
                                    ? cxp_location_lost("is not passed to this variant of the function")
                                    : take(&call, &passing);
        if (!location)
            break;
        g_ptr_array_add(locations, location);
    }
    return locations;
}

static CxpLocation *unreadable(const char *reason)
{
    return cxp_location_new((CxpPiece){.kind = CXP_PIECE_UNREADABLE, .reason = reason});
}

CxpLocation *cxp_convention_result(const CxpScene *scene, const CxpType *type)
{
    const CxpArch *arch = scene->arch;
    Passing passing = passing_of(scene, *type);
    if (!is_known_result(scene, type, &passing))
        return unreadable("has a type for which the calling convention is not known for sure. The registers can be "
                          "read by their names");
    if (passing.way == WAY_REGISTERS)
        return in_registers(&passing, arch->results);
    if (passing.way == WAY_STACK && passing.has_x87 &&
        (type->kind != CXP_TYPE_CLASS || type->size <= MAX_REGISTER_BYTES))
        return unreadable("is in a floating-point register, which a probe cannot read");
    if (arch->machine == EM_AARCH64)
        return unreadable("is in memory, at an address that no register has to keep until the return. Probe the line "
                          "after the call");
    return cxp_location_in_memory(cxp_formula_new(CXP_OP_REGISTER, arch->results[0]));
}

bool cxp_convention_passes_pointer(const CxpScene *scene, const CxpType *type)
{
    return passing_of(scene, *type).way == WAY_POINTER;
}

bool cxp_convention_is_trivial_abi(const CxpScene *scene, const CxpType *type)
{
    Dwarf_Die die = type->die;
    Makeup makeup = {.scene = scene};
    if (type->kind == CXP_TYPE_CLASS &&
        cxp_die_number(scene->dwarf, &die, DW_AT_calling_convention, 0) == DW_CC_pass_by_value)
        visit_methods(&makeup, &die);
    return makeup.has_address;
}
