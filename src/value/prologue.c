#include "value/prologue.h"
#include "site/shadow_stacks.h"

enum {
    MAX_STEPS = 512,
    MAX_STORES = 256
};

typedef enum Kind {
    UNKNOWN,
    ENTRY_REGISTER, /* what the register @where held at the entry */
    ENTRY_STACK,    /* what lay @where from the CFA */
    ADDRESS,        /* the CFA plus @where */
} Kind;

typedef struct Content {
    Kind kind;
    uint8_t size; /* how many of the low bytes are so */
    int64_t where;
} Content;

typedef struct Store {
    int64_t cfa_offset;
    uint8_t size;
    Content content;
    uint64_t next; /* the address after the instruction */
} Store;

typedef struct Machine {
    Content registers[64];
    Store stores[MAX_STORES];
    size_t store_count;
    uint64_t addr; /* of the first instruction that has not been followed */
} Machine;

static bool overlaps(const Store *store, int64_t cfa_offset, int64_t size)
{
    return store->cfa_offset < cfa_offset + size && cfa_offset < store->cfa_offset + store->size;
}

static Content content_of(const Machine *self, uint8_t reg, uint8_t size)
{
    Content content = reg == CXP_NO_REGISTER ? (Content){.kind = UNKNOWN} : self->registers[reg];
    content.size = MIN(content.size, size);
    return content;
}

/* The first store to touch the bytes is the prologue's. Later ones are the function's own assignments. */
static const Store *first_store(const Machine *self, int64_t cfa_offset, unsigned size)
{
    for (size_t i = 0; i < self->store_count; i++)
        if (overlaps(&self->stores[i], cfa_offset, size))
            return &self->stores[i];
    return NULL;
}

static Content first_content(const Machine *self, int64_t cfa_offset, unsigned size)
{
    const Store *store = first_store(self, cfa_offset, size);
    if (!store)
        return (Content){cfa_offset >= 0 ? ENTRY_STACK : UNKNOWN, (uint8_t)size, cfa_offset};
    Content content = store->content;
    int64_t skipped = cfa_offset - store->cfa_offset;
    if (skipped < 0 || skipped + size > content.size || (skipped && content.kind != ENTRY_STACK))
        return (Content){.kind = UNKNOWN};
    return (Content){content.kind, (uint8_t)size, content.where + skipped};
}

static bool was_stored_twice(const Machine *self, int64_t cfa_offset, unsigned size)
{
    unsigned count = 0;
    for (size_t i = 0; i < self->store_count; i++)
        count += overlaps(&self->stores[i], cfa_offset, size);
    return count > 1;
}

/* Returns what @move puts into its register, if it has one to fill. */
static Content apply(Machine *self, const CxpMove *move)
{
    Content base = content_of(self, move->base, move->kind == CXP_MOVE_COPY ? move->size : 8);
    bool on_stack = base.kind == ADDRESS && base.size == 8 && move->index == CXP_NO_REGISTER;
    int64_t cfa_offset = base.where + move->offset;
    if (move->kind == CXP_MOVE_COPY && move->offset == 0)
        return base;
    if (move->kind == CXP_MOVE_COPY && on_stack)
        return (Content){ADDRESS, 8, cfa_offset};
    if (move->kind == CXP_MOVE_LOAD && on_stack && !was_stored_twice(self, cfa_offset, move->size))
        return first_content(self, cfa_offset, move->size);
    if (move->kind == CXP_MOVE_STORE && on_stack && self->store_count < MAX_STORES)
        self->stores[self->store_count++] =
            (Store){cfa_offset, move->size, content_of(self, move->reg, move->size), self->addr};
    return (Content){.kind = UNKNOWN};
}

static void step(Machine *self, const CxpEffects *effects)
{
    Content results[G_N_ELEMENTS(effects->moves)];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        results[i] =
            effects->moves[i].kind == CXP_MOVE_NONE ? (Content){.kind = UNKNOWN} : apply(self, &effects->moves[i]);
    for (size_t reg = 0; reg < G_N_ELEMENTS(self->registers); reg++)
        if (effects->changed_registers & CXP_REGISTER_BIT(reg))
            self->registers[reg] = (Content){.kind = UNKNOWN};
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        if (results[i].kind != UNKNOWN && effects->moves[i].reg != CXP_NO_REGISTER)
            self->registers[effects->moves[i].reg] = results[i];
}

/* Clang makes room for 8 bytes of variables with `push %rax`, which fills none of them. */
static void forget_filler(Machine *self, const CxpArch *arch, const CxpEffects *effects)
{
    const CxpMove *move = &effects->moves[0];
    bool is_push = move->kind == CXP_MOVE_STORE && (effects->changed_registers & CXP_REGISTER_BIT(arch->stack_pointer));
    if (is_push && move->reg == arch->results[0] && move->reg != arch->arguments[0] && self->store_count &&
        self->stores[self->store_count - 1].next == self->addr)
        self->store_count--;
}

/* Runs from the entry to the first instruction that is not a plain one. */
static void run(Machine *self, const CxpScene *scene)
{
    const CxpArch *arch = scene->arch;
    for (uint8_t reg = 0; reg < arch->register_count; reg++)
        self->registers[reg] = (Content){ENTRY_REGISTER, 8, reg};
    self->registers[arch->stack_pointer] = (Content){ADDRESS, 8, -(int64_t)arch->entry_cfa_offset};
    self->addr = scene->site->instance->host_entry;
    for (unsigned steps = 0; steps < MAX_STEPS; steps++) {
        CxpBytes code = cxp_binary_bytes_at(cxp_program_binary(scene->program), self->addr);
        CxpInstruction instruction;
        if (!arch->decode(code, self->addr, &instruction) || instruction.control != CXP_CONTROL_NEXT)
            return;
        CxpEffects effects = arch->effects(code, self->addr);
        self->addr += instruction.length;
        step(self, &effects);
        forget_filler(self, arch, &effects);
    }
}

CxpPiece cxp_prologue_origin(const CxpScene *scene, int32_t cfa_offset, uint8_t size)
{
    Machine machine = {0};
    run(&machine, scene);
    Content content = first_content(&machine, cfa_offset, size);
    CxpPiece piece = {.kind = CXP_PIECE_LOST, .bit_size = size * UINT64_C(8)};
    if (content.kind == ENTRY_REGISTER) {
        piece.kind = CXP_PIECE_NUMBER;
        piece.formula = cxp_formula_new(CXP_OP_REGISTER, (uint64_t)content.where);
    } else if (content.kind == ENTRY_STACK) {
        piece.kind = CXP_PIECE_MEMORY;
        piece.formula = cxp_formula_offset(cxp_formula_new(CXP_OP_REGISTER, scene->arch->stack_pointer),
                                           (uint64_t)content.where + scene->arch->entry_cfa_offset);
    }
    return piece;
}

static uint64_t filled_at(const Machine *self, int32_t cfa_offset, uint8_t size)
{
    uint64_t addr = 0;
    for (int64_t byte = cfa_offset; byte < (int64_t)cfa_offset + size; byte++) {
        const Store *store = first_store(self, byte, 1);
        addr = MAX(addr, store ? store->next : 0);
    }
    return addr;
}

CxpSlotState cxp_prologue_slot_state(const CxpScene *scene, int32_t cfa_offset, uint8_t size)
{
    Machine machine = {0};
    run(&machine, scene);
    CxpRange unfilled = {scene->site->instance->host_entry, filled_at(&machine, cfa_offset, size)};
    return !unfilled.end                                        ? CXP_SLOT_UNKNOWN
           : cxp_range_holds(unfilled, scene->site->meant_addr) ? CXP_SLOT_EMPTY
                                                                : CXP_SLOT_FILLED;
}

uint64_t cxp_prologue_filled_at(const CxpScene *scene, int32_t cfa_offset, uint8_t size)
{
    Machine machine = {0};
    run(&machine, scene);
    return filled_at(&machine, cfa_offset, size);
}

bool cxp_prologue_takes(const CxpScene *scene, uint64_t registers)
{
    uint64_t addr = scene->site->instance->host_entry;
    for (unsigned steps = 0;
         steps < MAX_STEPS && registers && cxp_ranges_hold(scene->site->instance->host_ranges, addr); steps++) {
        CxpBytes code = cxp_binary_bytes_at(cxp_program_binary(scene->program), addr);
        CxpInstruction instruction;
        if (!scene->arch->decode(code, addr, &instruction))
            return false;
        CxpEffects effects = scene->arch->effects(code, addr);
        if (effects.read_registers & registers)
            return true;
        if (instruction.control == CXP_CONTROL_NEXT || instruction.control == CXP_CONTROL_BRANCH)
            registers &= ~effects.changed_registers;
        else if (instruction.control != CXP_CONTROL_CALL)
            return false;
        addr += instruction.length;
    }
    return false;
}

bool cxp_prologue_skip(const CxpScene *scene, uint64_t addr, CxpSite *moved)
{
    CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t index = cxp_flow_at(flow, addr);
    if (index == CXP_NO_INSTRUCTION || !flow->is_whole || flow->instructions[index].probing == CXP_PROBING_UNSAFE)
        return false;
    if (flow->instructions[index].control == CXP_CONTROL_CALL && cxp_shadow_stacks_forbid_calls(scene->program))
        return false;
    for (uint32_t i = flow->entry + 1; i <= index; i++)
        if (cxp_flow_neighbours(flow, i, CXP_BACKWARD).count != 1)
            return false;
    /* A computed goto may lead to a label right there. */
    for (uint32_t i = 0; i < flow->count; i++)
        if (flow->instructions[i].control == CXP_CONTROL_INDIRECT && !cxp_flow_is_switch(flow, i))
            return false;
    *moved = *scene->site;
    moved->addr = moved->meant_addr = addr;
    moved->at_entry = moved->changed_memory = false;
    moved->changed_registers = 0;
    moved->is_emulated = flow->instructions[index].probing == CXP_PROBING_EMULATED;
    return cxp_binary_offset_of(flow->binary, addr, &moved->file_offset);
}
