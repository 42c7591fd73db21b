#include "probe/late_stores.h"

enum {
    MAX_INSTRUCTIONS = 64,
};

typedef struct Store {
    uint64_t addr;
    CxpMove move;
} Store;

static bool is_of_earlier_code(CxpScene *scene, uint64_t addr)
{
    const CxpSite *site = scene->site;
    return !cxp_ranges_hold(site->instance->ranges, addr) ||
           (site->kind == CXP_SITE_LINE && cxp_scene_position(scene, addr).line < site->position.line);
}

/* The stores that follow the site, as Store, whose addresses count from registers as they are at the site. */
static GArray *find_stores(const CxpScene *scene)
{
    GArray *stores = g_array_new(false, false, sizeof(Store));
    uint64_t addr = scene->site->addr, changed = 0;
    for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
        CxpBytes code = cxp_binary_bytes_at(cxp_program_binary(scene->program), addr);
        CxpInstruction instruction;
        if (!scene->arch->decode(code, addr, &instruction) || instruction.control != CXP_CONTROL_NEXT)
            break;
        CxpEffects effects = scene->arch->effects(code, addr);
        for (const CxpMove *move = effects.moves; move < effects.moves + G_N_ELEMENTS(effects.moves); move++) {
            Store store = {addr, *move};
            if (move->kind == CXP_MOVE_STORE && move->index == CXP_NO_REGISTER &&
                (move->base == CXP_NO_REGISTER || !(changed & CXP_REGISTER_BIT(move->base))))
                g_array_append_val(stores, store);
        }
        changed |= effects.changed_registers;
        addr += instruction.length;
    }
    return stores;
}

/* The last instruction above the site that sets @reg. It need not be the one that ran, so this only raises doubt. */
static CxpMove last_setting(CxpScene *scene, uint8_t reg)
{
    const CxpFlow *flow = cxp_scene_flow(scene);
    uint32_t index = cxp_flow_at(flow, scene->site->addr);
    for (unsigned count = 0; index != CXP_NO_INSTRUCTION && index > 0 && count < 8 * MAX_INSTRUCTIONS; count++) {
        CxpEffects effects = cxp_flow_effects(flow, --index);
        if (effects.changed_registers & CXP_REGISTER_BIT(reg))
            return effects.moves[0].reg == reg ? effects.moves[0] : (CxpMove){.kind = CXP_MOVE_NONE};
    }
    return (CxpMove){.kind = CXP_MOVE_NONE};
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
    /* The code has a pointer from memory in some register, and reaches a member at the same offset from that. */
    if (!cxp_formula_as_register(address, &base, &offset))
        return store->base != CXP_NO_REGISTER && store->base != arch->stack_pointer &&
               overlaps(store, last.operation == CXP_OP_OFFSET ? (int64_t)last.number : 0, size);
    if (store->base == base)
        return overlaps(store, offset, size);
    /* A pointer to an object on the stack, which the code itself reaches through the stack pointer. */
    if (base >= arch->register_count || base == arch->stack_pointer || !is_on_stack(arch, store))
        return false;
    CxpMove setting = last_setting(scene, (uint8_t)base);
    return setting.kind == CXP_MOVE_COPY && setting.base == store->base &&
           overlaps(store, (int64_t)((uint64_t)offset + (uint64_t)setting.offset), size);
}

bool cxp_late_stores_touch(CxpScene *scene, const CxpFormula *address, unsigned size)
{
    const CxpSite *site = scene->site;
    if (!scene->is_optimised || site->at_entry || (site->kind != CXP_SITE_LINE && site->kind != CXP_SITE_ENTRY))
        return false;
    if (!scene->stores)
        scene->stores = find_stores(scene);
    for (guint i = 0; i < scene->stores->len; i++) {
        const Store *store = &g_array_index(scene->stores, Store, i);
        if (may_touch(scene, &store->move, address, size) && is_of_earlier_code(scene, store->addr))
            return true;
    }
    return false;
}
