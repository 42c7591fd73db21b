#include "probe/frame_use.h"
#include "probe/stack_frame.h"

/* Of a function with more rows of call frame information, everything is taken to be filled. */
#define MAX_ROWS 512

typedef struct Access {
    int64_t cfa_offset;
    uint32_t instruction;
    bool precedes; /* a way leads from it to the site */
    uint8_t size;  /* 0 if it only takes the address */
} Access;

/* Sites come in address order, so those of one host follow each other. */
typedef struct FrameUse {
    uint64_t entry, site_addr;
    GArray *accesses;
    bool is_complete, knows_ways;
} FrameUse;

static void *frame_use_new(CxpProgram *program G_GNUC_UNUSED)
{
    FrameUse *self = g_new0(FrameUse, 1);
    self->accesses = g_array_new(false, false, sizeof(Access));
    return self;
}

static void frame_use_free(void *self)
{
    g_array_unref(((FrameUse *)self)->accesses);
    g_free(self);
}

/* False if the instruction uses the frame in a way that cannot be followed. */
static bool add_accesses(FrameUse *self, const CxpFlow *flow, uint32_t index, const CxpFrameRow *row)
{
    const CxpArch *arch = flow->arch;
    CxpEffects effects = cxp_flow_effects(flow, index);
    uint64_t frame = CXP_REGISTER_BIT(arch->stack_pointer) | CXP_REGISTER_BIT(row->base_register);
    for (const CxpMove *move = effects.moves; move < effects.moves + G_N_ELEMENTS(effects.moves); move++) {
        if (move->kind == CXP_MOVE_NONE || move->base == CXP_NO_REGISTER || !(frame & CXP_REGISTER_BIT(move->base)))
            continue;
        if (move->base != row->base_register && !(effects.changed_registers & frame))
            return false;
        bool is_exact = (move->kind == CXP_MOVE_STORE || move->kind == CXP_MOVE_LOAD) && move->index == CXP_NO_REGISTER;
        Access access = {
            .cfa_offset = move->offset - row->depth, .instruction = index, .size = is_exact ? move->size : 0};
        if (move->base == row->base_register && (is_exact || move->reg != arch->stack_pointer))
            g_array_append_val(self->accesses, access);
    }
    return true;
}

static bool survey(FrameUse *self, const CxpScene *scene)
{
    const CxpFlow *flow = cxp_scene_flow(scene);
    CxpFrameRow row = {0};
    for (uint32_t i = 0, rows = 0; i < flow->count; i++) {
        uint64_t addr = flow->instructions[i].addr;
        if (!cxp_range_holds(row.range, addr) && (rows++ == MAX_ROWS || !cxp_stack_frame_row(scene, addr, &row)))
            return false;
        if (!add_accesses(self, flow, i, &row))
            return false;
    }
    return flow->is_whole;
}

/* False if the site can also be reached in ways that the graph lacks, as from a throw. */
static bool mark_preceding(FrameUse *self, CxpFlow *flow, uint64_t addr)
{
    uint32_t index = cxp_flow_at(flow, addr);
    if (index == CXP_NO_INSTRUCTION)
        return false;
    CxpNeighbours roots = cxp_flow_roots(flow);
    cxp_flow_walk(flow, index, CXP_BACKWARD, NULL, NULL);
    for (guint i = 0; i < self->accesses->len; i++) {
        Access *access = &g_array_index(self->accesses, Access, i);
        access->precedes = cxp_flow_was_reached(flow, access->instruction);
    }
    for (uint32_t i = 0; i < roots.count; i++)
        if (roots.indexes[i] != flow->entry &&
            (roots.indexes[i] == index || cxp_flow_was_reached(flow, roots.indexes[i])))
            return false;
    return true;
}

bool cxp_frame_use_fills(const CxpScene *scene, int64_t variable_offset, int64_t cfa_offset, unsigned size)
{
    FrameUse *self = cxp_program_attachment(scene->program, frame_use_new, frame_use_free);
    if (self->entry != scene->site->instance->host_entry) {
        self->entry = scene->site->instance->host_entry;
        g_array_set_size(self->accesses, 0);
        self->is_complete = survey(self, scene);
    }
    if (self->is_complete && self->site_addr != scene->site->meant_addr) {
        self->site_addr = scene->site->meant_addr;
        self->knows_ways = mark_preceding(self, cxp_scene_flow(scene), self->site_addr);
    }
    for (guint i = 0; i < self->accesses->len && self->is_complete; i++) {
        const Access *access = &g_array_index(self->accesses, Access, i);
        if (self->knows_ways && !access->precedes)
            continue;
        if (access->size ? access->cfa_offset < cfa_offset + size && cfa_offset < access->cfa_offset + access->size
                         : access->cfa_offset >= variable_offset && access->cfa_offset < cfa_offset + size)
            return true;
    }
    return !self->is_complete;
}
