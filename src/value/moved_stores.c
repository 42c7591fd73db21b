#include "value/moved_stores.h"

enum {
    MAX_INSTRUCTIONS = 64,
    MAX_LOOK_BACK = 512,
};

typedef struct Store {
    uint64_t addr;
    CxpMove move;
} Store;

static bool is_on_wrong_side(CxpScene *scene, uint64_t addr)
{
    const CxpSite *site = scene->site;
    bool is_of_earlier_code =
        !cxp_ranges_hold(site->instance->ranges, addr) ||
        (site->kind == CXP_SITE_LINE && cxp_scene_position(scene, addr).line < site->position.line);
    return is_of_earlier_code == (addr >= site->addr);
}

/* @changed are the registers that may differ between the instruction and the site. */
static void add_stores(GArray *stores, uint64_t addr, const CxpEffects *effects, uint64_t changed)
{
    for (const CxpMove *move = effects->moves; move < effects->moves + G_N_ELEMENTS(effects->moves); move++) {
        Store store = {addr, *move};
        if (move->kind == CXP_MOVE_STORE && move->index == CXP_NO_REGISTER &&
            (move->base == CXP_NO_REGISTER || !(changed & CXP_REGISTER_BIT(move->base))))
            g_array_append_val(stores, store);
    }
}

static bool is_plain(const CxpFlow *flow, uint32_t index, uint32_t site)
{
    return index < flow->count && MAX(index, site) - MIN(index, site) < MAX_INSTRUCTIONS &&
           flow->instructions[index].control == CXP_CONTROL_NEXT;
}

/* The stores around the site, as Store, whose addresses count from registers as they are at the site. */
static GArray *find_stores(const CxpScene *scene)
{
    GArray *stores = g_array_new(false, false, sizeof(Store));
    const CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t site = cxp_flow_at(flow, scene->site->addr);
    uint64_t changed = 0;
    for (uint32_t i = site; is_plain(flow, i, site); i++) {
        CxpEffects effects = cxp_flow_effects(flow, i);
        add_stores(stores, flow->instructions[i].addr, &effects, changed);
        changed |= effects.changed_registers;
    }
    changed = 0;
    for (uint32_t i = site - 1; is_plain(flow, i, site); i--) {
        CxpEffects effects = cxp_flow_effects(flow, i);
        changed |= effects.changed_registers;
        add_stores(stores, flow->instructions[i].addr, &effects, changed);
    }
    return stores;
}

/* These look at the instructions above. They need not be the ones that ran, so this only raises doubt. */

static CxpMove last_setting(const CxpFlow *flow, uint32_t index, uint8_t reg)
{
    for (unsigned count = 0; --index < flow->count && count < MAX_LOOK_BACK; count++) {
        CxpEffects effects = cxp_flow_effects(flow, index);
        if (effects.changed_registers & CXP_REGISTER_BIT(reg))
            return effects.moves[0].reg == reg ? effects.moves[0] : (CxpMove){.kind = CXP_MOVE_NONE};
    }
    return (CxpMove){.kind = CXP_MOVE_NONE};
}

/* What set the register that was last stored at @offset from @base. */
static CxpMove last_spilled(const CxpFlow *flow, uint32_t index, uint64_t base, int64_t offset)
{
    for (unsigned count = 0; --index < flow->count && count < MAX_LOOK_BACK; count++) {
        CxpMove move = cxp_flow_effects(flow, index).moves[0];
        if (move.kind == CXP_MOVE_STORE && move.base == base && move.offset == offset && move.reg != CXP_NO_REGISTER)
            return last_setting(flow, index, move.reg);
    }
    return (CxpMove){.kind = CXP_MOVE_NONE};
}

/* What made the pointer, in a register or on the stack, that @address is an offset from. */
static CxpMove origin_of_pointer(const CxpScene *scene, const CxpFormula *address)
{
    const CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t site = cxp_flow_at(flow, scene->site->addr);
    g_autoptr(CxpFormula) pointer = cxp_formula_copy(address);
    if (cxp_formula_step(pointer, pointer->len - 1).operation == CXP_OP_OFFSET)
        g_array_set_size(pointer, pointer->len - 1);
    bool is_spilled = cxp_formula_step(pointer, pointer->len - 1).operation == CXP_OP_LOAD;
    g_array_set_size(pointer, pointer->len - is_spilled);
    uint64_t base = 0;
    int64_t offset = 0;
    if (!cxp_formula_as_register(pointer, &base, &offset) || base >= scene->arch->register_count ||
        (!is_spilled && base == scene->arch->stack_pointer))
        return (CxpMove){.kind = CXP_MOVE_NONE};
    return is_spilled ? last_spilled(flow, site, base, offset) : last_setting(flow, site, (uint8_t)base);
}

static bool overlaps(const CxpMove *store, int64_t offset, unsigned size)
{
    return (uint64_t)store->offset - (uint64_t)offset < size ||
           (uint64_t)offset - (uint64_t)store->offset < store->size;
}

static bool is_on_stack(const CxpArch *arch, const CxpMove *store)
{
    return store->base == arch->stack_pointer || store->base == arch->frame_pointer;
}

static bool may_touch(CxpScene *scene, const CxpMove *store, const CxpFormula *address, unsigned size)
{
    const CxpArch *arch = scene->arch;
    CxpStep last = cxp_formula_step(address, address->len - 1);
    uint64_t base = 0;
    int64_t offset = 0;
    if (last.operation == CXP_OP_ADDRESS)
        return store->base == CXP_NO_REGISTER && overlaps(store, (int64_t)last.number, size);
    bool is_direct = cxp_formula_as_register(address, &base, &offset);
    offset = last.operation == CXP_OP_OFFSET ? (int64_t)last.number : 0;
    /* The code has a pointer from memory in some register, and reaches a member at the same offset from that. */
    bool has_same_base =
        is_direct ? store->base == base : store->base != CXP_NO_REGISTER && store->base != arch->stack_pointer;
    if (has_same_base && overlaps(store, offset, size))
        return true;
    /* A pointer to an object on the stack, which the code itself reaches through the stack pointer. */
    if (!is_on_stack(arch, store) || (is_direct && store->base == base))
        return false;
    CxpMove origin = origin_of_pointer(scene, address);
    return origin.kind == CXP_MOVE_COPY && origin.base == store->base &&
           overlaps(store, (int64_t)((uint64_t)offset + (uint64_t)origin.offset), size);
}

bool cxp_moved_stores_touch(CxpScene *scene, const CxpFormula *address, unsigned size)
{
    const CxpSite *site = scene->site;
    if (!scene->is_optimised || site->at_entry || (site->kind != CXP_SITE_LINE && site->kind != CXP_SITE_ENTRY))
        return false;
    if (!scene->stores)
        scene->stores = find_stores(scene);
    for (guint i = 0; i < scene->stores->len; i++) {
        const Store *store = &g_array_index(scene->stores, Store, i);
        if (may_touch(scene, &store->move, address, size) && is_on_wrong_side(scene, store->addr))
            return true;
    }
    return false;
}
