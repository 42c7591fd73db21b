#include "code/switches.h"

/* How far before the jump its target is computed, and its table's address loaded, which may be outside a loop. */
enum {
    NEAR_INSTRUCTIONS = 16,
    FAR_INSTRUCTIONS = 2048,
    MAX_CASES = 1 << 16
};

typedef struct Table {
    uint64_t addr;
    uint32_t jump;
    bool is_relative; /* 4-byte distances from the table, not 8-byte addresses */
} Table;

/* 0 if the table ends before it. */
static uint64_t case_address(const CxpFlow *flow, const Table *table, uint64_t number)
{
    size_t size = table->is_relative ? 4 : 8;
    CxpReader reader = cxp_reader_at(cxp_binary_bytes_at(flow->binary, table->addr), number * size);
    uint64_t entry = cxp_reader_uint(&reader, size);
    uint64_t addr = table->is_relative ? table->addr + (uint64_t)(int32_t)entry : entry;
    uint32_t target = cxp_flow_at(flow, addr);
    /* A table of functions may well hold this one, and the next. */
    bool is_case = target != CXP_NO_INSTRUCTION ? table->is_relative || target != flow->entry
                                                : (table->is_relative || number > 0) && cxp_flow_ends_at(flow, addr);
    return is_case && !reader.failed ? addr : 0;
}

/* How the target of @jump is made. */
static CxpMove target_source(const CxpFlow *flow, uint32_t jump)
{
    CxpMove move = cxp_flow_effects(flow, jump).moves[0];
    if (move.kind != CXP_MOVE_JUMP)
        return move;
    for (uint32_t back = 1; back <= MIN(jump, NEAR_INSTRUCTIONS); back++) {
        CxpControl control = flow->instructions[jump - back].control;
        if (control != CXP_CONTROL_NEXT && control != CXP_CONTROL_BRANCH)
            break;
        CxpEffects effects = cxp_flow_effects(flow, jump - back);
        if (effects.changed_registers & CXP_REGISTER_BIT(move.base))
            return effects.moves[0];
    }
    return (CxpMove){.kind = CXP_MOVE_NONE};
}

/* Looks back for the load of the table's address into a register that @use reads. */
static bool find_address(const CxpFlow *flow, const CxpMove *use, Table *table)
{
    for (uint32_t back = 1; back <= MIN(table->jump, FAR_INSTRUCTIONS); back++) {
        /* Shorter instructions cannot hold an address. */
        if (flow->instructions[table->jump - back].length < 5)
            continue;
        CxpMove move = cxp_flow_effects(flow, table->jump - back).moves[0];
        table->addr = (uint64_t)move.offset;
        if (move.kind == CXP_MOVE_CONSTANT && (move.reg == use->base || move.reg == use->index) &&
            case_address(flow, table, 0) != 0)
            return true;
    }
    return false;
}

static bool find_table(const CxpFlow *flow, const CxpMove *source, Table *table)
{
    table->is_relative = source->kind == CXP_MOVE_SUM;
    if (table->is_relative)
        return find_address(flow, source, table);
    if (source->kind != CXP_MOVE_LOAD || source->index == CXP_NO_REGISTER)
        return false;
    table->addr = (uint64_t)source->offset;
    return source->base == CXP_NO_REGISTER ? case_address(flow, table, 0) != 0 : find_address(flow, source, table);
}

static int by_address(const void *a, const void *b)
{
    return cxp_compare(((const Table *)a)->addr, ((const Table *)b)->addr);
}

/* A table ends where the next begins, or where an entry leads out of the function. */
static void add_cases(const CxpFlow *flow, const Table *table, uint64_t next_addr, GArray *edges)
{
    uint64_t count = MIN((next_addr - table->addr) / (table->is_relative ? 4 : 8), MAX_CASES);
    for (uint64_t i = 0; i < count && edges->len < 16 * flow->count + MAX_CASES; i++) {
        uint64_t addr = case_address(flow, table, i);
        if (!addr)
            break;
        CxpEdge edge = {table->jump, cxp_flow_at(flow, addr)};
        if (edge.to != CXP_NO_INSTRUCTION)
            g_array_append_val(edges, edge);
    }
}

void cxp_switches_find(const CxpFlow *flow, GArray *edges, bool *is_switch)
{
    g_autoptr(GArray) tables = g_array_new(false, false, sizeof(Table));
    for (uint32_t i = 0; i < flow->count; i++) {
        if (flow->instructions[i].control != CXP_CONTROL_INDIRECT)
            continue;
        CxpMove source = target_source(flow, i);
        Table table = {.jump = i};
        bool found = find_table(flow, &source, &table);
        if (found)
            g_array_append_val(tables, table);
        /* Nobody computes the address of a function as a sum. */
        is_switch[i] = found || source.kind == CXP_MOVE_SUM;
    }
    g_array_sort(tables, by_address);
    uint64_t next_addr = UINT64_MAX;
    for (guint i = tables->len; i-- > 0;) {
        const Table *table = &g_array_index(tables, Table, i);
        add_cases(flow, table, next_addr, edges);
        if (i > 0 && table[-1].addr != table->addr)
            next_addr = table->addr;
    }
}
