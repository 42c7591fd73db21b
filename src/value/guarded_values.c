#include "value/guarded_values.h"
#include "base/error.h"

enum {
    MAX_STEPS = 256
};

/* @size bytes of the frame, @offset from what the register @base holds at the site. */
typedef struct Slot {
    uint64_t base;
    int64_t offset;
    unsigned size;
    CxpFormula *content;
} Slot;

/* Formulas are in terms of the site, and NULL for what is unknown. */
typedef struct Machine {
    const CxpArch *arch;
    CxpFormula *registers[64];
    GArray *slots;        /* Slot, in the order of their stores */
    bool has_lost_memory; /* there was a call, or another store */
} Machine;

static void slot_clear(void *slot)
{
    cxp_formula_free(((Slot *)slot)->content);
}

static void machine_clear(Machine *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->registers); i++)
        cxp_formula_free(self->registers[i]);
    g_array_unref(self->slots);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Machine, machine_clear)

static CxpFormula *content_of(const Machine *self, uint64_t reg)
{
    return reg < self->arch->register_count ? cxp_formula_copy(self->registers[reg]) : NULL;
}

static bool is_in_frame(const Machine *self, const CxpFormula *address, Slot *slot)
{
    return address && cxp_formula_as_register(address, &slot->base, &slot->offset) &&
           (slot->base == self->arch->stack_pointer || slot->base == self->arch->frame_pointer);
}

/* Takes over @address. The slots that guarded code fills are the compiler's own, so no pointer leads to them. */
static CxpFormula *load(const Machine *self, CxpFormula *address, unsigned size)
{
    g_autoptr(CxpFormula) owned = address;
    Slot wanted;
    for (guint i = is_in_frame(self, address, &wanted) ? self->slots->len : 0; i-- > 0;) {
        const Slot *slot = &g_array_index(self->slots, Slot, i);
        int64_t distance = wanted.offset - slot->offset;
        if (slot->base != wanted.base || distance >= slot->size || -distance >= size)
            continue;
        bool is_known = slot->content && distance == 0 && size <= slot->size;
        return is_known ? cxp_formula_extract(cxp_formula_copy(slot->content), 0, size * 8, false) : NULL;
    }
    return address && !self->has_lost_memory ? cxp_formula_load(g_steal_pointer(&owned), size) : NULL;
}

static CxpFormula *address_of(const Machine *self, const CxpMove *move)
{
    if (move->index != CXP_NO_REGISTER)
        return NULL;
    if (move->base == CXP_NO_REGISTER)
        return cxp_formula_new(CXP_OP_ADDRESS, (uint64_t)move->offset);
    CxpFormula *base = content_of(self, move->base);
    return base ? cxp_formula_offset(base, (uint64_t)move->offset) : NULL;
}

static void store(Machine *self, const CxpMove *move)
{
    g_autoptr(CxpFormula) address = move->kind == CXP_MOVE_STORE ? address_of(self, move) : NULL;
    Slot slot = {.size = move->size};
    if (is_in_frame(self, address, &slot)) {
        slot.content = content_of(self, move->reg);
        g_array_append_val(self->slots, slot);
    } else {
        self->has_lost_memory = true;
        g_array_set_size(self->slots, 0);
    }
}

static CxpFormula *source_of(const Machine *self, const CxpMove *move, CxpBytes code, uint64_t addr)
{
    switch (move->kind) {
    case CXP_MOVE_COPY:
        return address_of(self, move);
    case CXP_MOVE_LOAD:
        return load(self, address_of(self, move), move->size);
    case CXP_MOVE_CONSTANT:
        /* An address moves with the instruction. */
        return cxp_formula_new(self->arch->effects(code, addr + 1).moves[0].offset == move->offset ? CXP_OP_CONSTANT
                                                                                                   : CXP_OP_ADDRESS,
                               (uint64_t)move->offset);
    default:
        return NULL;
    }
}

static void step(Machine *self, CxpBytes code, uint64_t addr)
{
    CxpEffects effects = self->arch->effects(code, addr);
    const CxpMove *move = &effects.moves[0];
    CxpFormula *result = move->reg != CXP_NO_REGISTER && effects.result_size ? source_of(self, move, code, addr) : NULL;
    if (effects.changes_memory)
        store(self, move);
    for (uint8_t reg = 0; reg < self->arch->register_count; reg++)
        if (effects.changed_registers & CXP_REGISTER_BIT(reg))
            g_clear_pointer(&self->registers[reg], g_array_unref);
    if (!result)
        return;
    cxp_formula_extract(cxp_formula_narrow(result, move->size * 8U), 0, move->size * 8U, effects.extends_sign);
    self->registers[move->reg] = cxp_formula_extract(result, 0, effects.result_size * 8U, false);
}

static bool run(Machine *self, const CxpScene *scene)
{
    for (uint8_t reg = 0; reg < self->arch->register_count; reg++)
        self->registers[reg] = cxp_formula_new(CXP_OP_REGISTER, reg);
    CxpRange way = scene->site->guarded;
    for (unsigned steps = 0; way.start != way.end; steps++) {
        CxpBytes code = cxp_binary_bytes_at(cxp_program_binary(scene->program), way.start);
        CxpInstruction instruction;
        if (steps == MAX_STEPS || !self->arch->decode(code, way.start, &instruction))
            return false;
        step(self, code, way.start);
        way.start = instruction.control == CXP_CONTROL_JUMP ? instruction.target : way.start + instruction.length;
    }
    return true;
}

/* Replaces the operands of @step on top of @stack with its result. */
static bool apply(const Machine *self, CxpStep step, GPtrArray *stack)
{
    unsigned operands = cxp_operation_operands(step.operation);
    g_autoptr(CxpFormula) right = operands == 2 ? g_ptr_array_steal_index(stack, stack->len - 1) : NULL;
    CxpFormula *result = NULL;
    if (step.operation == CXP_OP_REGISTER)
        result = content_of(self, step.number);
    else if (operands == 0)
        result = cxp_formula_new(step.operation, step.number);
    else if (step.operation == CXP_OP_LOAD)
        result = load(self, g_ptr_array_steal_index(stack, stack->len - 1), (unsigned)step.number);
    else if (step.operation == CXP_OP_OFFSET)
        result = cxp_formula_offset(g_ptr_array_steal_index(stack, stack->len - 1), step.number);
    else if (right)
        result = cxp_formula_combine(g_ptr_array_steal_index(stack, stack->len - 1), step.operation, right);
    g_ptr_array_add(stack, result);
    return result;
}

static CxpFormula *rewind_formula(const Machine *self, const CxpFormula *formula)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_formula_free);
    for (guint i = 0; i < formula->len; i++)
        if (!apply(self, cxp_formula_step(formula, i), stack))
            return NULL;
    return g_ptr_array_steal_index(stack, 0);
}

/* A definition cannot extend a sign, but it can record the shorter number. */
static void drop_sign_extension(CxpValue *value)
{
    cxp_formula_narrow(value->formula, value->size * 8U);
    for (uint8_t size = 1; size < value->size && value->is_signed && !value->bit_size; size *= 2) {
        g_autoptr(CxpFormula) extended = cxp_formula_narrow(cxp_formula_copy(value->formula), size * 8U);
        if (cxp_formula_equal(cxp_formula_extract(extended, 0, size * 8U, true), value->formula))
            value->size = size;
    }
}

bool cxp_guarded_value_rewind(const CxpScene *scene, CxpValue *value, GError **error)
{
    if (scene->site->guarded.start == scene->site->guarded.end)
        return true;
    bool is_sequence = value->count || value->kind == CXP_VALUE_STRING;
    g_autoptr(CxpFormula) wanted = g_steal_pointer(&value->formula);
    if (value->in_memory && !is_sequence)
        cxp_formula_load(wanted, value->size);
    value->in_memory = is_sequence;

    g_auto(Machine) machine = {scene->arch, .slots = g_array_new(false, false, sizeof(Slot))};
    g_array_set_clear_func(machine.slots, slot_clear);
    value->formula = run(&machine, scene) ? rewind_formula(&machine, wanted) : NULL;
    if (value->formula && !is_sequence)
        drop_sign_extension(value);
    bool may_be_unwritten =
        machine.has_lost_memory || (machine.slots->len && is_in_frame(&machine, value->formula, &(Slot){0}));
    return (value->formula && !(is_sequence && may_be_unwritten)) ||
           cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED,
                    "'%s' is computed only while the marker's semaphore is up, and the kernel cannot raise that in "
                    "this file. `cxxprobe trace` can, with -p or a command",
                    value->expression);
}
