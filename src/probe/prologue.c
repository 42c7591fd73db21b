#include "probe/prologue.h"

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
} Store;

typedef struct Machine {
    Content registers[64];
    Store stores[MAX_STORES];
    size_t store_count;
} Machine;

static Content content_of(const Machine *self, uint8_t reg, uint8_t size)
{
    Content content = reg == CXP_NO_REGISTER ? (Content){UNKNOWN} : self->registers[reg];
    content.size = MIN(content.size, size);
    return content;
}

/* The first store to touch the bytes is the prologue's. Later ones are the function's own assignments. */
static Content first_content(const Machine *self, int64_t cfa_offset, unsigned size)
{
    for (size_t i = 0; i < self->store_count; i++) {
        const Store *store = &self->stores[i];
        if (store->cfa_offset >= cfa_offset + size || cfa_offset >= store->cfa_offset + store->size)
            continue;
        Content content = store->content;
        int64_t skipped = cfa_offset - store->cfa_offset;
        if (skipped < 0 || skipped + size > content.size || (skipped && content.kind != ENTRY_STACK))
            return (Content){UNKNOWN};
        return (Content){content.kind, (uint8_t)size, content.where + skipped};
    }
    return (Content){cfa_offset >= 0 ? ENTRY_STACK : UNKNOWN, (uint8_t)size, cfa_offset};
}

static bool was_stored_twice(const Machine *self, int64_t cfa_offset, unsigned size)
{
    unsigned count = 0;
    for (size_t i = 0; i < self->store_count; i++)
        count += self->stores[i].cfa_offset < cfa_offset + size &&
                 cfa_offset < self->stores[i].cfa_offset + self->stores[i].size;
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
        self->stores[self->store_count++] = (Store){cfa_offset, move->size, content_of(self, move->reg, move->size)};
    return (Content){UNKNOWN};
}

static void step(Machine *self, const CxpEffects *effects)
{
    Content results[G_N_ELEMENTS(effects->moves)];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        results[i] = effects->moves[i].kind == CXP_MOVE_NONE ? (Content){UNKNOWN} : apply(self, &effects->moves[i]);
    for (size_t reg = 0; reg < G_N_ELEMENTS(self->registers); reg++)
        if (effects->changed_registers & CXP_REGISTER_BIT(reg))
            self->registers[reg] = (Content){UNKNOWN};
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        if (results[i].kind != UNKNOWN && effects->moves[i].reg != CXP_NO_REGISTER)
            self->registers[effects->moves[i].reg] = results[i];
}

/* Runs from the entry to the first instruction that is not a plain one, or that takes the frame down again. */
static void run(Machine *self, const CxpBinary *binary, const CxpArch *arch, uint64_t addr)
{
    for (uint8_t reg = 0; reg < arch->register_count; reg++)
        self->registers[reg] = (Content){ENTRY_REGISTER, 8, reg};
    self->registers[arch->stack_pointer] = (Content){ADDRESS, 8, -(int64_t)arch->entry_cfa_offset};
    for (unsigned steps = 0; steps < MAX_STEPS; steps++) {
        CxpBytes code = cxp_binary_bytes_at(binary, addr);
        CxpInstruction instruction;
        if (!arch->decode(code, addr, &instruction) || instruction.control != CXP_CONTROL_NEXT)
            return;
        CxpEffects effects = arch->effects(code, addr);
        Content sp = self->registers[arch->stack_pointer], fp = self->registers[arch->frame_pointer];
        step(self, &effects);
        const Content *new_sp = &self->registers[arch->stack_pointer], *new_fp = &self->registers[arch->frame_pointer];
        if ((new_sp->kind == ADDRESS && new_sp->where > sp.where) || (fp.kind == ADDRESS && new_fp->kind != ADDRESS)) {
            self->registers[arch->stack_pointer] = sp;
            self->registers[arch->frame_pointer] = fp;
            return;
        }
        addr += instruction.length;
    }
}

bool cxp_prologue_find_origin(CxpProgram *program, const CxpSite *site, uint8_t base, int64_t offset, unsigned size,
                              CxpOrigin *origin)
{
    const CxpBinary *binary = cxp_program_binary(program);
    const CxpArch *arch = cxp_arch_for(cxp_binary_machine(binary), NULL);
    if (!arch || size > UINT8_MAX || offset != (int32_t)offset ||
        (base != CXP_NO_REGISTER && base >= arch->register_count))
        return false;
    Machine machine = {0};
    run(&machine, binary, arch, site->meant_addr);
    Content anchor = base == CXP_NO_REGISTER ? (Content){ADDRESS, 8, 0} : machine.registers[base];
    if (anchor.kind != ADDRESS)
        return false;
    Content content = first_content(&machine, anchor.where + offset, size);
    *origin = content.kind == ENTRY_REGISTER ? (CxpOrigin){(uint8_t)content.where, 0}
                                             : (CxpOrigin){CXP_NO_REGISTER, content.where};
    return content.kind == ENTRY_REGISTER || content.kind == ENTRY_STACK;
}
