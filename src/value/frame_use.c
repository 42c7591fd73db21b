#include "value/frame_use.h"
#include "value/convention.h"
#include "value/stack_frame.h"

enum {
    /* Of a function with more rows of call frame information, everything is taken to be filled. */
    MAX_ROWS = 512,
};

/* A frame that has been aligned anew is reached from the stack pointer alone. Its places count from this far off. */
#define REALIGNED (INT64_C(1) << 40)

static const char unfilled[] = "has a place on the stack, but the optimiser has dropped or delayed the stores to it";

/* What the host does with its frame */

typedef struct Access {
    int64_t cfa_offset;
    int64_t pointee; /* the place in the frame whose address a store puts there; else 0 */
    uint32_t instruction;
    uint8_t size; /* 0 if it only takes the address */
    bool is_store;
    bool needs_throw; /* no way leads to it from the entry */
    bool precedes;    /* one leads through it to the site */
} Access;

/* Sites come in address order, so those of one host follow each other. */
typedef struct FrameUse {
    uint64_t entry, site_addr;
    GArray *accesses;
    bool is_complete, site_needs_throw, is_realigned;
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

static Access *access_at(const FrameUse *self, guint index)
{
    return &g_array_index(self->accesses, Access, index);
}

typedef struct Survey {
    CxpFlow *flow;
    CxpFrameRow row;
    int64_t pointees[64]; /* by register, as the instructions above have left them */
} Survey;

static void add_accesses(FrameUse *self, Survey *survey, uint32_t index)
{
    uint8_t stack_pointer = survey->flow->arch->stack_pointer, base = survey->row.base_register;
    CxpEffects effects = cxp_flow_effects(survey->flow, index);
    for (uint64_t left = effects.changed_registers; left; left &= left - 1)
        survey->pointees[__builtin_ctzll(left)] = 0;
    for (const CxpMove *move = effects.moves; move < effects.moves + G_N_ELEMENTS(effects.moves); move++) {
        if (move->kind == CXP_MOVE_NONE || (move->base != base && move->base != stack_pointer))
            continue;
        bool is_exact = (move->kind == CXP_MOVE_STORE || move->kind == CXP_MOVE_LOAD) && move->index == CXP_NO_REGISTER;
        bool moves_frame = effects.changed_registers & (CXP_REGISTER_BIT(stack_pointer) | CXP_REGISTER_BIT(base));
        if (move->base == base ? !is_exact && move->reg == stack_pointer : moves_frame)
            continue;
        self->is_realigned |= move->base != base;
        Access access = {.cfa_offset = move->offset + (move->base == base ? -survey->row.depth : REALIGNED),
                         .instruction = index,
                         .size = is_exact ? move->size : 0,
                         .is_store = is_exact && move->kind == CXP_MOVE_STORE};
        if (move->reg != CXP_NO_REGISTER && access.is_store)
            access.pointee = survey->pointees[move->reg];
        else if (move->reg != CXP_NO_REGISTER && move->kind == CXP_MOVE_COPY)
            survey->pointees[move->reg] = access.cfa_offset;
        g_array_append_val(self->accesses, access);
    }
}

static bool survey_host(FrameUse *self, const CxpScene *scene)
{
    Survey survey = {.flow = cxp_scene_flow(scene)};
    for (uint32_t i = 0, rows = 0; i < survey.flow->count; i++) {
        uint64_t addr = survey.flow->instructions[i].addr;
        if (!cxp_range_holds(survey.row.range, addr) &&
            (rows++ == MAX_ROWS || !cxp_stack_frame_row(scene, addr, &survey.row)))
            return false;
        add_accesses(self, &survey, i);
    }
    return survey.flow->is_whole && survey.flow->entry != CXP_NO_INSTRUCTION;
}

static void mark_ways(FrameUse *self, CxpFlow *flow)
{
    uint32_t site = cxp_flow_at(flow, self->site_addr);
    cxp_flow_walk_from(flow, &flow->entry, 1, NULL, NULL);
    self->site_needs_throw = site == CXP_NO_INSTRUCTION || !cxp_flow_was_reached(flow, site);
    if (self->site_needs_throw)
        return;
    for (guint i = 0; i < self->accesses->len; i++)
        access_at(self, i)->needs_throw = !cxp_flow_was_reached(flow, access_at(self, i)->instruction);
    cxp_flow_walk(flow, site, CXP_BACKWARD, NULL, NULL);
    for (guint i = 0; i < self->accesses->len; i++) {
        Access *access = access_at(self, i);
        access->precedes = !access->needs_throw && cxp_flow_was_reached(flow, access->instruction);
    }
}

/* Borrowed. NULL if the ways to the site are not known. */
static const FrameUse *frame_use_at(const CxpScene *scene)
{
    FrameUse *self = cxp_program_attachment(scene->program, frame_use_new, frame_use_free);
    if (self->entry != scene->site->instance->host_entry) {
        self->entry = scene->site->instance->host_entry;
        self->site_addr = 0;
        g_array_set_size(self->accesses, 0);
        self->is_realigned = false;
        self->is_complete = survey_host(self, scene);
    }
    if (self->is_complete && self->site_addr != scene->site->meant_addr) {
        self->site_addr = scene->site->meant_addr;
        mark_ways(self, cxp_scene_flow(scene));
    }
    return self->is_complete && !self->site_needs_throw ? self : NULL;
}

/* One variable */

/* The place in the frame that the first @steps of a formula give, and the host's accesses if they count from the same
 * base; else NULL. */
static const FrameUse *find_place(const CxpScene *scene, const CxpPiece *piece, int64_t *place, guint *steps)
{
    CxpSlot slot = {.steps = piece->formula ? piece->formula->len : 0};
    uint64_t base = 0;
    bool is_marked = cxp_piece_own_slot(piece, 0, &slot);
    if (piece->kind != CXP_PIECE_MEMORY ||
        !(is_marked || (cxp_formula_as_register(piece->formula, &base, place) && base == scene->arch->stack_pointer)))
        return NULL;
    *place = is_marked ? slot.cfa_offset : (int32_t)*place + REALIGNED;
    *steps = slot.steps;
    const FrameUse *use = frame_use_at(scene);
    return use && use->is_realigned != is_marked ? use : NULL;
}

/* The place in the frame that the word at @cfa_offset points to, if it always does; else 0. */
static int64_t pointee_of(const FrameUse *self, int64_t cfa_offset)
{
    int64_t pointee = 0;
    for (guint i = 0; i < self->accesses->len; i++) {
        const Access *access = access_at(self, i);
        if (!access->is_store || !access->precedes || access->cfa_offset != cfa_offset)
            continue;
        if (!access->pointee || (pointee && pointee != access->pointee))
            return 0;
        pointee = access->pointee;
    }
    return pointee;
}

/* Code before the site must store or load some of the bytes, or take an address in the variable from which to reach it.
 * GCC may fill an object that has a destructor only where a throw needs it, and use its slot for others before. */
static bool is_filled(const FrameUse *self, int64_t variable, int64_t start, unsigned size, bool has_destructor)
{
    bool is_used = false;
    for (guint i = 0; i < self->accesses->len; i++) {
        const Access *access = access_at(self, i);
        if (access->cfa_offset >= start + size ||
            (access->size ? access->cfa_offset + access->size <= start : access->cfa_offset < variable))
            continue;
        if (has_destructor && access->is_store && access->needs_throw)
            return false;
        is_used |= access->precedes;
    }
    return is_used;
}

/* @piece follows the last of @location in memory. A text or an array can be read only from one piece. */
static void append_joined(CxpLocation *location, CxpPiece piece)
{
    CxpPiece *last = location->len ? cxp_location_piece(location, location->len - 1) : NULL;
    if (!last || last->kind != piece.kind) {
        g_array_append_val(location, piece);
        return;
    }
    last->bit_size += piece.bit_size;
    cxp_formula_free(piece.formula);
}

static void check_pieces(const CxpScene *scene, CxpLocation *location)
{
    uint64_t bit_offset = 0;
    for (guint i = 0; i < location->len; bit_offset += cxp_location_piece(location, i++)->bit_size) {
        CxpPiece *piece = cxp_location_piece(location, i);
        int64_t place = 0;
        guint steps = 0;
        const FrameUse *use = find_place(scene, piece, &place, &steps);
        if (use && piece->formula->len == steps &&
            !is_filled(use, place - (int64_t)(bit_offset / 8), place, (unsigned)(piece->bit_size + 7) / 8, false))
            cxp_piece_lose(piece, unfilled);
    }
}

static void check_whole(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said)
{
    const CxpPiece *whole = cxp_location_piece(said->location, 0);
    CxpType type = cxp_scene_type(scene, variable);
    int64_t place = 0;
    guint steps = 0;
    const FrameUse *use =
        said->is_for_whole_scope || type.kind == CXP_TYPE_CLASS ? find_place(scene, whole, &place, &steps) : NULL;
    if (!use || whole->formula->len > steps + 1)
        return;
    int64_t start = whole->formula->len == steps ? place : pointee_of(use, place);
    if (!start)
        return;
    bool has_destructor =
        scene->is_by_gcc && type.kind == CXP_TYPE_CLASS && type.size && cxp_convention_passes_pointer(scene, &type);
    g_autoptr(CxpLocation) words = cxp_location_begin();
    bool lacks_some = false;
    for (uint64_t done = 0; done < type.size;) {
        uint64_t size =
            done + CXP_WORD_BYTES < CXP_MAX_TRACED_BYTES ? MIN(CXP_WORD_BYTES, type.size - done) : type.size - done;
        CxpPiece piece = {.kind = CXP_PIECE_MEMORY,
                          .bit_size = size * 8,
                          .formula = cxp_formula_offset(cxp_formula_copy(whole->formula), done)};
        if (size <= CXP_WORD_BYTES && !is_filled(use, start, start + (int64_t)done, (unsigned)size, has_destructor)) {
            cxp_piece_lose(&piece, unfilled);
            lacks_some = true;
        }
        append_joined(words, piece);
        done += size;
    }
    if (lacks_some) {
        g_array_unref(said->location);
        said->location = g_steal_pointer(&words);
    }
}

void cxp_frame_use_check(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said)
{
    if (!scene->is_optimised)
        return;
    if (cxp_location_piece(said->location, 0)->bit_size == CXP_ALL_BITS)
        check_whole(scene, variable, said);
    else
        check_pieces(scene, said->location);
}
