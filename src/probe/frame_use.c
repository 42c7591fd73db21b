#include "probe/frame_use.h"
#include "probe/stack_frame.h"

/* Of a function with more rows of call frame information, everything is taken to be filled. */
#define MAX_ROWS 512

typedef struct Access {
    int64_t cfa_offset;
    uint8_t size; /* 0 if it only takes the address */
} Access;

/* Sites come in address order, so those of one host follow each other. */
typedef struct FrameUse {
    uint64_t entry;
    GArray *accesses;
    bool is_complete;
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
static bool add_accesses(FrameUse *self, const CxpArch *arch, const CxpEffects *effects, const CxpFrameRow *row)
{
    uint64_t frame = CXP_REGISTER_BIT(arch->stack_pointer) | CXP_REGISTER_BIT(row->base_register);
    for (const CxpMove *move = effects->moves; move < effects->moves + G_N_ELEMENTS(effects->moves); move++) {
        if (move->kind == CXP_MOVE_NONE || move->base == CXP_NO_REGISTER || !(frame & CXP_REGISTER_BIT(move->base)))
            continue;
        if (move->base != row->base_register && !(effects->changed_registers & frame))
            return false;
        bool is_exact = (move->kind == CXP_MOVE_STORE || move->kind == CXP_MOVE_LOAD) && move->index == CXP_NO_REGISTER;
        Access access = {move->offset - row->depth, is_exact ? move->size : 0};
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
        CxpEffects effects = cxp_flow_effects(flow, i);
        if (!add_accesses(self, scene->arch, &effects, &row))
            return false;
    }
    return flow->is_whole;
}

bool cxp_frame_use_fills(const CxpScene *scene, int64_t variable_offset, int64_t cfa_offset, unsigned size)
{
    FrameUse *self = cxp_program_attachment(scene->program, frame_use_new, frame_use_free);
    if (self->entry != scene->site->instance->host_entry) {
        self->entry = scene->site->instance->host_entry;
        g_array_set_size(self->accesses, 0);
        self->is_complete = survey(self, scene);
    }
    for (guint i = 0; i < self->accesses->len && self->is_complete; i++) {
        const Access *access = &g_array_index(self->accesses, Access, i);
        if (access->size ? access->cfa_offset < cfa_offset + size && cfa_offset < access->cfa_offset + access->size
                         : access->cfa_offset >= variable_offset && access->cfa_offset < cfa_offset + size)
            return true;
    }
    return !self->is_complete;
}
