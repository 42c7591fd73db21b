#include "code/flow.h"
#include "code/dead_ends.h"
#include "code/switches.h"

enum {
    MAX_EXCLUSIVE_INSTRUCTIONS = 32, /* the architecture promises progress to no longer a sequence */
    USUAL_INSTRUCTIONS = 40,
};

struct CxpFlowGraph {
    /* By direction. The neighbours of instruction i are indexes[starts[i]] up to indexes[starts[i + 1]]. */
    uint32_t *starts[2], *indexes[2];
    bool *is_switch, *is_padding, *is_dead_end;
    GArray *roots; /* uint32_t; NULL until asked for */
    uint32_t *reached_in, *pending, walk;
};

static int by_start(const void *a, const void *b)
{
    return cxp_compare(((const CxpRange *)a)->start, ((const CxpRange *)b)->start);
}

/* Returns where it stopped. */
static uint64_t decode_range(const CxpFlow *self, CxpRange range, GArray *instructions)
{
    CxpBytes code = cxp_binary_bytes_at(self->binary, range.start);
    code.size = MIN(code.size, range.end - range.start);
    uint64_t addr = range.start;
    unsigned exclusive_left = 0;
    CxpInstruction instruction;
    while (self->arch->decode(code, addr, &instruction)) {
        if (exclusive_left) {
            instruction.probing = CXP_PROBING_UNSAFE;
            exclusive_left = instruction.closes_exclusive ? 0 : exclusive_left - 1;
        }
        if (instruction.opens_exclusive)
            exclusive_left = MAX_EXCLUSIVE_INSTRUCTIONS;
        g_array_append_val(instructions, instruction);
        code = (CxpBytes){code.data + instruction.length, code.size - instruction.length};
        addr += instruction.length;
    }
    return addr;
}

CxpFlow *cxp_flow_new(const CxpBinary *binary, const CxpArch *arch, const GArray *ranges, uint64_t entry_addr)
{
    CxpFlow *self = g_new(CxpFlow, 1);
    *self = (CxpFlow){.binary = binary, .arch = arch, .is_whole = true};
    g_autoptr(GArray) sorted = g_array_sized_new(false, false, sizeof(CxpRange), ranges->len);
    g_array_append_vals(sorted, ranges->data, ranges->len);
    g_array_sort(sorted, by_start);

    GArray *instructions = g_array_sized_new(false, false, sizeof(CxpInstruction), USUAL_INSTRUCTIONS);
    uint64_t done = 0, budget = CXP_MAX_FUNCTION_BYTES;
    for (guint i = 0; i < sorted->len; i++) {
        CxpRange range = g_array_index(sorted, CxpRange, i);
        range.start = MAX(range.start, done);
        if (range.start >= range.end || !cxp_binary_is_code(binary, range.start))
            continue;
        done = decode_range(self, (CxpRange){range.start, range.start + MIN(range.end - range.start, budget)},
                            instructions);
        budget -= done - range.start;
        self->is_whole &= done == range.end;
    }
    self->count = instructions->len;
    self->instructions = (CxpInstruction *)g_array_free(instructions, false);
    self->stores = g_new0(uint8_t, self->count);
    self->entry = cxp_flow_at(self, entry_addr);
    return self;
}

CxpFlow *cxp_flow_of_range(const CxpBinary *binary, const CxpArch *arch, CxpRange range)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CxpRange));
    return cxp_flow_new(binary, arch, g_array_append_val(ranges, range), range.start);
}

void cxp_flow_free(CxpFlow *self)
{
    if (!self)
        return;
    CxpFlowGraph *graph = self->graph;
    if (graph) {
        for (CxpDirection direction = CXP_FORWARD; direction <= CXP_BACKWARD; direction++) {
            g_free(graph->starts[direction]);
            g_free(graph->indexes[direction]);
        }
        g_free(graph->is_switch);
        g_free(graph->is_padding);
        g_free(graph->is_dead_end);
        g_clear_pointer(&graph->roots, g_array_unref);
        g_free(graph->reached_in);
        g_free(graph->pending);
        g_free(graph);
    }
    g_free(self->places[CXP_FROM_ENTRY]);
    g_free(self->places[CXP_FROM_ROOTS]);
    g_free(self->stores);
    g_free(self->instructions);
    g_free(self);
}

uint32_t cxp_flow_holding(const CxpFlow *self, uint64_t addr)
{
    uint32_t low = 0, high = self->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (self->instructions[middle].addr <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low && addr - self->instructions[low - 1].addr < self->instructions[low - 1].length ? low - 1
                                                                                               : CXP_NO_INSTRUCTION;
}

uint32_t cxp_flow_at(const CxpFlow *self, uint64_t addr)
{
    uint32_t index = cxp_flow_holding(self, addr);
    return index != CXP_NO_INSTRUCTION && self->instructions[index].addr == addr ? index : CXP_NO_INSTRUCTION;
}

CxpStretch cxp_flow_stretch(const CxpFlow *self, CxpRange range)
{
    uint32_t first = cxp_flow_at(self, range.start), end = first;
    while (end < self->count && self->instructions[end].addr < range.end)
        end++;
    return (CxpStretch){first, end};
}

bool cxp_flow_ends_at(const CxpFlow *self, uint64_t addr)
{
    return cxp_flow_holding(self, addr) == CXP_NO_INSTRUCTION && cxp_flow_holding(self, addr - 1) != CXP_NO_INSTRUCTION;
}

GArray *cxp_flow_ranges(const CxpFlow *self)
{
    GArray *ranges = g_array_new(false, false, sizeof(CxpRange));
    for (uint32_t i = 0; i < self->count; i++) {
        CxpRange range = {self->instructions[i].addr, self->instructions[i].addr + self->instructions[i].length};
        if (ranges->len && g_array_index(ranges, CxpRange, ranges->len - 1).end == range.start)
            g_array_index(ranges, CxpRange, ranges->len - 1).end = range.end;
        else
            g_array_append_val(ranges, range);
    }
    return ranges;
}

bool cxp_flow_stores(const CxpFlow *self, uint32_t index)
{
    if (!self->stores[index])
        self->stores[index] = 1 + cxp_flow_effects(self, index).changes_memory;
    return self->stores[index] - 1;
}

bool cxp_flow_stays_put(const CxpFlow *self, uint32_t index)
{
    const CxpInstruction *instruction = &self->instructions[index];
    if (instruction->control == CXP_CONTROL_JUMP)
        return cxp_flow_holding(self, instruction->target) == CXP_NO_INSTRUCTION;
    return instruction->control != CXP_CONTROL_NEXT || cxp_flow_stores(self, index);
}

CxpEffects cxp_flow_effects(const CxpFlow *self, uint32_t index)
{
    uint64_t addr = self->instructions[index].addr;
    return self->arch->effects(cxp_binary_bytes_at(self->binary, addr), addr);
}

bool cxp_flow_jumps_back(const CxpFlow *self)
{
    for (const CxpInstruction *at = self->instructions; at < self->instructions + self->count; at++)
        if (at->control != CXP_CONTROL_CALL && at->target <= at->addr &&
            cxp_flow_at(self, at->target) != CXP_NO_INSTRUCTION)
            return true;
    return false;
}

const char *cxp_flow_hazard(const CxpFlow *self, uint32_t index)
{
    const char *hazard = self->arch->hazard(cxp_binary_bytes_at(self->binary, self->instructions[index].addr));
    return hazard ? hazard : "an instruction between an exclusive load and its store";
}

static bool goes_on(const CxpInstruction *instruction)
{
    return instruction->control == CXP_CONTROL_NEXT || instruction->control == CXP_CONTROL_CALL ||
           instruction->control == CXP_CONTROL_BRANCH;
}

static bool is_followed(const CxpFlow *self, uint32_t index)
{
    const CxpInstruction *instruction = &self->instructions[index];
    return index + 1 < self->count && instruction[1].addr == instruction->addr + instruction->length;
}

static bool jumps(const CxpInstruction *instruction)
{
    return instruction->control == CXP_CONTROL_JUMP || instruction->control == CXP_CONTROL_BRANCH;
}

static void add_jumps(const CxpFlow *self, GArray *edges)
{
    for (uint32_t i = 0; i < self->count; i++) {
        if (!jumps(&self->instructions[i]))
            continue;
        CxpEdge edge = {i, cxp_flow_at(self, self->instructions[i].target)};
        if (edge.to != CXP_NO_INSTRUCTION)
            g_array_append_val(edges, edge);
    }
}

/* Nops that align a label after a jump never run, and must not count as a way to it. */
static void mark_padding(const CxpFlow *self, const GArray *jump_edges)
{
    g_autofree bool *is_label = g_new0(bool, self->count + 1);
    for (guint i = 0; i < jump_edges->len; i++)
        is_label[g_array_index(jump_edges, CxpEdge, i).to] = true;
    is_label[self->count] = true;
    is_label[MIN(self->entry, self->count)] = true;
    for (uint32_t start = 1; start < self->count; start++) {
        if (goes_on(&self->instructions[start - 1]) && !self->graph->is_dead_end[start - 1])
            continue;
        uint32_t end = start;
        while (!is_label[end] && self->instructions[end].is_inert)
            end++;
        if (is_label[end] || !is_followed(self, end - 1))
            memset(&self->graph->is_padding[start], true, end - start);
    }
}

/* A counting sort, which also drops an edge that is there twice. */
static void index_edges(const CxpFlow *self, const GArray *edges, CxpDirection direction)
{
    uint32_t *starts = g_new0(uint32_t, self->count + 2), *indexes = g_new(uint32_t, edges->len + 1);
    const CxpEdge *all = (const CxpEdge *)edges->data;
    for (guint i = 0; i < edges->len; i++)
        starts[(direction == CXP_FORWARD ? all[i].from : all[i].to) + 2]++;
    for (uint32_t i = 2; i < self->count + 2; i++)
        starts[i] += starts[i - 1];
    for (guint i = 0; i < edges->len; i++) {
        CxpEdge edge = direction == CXP_FORWARD ? all[i] : (CxpEdge){all[i].to, all[i].from};
        indexes[starts[edge.from + 1]++] = edge.to;
    }
    g_autofree uint32_t *listed_for = g_new0(uint32_t, self->count + 1);
    uint32_t kept = 0;
    for (uint32_t i = 0, at = 0; i < self->count; i++) {
        starts[i] = kept;
        for (; at < starts[i + 1]; at++) {
            if (listed_for[indexes[at]] != i + 1)
                indexes[kept++] = indexes[at];
            listed_for[indexes[at]] = i + 1;
        }
    }
    starts[self->count] = kept;
    self->graph->starts[direction] = starts;
    self->graph->indexes[direction] = indexes;
}

static CxpFlowGraph *graph_of(CxpFlow *self)
{
    if (self->graph)
        return self->graph;
    CxpFlowGraph *graph = self->graph = g_new0(CxpFlowGraph, 1);
    graph->is_switch = g_new0(bool, self->count + 1);
    graph->is_padding = g_new0(bool, self->count + 1);
    graph->is_dead_end = g_new0(bool, self->count + 1);
    graph->reached_in = g_new0(uint32_t, self->count + 1);
    graph->pending = g_new(uint32_t, self->count + 1);

    g_autoptr(GArray) edges = g_array_sized_new(false, false, sizeof(CxpEdge), self->count + self->count / 4);
    add_jumps(self, edges);
    cxp_switches_find(self, edges, graph->is_switch);
    cxp_dead_ends_find(self, graph->is_dead_end);
    mark_padding(self, edges);
    for (uint32_t i = 0; i < self->count; i++) {
        CxpEdge edge = {i, i + 1};
        if (goes_on(&self->instructions[i]) && is_followed(self, i) && !graph->is_padding[i] && !graph->is_dead_end[i])
            g_array_append_val(edges, edge);
    }
    index_edges(self, edges, CXP_FORWARD);
    index_edges(self, edges, CXP_BACKWARD);
    return graph;
}

CxpNeighbours cxp_flow_neighbours(CxpFlow *self, uint32_t index, CxpDirection direction)
{
    const CxpFlowGraph *graph = graph_of(self);
    const uint32_t *start = &graph->starts[direction][index];
    return (CxpNeighbours){&graph->indexes[direction][start[0]], start[1] - start[0]};
}

bool cxp_flow_is_root(CxpFlow *self, uint32_t index)
{
    return index == self->entry ||
           (cxp_flow_neighbours(self, index, CXP_BACKWARD).count == 0 && !self->graph->is_padding[index]);
}

CxpNeighbours cxp_flow_roots(CxpFlow *self)
{
    CxpFlowGraph *graph = graph_of(self);
    if (!graph->roots) {
        graph->roots = g_array_new(false, false, sizeof(uint32_t));
        for (uint32_t i = 0; i < self->count; i++)
            if (cxp_flow_is_root(self, i))
                g_array_append_val(graph->roots, i);
    }
    return (CxpNeighbours){(const uint32_t *)graph->roots->data, graph->roots->len};
}

bool cxp_flow_is_padding(CxpFlow *self, uint32_t index)
{
    return graph_of(self)->is_padding[index];
}

bool cxp_flow_may_leave(CxpFlow *self, uint32_t index)
{
    const CxpInstruction *instruction = &self->instructions[index];
    if (instruction->control == CXP_CONTROL_CALL || cxp_flow_neighbours(self, index, CXP_FORWARD).count == 0)
        return true;
    return (goes_on(instruction) && !is_followed(self, index)) ||
           (jumps(instruction) && cxp_flow_at(self, instruction->target) == CXP_NO_INSTRUCTION);
}

bool cxp_flow_always_goes_on(CxpFlow *self, uint32_t index)
{
    return !cxp_flow_may_leave(self, index) && cxp_flow_neighbours(self, index, CXP_FORWARD).count == 1;
}

bool cxp_flow_is_switch(CxpFlow *self, uint32_t index)
{
    return graph_of(self)->is_switch[index];
}

static void walk(CxpFlow *self, CxpNeighbours next, CxpDirection direction, CxpFlowVisitor visit, void *data)
{
    CxpFlowGraph *graph = graph_of(self);
    graph->walk++;
    for (size_t pending = 0;; next = cxp_flow_neighbours(self, graph->pending[--pending], direction)) {
        for (uint32_t i = 0; i < next.count; i++) {
            uint32_t index = next.indexes[i];
            if (graph->reached_in[index] == graph->walk)
                continue;
            graph->reached_in[index] = graph->walk;
            if (!visit || visit(data, index))
                graph->pending[pending++] = index;
        }
        if (!pending)
            return;
    }
}

void cxp_flow_walk(CxpFlow *self, uint32_t from, CxpDirection direction, CxpFlowVisitor visit, void *data)
{
    walk(self, cxp_flow_neighbours(self, from, direction), direction, visit, data);
}

void cxp_flow_walk_from(CxpFlow *self, const uint32_t *firsts, uint32_t count, CxpFlowVisitor visit, void *data)
{
    walk(self, (CxpNeighbours){firsts, count}, CXP_FORWARD, visit, data);
}

void cxp_flow_walk_back_from(CxpFlow *self, const uint32_t *lasts, uint32_t count, CxpFlowVisitor visit, void *data)
{
    walk(self, (CxpNeighbours){lasts, count}, CXP_BACKWARD, visit, data);
}

bool cxp_flow_was_reached(const CxpFlow *self, uint32_t index)
{
    return self->graph->reached_in[index] == self->graph->walk;
}
