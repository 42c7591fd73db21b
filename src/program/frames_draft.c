#include "program/frames_draft.h"
#include "program/frames_map.h"
#include "program/frames_symbols.h"
#include "program/frames_units.h"

typedef struct Call {
    uint32_t die_offset;
    const CxxprobeSymbol *callee;
    CxpPosition position;
} Call;

struct CxpFramesDrafter {
    CxpDwarf *dwarf;
    CxpLines *lines;
    CxpFrameSymbols *symbols;
    CxpUnitCode *code;
    GHashTable *callees;  /* by the bytes of the abstract DIE */
    GArray *dies, *calls; /* of the last address, by depth: the next one shares most of them */
};

static void drafter_free(void *data)
{
    CxpFramesDrafter *self = data;
    g_hash_table_unref(self->callees);
    g_array_unref(self->dies);
    g_array_unref(self->calls);
    g_free(self);
}

static void *drafters_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, drafter_free);
}

CxpFramesDrafter *cxp_frames_drafter_of(CxpProgram *program, uint64_t info_offset)
{
    GHashTable *drafters = cxp_program_attachment(program, drafters_new, (GDestroyNotify)g_hash_table_unref);
    CxpFramesDrafter *self = g_hash_table_lookup(drafters, GSIZE_TO_POINTER(info_offset));
    if (self)
        return self;
    self = g_new(CxpFramesDrafter, 1);
    *self = (CxpFramesDrafter){.dwarf = cxp_frames_dwarf(program),
                               .lines = cxp_program_lines(program),
                               .symbols = cxp_frame_symbols_of(program),
                               .code = cxp_unit_code_of(program, info_offset),
                               .callees = g_hash_table_new(NULL, NULL),
                               .dies = g_array_new(false, false, sizeof(CxpDieAddress)),
                               .calls = g_array_new(false, true, sizeof(Call))};
    g_hash_table_insert(drafters, GSIZE_TO_POINTER(info_offset), self);
    return self;
}

static const CxxprobeSymbol *callee_of(CxpFramesDrafter *self, CxpDieAddress copy)
{
    CxpDieAddress origin = copy;
    cxp_raw_origin(self->dwarf, copy, &origin);
    const uint8_t *key = cxp_unit_bytes(origin.unit).data + origin.die_offset;
    const CxxprobeSymbol *callee = g_hash_table_lookup(self->callees, key);
    if (!callee) {
        callee = cxp_frame_symbols_inlined(self->symbols, origin);
        g_hash_table_insert(self->callees, (void *)key, (void *)callee);
    }
    return callee;
}

static const Call *call_at(CxpFramesDrafter *self, guint depth)
{
    if (self->calls->len <= depth)
        g_array_set_size(self->calls, depth + 1);
    CxpDieAddress copy = g_array_index(self->dies, CxpDieAddress, depth);
    Call *call = &g_array_index(self->calls, Call, depth);
    if (call->die_offset != copy.die_offset)
        *call = (Call){copy.die_offset, callee_of(self, copy), cxp_lines_raw_called_at(self->lines, copy)};
    return call;
}

static CxxprobeFrame frame_at(CxpPosition position, uint32_t discriminator)
{
    return (CxxprobeFrame){
        .file = position.file, .line = position.line, .column = position.column, .discriminator = discriminator};
}

static CxxprobeFrame innermost_frame(CxpFramesDrafter *self, uint64_t addr, GError **error)
{
    CxpUnit *unit = cxp_unit_code_unit(self->code, error);
    CxpLineTable *table = unit ? cxp_lines_table(self->lines, unit, error) : NULL;
    CxpRow row;
    if (!table || !cxp_line_table_row_at(table, addr, &row, error))
        return (CxxprobeFrame){0};
    return frame_at(cxp_lines_position(self->lines, table, &row), row.discriminator);
}

static CxpFramesDraft *draft_new(size_t count)
{
    CxpFramesDraft *draft = g_malloc0(sizeof *draft + count * sizeof *draft->frames);
    draft->public = (CxxprobeFrames){count, draft->frames};
    return draft;
}

CxpFramesDraft *cxp_frames_draft(CxpFramesDrafter *self, uint64_t addr)
{
    GError *damage = NULL;
    cxp_unit_code_find(self->code, addr, self->dies, &damage);
    CxpFramesDraft *draft = draft_new(MAX(self->dies->len, 1));
    draft->damage[CXP_LOST_INLINED_FRAMES] = damage;
    CxxprobeFrame *frame = draft->frames;
    *frame = innermost_frame(self, addr, &draft->damage[CXP_LOST_LINES]);
    if (!self->dies->len)
        return draft;

    draft->body = g_array_index(self->dies, CxpDieAddress, 0);
    draft->linkage = cxp_raw_linkage_name(self->dwarf, draft->body);
    for (guint depth = self->dies->len - 1; depth > 0; depth--) {
        const Call *call = call_at(self, depth);
        frame->symbol = call->callee;
        *++frame = frame_at(call->position, 0);
        if (!draft->damage[CXP_LOST_NAMES] && strcmp(call->callee->name, CXP_FRAMES_NO_NAME) == 0)
            cxp_unit_fail(draft->body.unit, 0, "a unit's inlined copies lead to no function's name",
                          &draft->damage[CXP_LOST_NAMES]);
    }
    return draft;
}

CxpFramesDraft *cxp_frames_draft_blank(const GError *damage)
{
    CxpFramesDraft *draft = draft_new(1);
    if (damage) {
        draft->damage[CXP_LOST_LINES] = g_error_copy(damage);
        draft->damage[CXP_LOST_INLINED_FRAMES] = g_error_copy(damage);
    }
    return draft;
}
