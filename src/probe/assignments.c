#include "probe/assignments.h"
#include "dwarf/die.h"
#include "probe/mentions.h"
#include <dwarf.h>

enum {
    MAX_PROLOGUE_BYTES = 256,
    MAX_INSTRUCTIONS = 4096,
};

static const char reassigned[] =
    "may already have been given a new value by the function's first instruction. Probe a line of the function";
static const char left_behind[] = "is described only as it was passed, and the function changes it. Probe the entry";
static const char needs_source[] =
    "may have been given a new value that needs no code, and only the source can tell. Give its folder with -s DIR";

/* The source */

typedef struct Sources {
    GHashTable *texts;    /* CxpSourceText or NULL, by path */
    GHashTable *mentions; /* CxpMentions or NULL, by declaration */
} Sources;

static void *sources_new(CxpProgram *program G_GNUC_UNUSED)
{
    Sources *self = g_new(Sources, 1);
    *self = (Sources){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_source_text_free),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cxp_mentions_free)};
    return self;
}

static void sources_free(void *data)
{
    Sources *self = data;
    g_hash_table_unref(self->texts);
    g_hash_table_unref(self->mentions);
    g_free(self);
}

/* Borrowed. NULL if the source is not at hand. */
static const CxpMentions *mentions_of(const CxpScene *scene, const char *file, const CxpDeclared *variable)
{
    Sources *sources = cxp_program_attachment(scene->program, sources_new, sources_free);
    g_autofree char *path = g_strconcat(scene->source_dir ? scene->source_dir : "", "\n", file, NULL);
    void *found = NULL;
    if (!g_hash_table_lookup_extended(sources->texts, path, NULL, &found)) {
        found = cxp_source_text_load(scene->program, file, scene->source_dir, NULL);
        /* -s names the program's own sources, and not the system's headers. */
        if (!found && scene->source_dir)
            found = cxp_source_text_load(scene->program, file, NULL, NULL);
        g_hash_table_insert(sources->texts, g_strdup(path), found);
    }
    const CxpSourceText *text = found;
    if (!text || text->may_have_changed)
        return NULL;
    g_autofree char *key = g_strdup_printf("%s\n%u %d %s", path, variable->line, variable->is_class, variable->name);
    if (!g_hash_table_lookup_extended(sources->mentions, key, NULL, &found)) {
        found = cxp_mentions_find(text, variable);
        g_hash_table_insert(sources->mentions, g_steal_pointer(&key), found);
    }
    return found;
}

/* One variable at one site. */
typedef struct Check {
    const CxpScene *scene;
    const CxpVariable *variable;
    CxpType type;
    CxpPosition declared;
    const CxpMentions *mentions; /* NULL without the source */
} Check;

static Check check_new(const CxpScene *scene, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    Check self = {scene, variable, cxp_scene_type(scene, variable),
                  cxp_lines_declared_at(cxp_program_lines(scene->program), &die), NULL};
    CxpDeclared declared = {variable->name, self.declared.line, variable->is_parameter,
                            self.type.kind == CXP_TYPE_CLASS || self.type.kind == CXP_TYPE_ARRAY};
    if (self.declared.file)
        self.mentions = mentions_of(scene, self.declared.file, &declared);
    return self;
}

static const CxpMention *mention_at(const Check *self, guint index)
{
    return &g_array_index(self->mentions->all, CxpMention, index);
}

/* 0 if it is not in the variable's scope. Without a column, it is the end of the line. */
static CxpTextPlace place_of(const Check *self, CxpPosition position)
{
    bool is_inside = position.file == self->declared.file && position.line >= self->declared.line &&
                     cxp_text_place(position.line, 0) <= self->mentions->end;
    return is_inside ? cxp_text_place(position.line, position.column ? position.column : UINT32_MAX) : 0;
}

/* How far the function has got at an entry; 0 if that is not known. The locations there are those after the prologue,
 * and after each statement that shares the address. */
static CxpTextPlace progress_at_entry(const Check *self)
{
    const CxpScene *scene = self->scene;
    CxpLines *lines = cxp_program_lines(scene->program);
    CxpLineTable *table = cxp_lines_table(lines, cxp_dwarf_unit_of(scene->dwarf, &scene->host), NULL);
    uint64_t addr = scene->site->meant_addr;
    bool has_prologue = scene->site->at_entry && !scene->is_by_gcc;
    g_autoptr(GArray) rows =
        table ? cxp_line_table_rows(table, (CxpRange){addr, addr + (has_prologue ? MAX_PROLOGUE_BYTES : 1)}, NULL)
              : NULL;
    CxpTextPlace place = 0;
    for (guint i = 0; rows && i < rows->len; i++) {
        const CxpRow *row = &g_array_index(rows, CxpRow, i);
        if (has_prologue && row->prologue_end)
            return place_of(self, cxp_scene_position(scene, row->addr));
        if (!has_prologue)
            place = MAX(place, place_of(self, cxp_lines_position(lines, table, row)));
    }
    return has_prologue ? 0 : MAX(place, place_of(self, cxp_scene_position(scene, addr)));
}

/* Types */

static bool is_constant_type(CxpDwarf *dwarf, Dwarf_Die owner)
{
    for (unsigned steps = 0; steps < CXP_MAX_DIE_DEPTH && cxp_die_reference(dwarf, &owner, DW_AT_type, &owner); steps++)
        if (dwarf_tag(&owner) != DW_TAG_typedef)
            return dwarf_tag(&owner) == DW_TAG_const_type;
    return false;
}

static bool can_be_assigned(const CxpScene *scene, const CxpVariable *variable)
{
    Dwarf_Die die = variable->die;
    return variable->name && !cxp_die_flag(scene->dwarf, &die, DW_AT_artificial) &&
           cxp_scene_type(scene, variable).kind != CXP_TYPE_REFERENCE && !is_constant_type(scene->dwarf, die);
}

/* Whether the inlined @call has a parameter through which it could change the variable, or a number in it. */
static bool borrows(const Check *self, Dwarf_Die call)
{
    CxpDwarf *dwarf = self->scene->dwarf;
    Dwarf_Die child;
    cxp_die_origin(dwarf, &call, &call);
    for (int end = dwarf_child(&call, &child); !end; end = dwarf_siblingof(&child, &child)) {
        CxpType type = dwarf_tag(&child) == DW_TAG_formal_parameter ? cxp_type_of(dwarf, &child) : (CxpType){0};
        bool is_this = type.kind == CXP_TYPE_POINTER && cxp_die_flag(dwarf, &child, DW_AT_artificial);
        if ((type.kind != CXP_TYPE_REFERENCE && !is_this) || is_constant_type(dwarf, type.die))
            continue;
        CxpType target = cxp_type_target(dwarf, &type);
        if (target.die.addr == self->type.die.addr ||
            (self->type.kind == CXP_TYPE_CLASS && target.kind != CXP_TYPE_CLASS))
            return true;
    }
    return false;
}

static bool is_lent_at_site(const Check *self)
{
    Dwarf_Die call;
    return cxp_scene_inlined_call(self->scene, self->scene->site->meant_addr, &call) && borrows(self, call);
}

static bool is_lent_in(const Check *self, Dwarf_Die scope, unsigned depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(&scope, &child); !end && depth < CXP_MAX_DIE_DEPTH;
         end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine
                ? borrows(self, child)
                : dwarf_tag(&child) == DW_TAG_lexical_block && is_lent_in(self, child, depth + 1))
            return true;
    return false;
}

/* At an entry */

static bool is_place_of_another(const Check *self, const CxpPiece *piece)
{
    const CxpScene *scene = self->scene;
    for (guint i = 0; i < scene->variables->len && cxp_scene_variable(scene, i)->is_parameter; i++) {
        g_auto(CxpDescription) other = {0};
        if (cxp_scene_variable(scene, i) == self->variable ||
            !cxp_describe(scene, cxp_scene_variable(scene, i), &other, NULL))
            continue;
        for (guint k = 0; k < other.location->len; k++) {
            const CxpPiece *its = cxp_location_piece(other.location, k);
            if (its->kind == piece->kind && cxp_formula_equal(its->formula, piece->formula))
                return true;
        }
    }
    return false;
}

/* Whether the piece is what an assignment without code leaves: a constant, a computation, or another's register. */
static bool needs_no_code(const Check *self, const CxpPiece *piece)
{
    if (piece->kind != CXP_PIECE_NUMBER)
        return piece->kind != CXP_PIECE_MEMORY;
    g_autoptr(CxpFormula) formula = cxp_formula_copy(piece->formula);
    cxp_formula_narrow(formula, (unsigned)MIN(piece->bit_size, MIN(self->type.size, sizeof(uint64_t)) * 8));
    return formula->len != 1 || cxp_formula_step(formula, 0).operation != CXP_OP_REGISTER ||
           is_place_of_another(self, piece);
}

static const char *doubt_at_entry(const Check *self, const CxpPiece *piece)
{
    if (!self->mentions)
        return needs_no_code(self, piece) ? needs_source : NULL;
    if (!self->mentions->all->len)
        return NULL;
    CxpTextPlace place = progress_at_entry(self);
    bool is_inlined = !self->scene->site->at_entry, is_suspect = needs_no_code(self, piece);
    for (guint i = 0; i < self->mentions->all->len; i++) {
        const CxpMention *mention = mention_at(self, i);
        bool has_begun = place >= mention->start, is_over = place >= mention->end;
        bool may_have_run = mention->is_argument
                                ? (!place && is_suspect) || (has_begun && is_lent_at_site(self))
                                : is_suspect || (is_inlined && (!place || (has_begun && !mention->leads)));
        if (is_over || may_have_run)
            return reassigned;
    }
    return NULL;
}

/* Elsewhere */

static CxpTextPlace place_of_site(const Check *self)
{
    const CxpSite *site = self->scene->site;
    CxpPosition position = site->position;
    position.column = 1;
    return place_of(self, site->kind == CXP_SITE_LINE ? position : cxp_scene_position(self->scene, site->meant_addr));
}

/* If it knows just one of a variable's values, and that is a constant, GCC gives it for the whole scope. */
static const char *doubt_of_one_constant(const Check *self)
{
    if (!self->mentions)
        return needs_source;
    CxpTextPlace place = place_of_site(self);
    for (guint i = 0; i < self->mentions->all->len; i++)
        if (!mention_at(self, i)->is_argument && place < mention_at(self, i)->end)
            return CXP_OPTIMISED_OUT;
    return NULL;
}

static bool is_in_registers(const CxpLocation *location)
{
    for (guint i = 0; i < location->len; i++) {
        const CxpPiece *piece = cxp_location_piece(location, i);
        if (piece->kind != CXP_PIECE_NUMBER || piece->formula->len != 1 || !cxp_piece_uses(piece, UINT64_MAX))
            return false;
    }
    return true;
}

/* The registers that hold what the parameter was passed, if the code runs straight from the entry to the site. */
static uint64_t copies_of_argument(const Check *self)
{
    CxpSite entry;
    CxpScene at_entry = cxp_scene_at_entry(self->scene, &entry);
    g_auto(CxpDescription) said = {0};
    if (!cxp_describe(&at_entry, self->variable, &said, NULL) || entry.addr > self->scene->site->meant_addr)
        return 0;
    uint64_t copies = is_in_registers(said.location) ? cxp_location_registers(said.location) : 0;
    const CxpFlow *flow = cxp_scene_flow(self->scene);
    CxpStretch way = cxp_flow_stretch(flow, (CxpRange){entry.addr, self->scene->site->meant_addr});
    for (uint32_t i = way.first; i < way.end && copies && i - way.first < MAX_INSTRUCTIONS; i++) {
        CxpEffects effects = cxp_flow_effects(flow, i);
        const CxpMove *move = &effects.moves[0];
        bool is_copy = move->kind == CXP_MOVE_COPY && !move->offset && move->base != CXP_NO_REGISTER &&
                       move->reg != CXP_NO_REGISTER && (copies & CXP_REGISTER_BIT(move->base));
        copies = (copies & ~effects.changed_registers) | (is_copy ? CXP_REGISTER_BIT(move->reg) : 0);
    }
    return copies;
}

/* Clang can lose sight of an assignment to a parameter, and GCC of one to a member. They go on following the old value.
 */
static const char *doubt_of_old_value(const Check *self, const CxpLocation *location)
{
    if (!self->mentions || !self->mentions->all->len)
        return NULL;
    CxpTextPlace place = place_of_site(self);
    bool is_assigned = false, is_handed_over = false;
    for (guint i = 0; i < self->mentions->all->len && mention_at(self, i)->end <= place; i++) {
        is_assigned |= mention_at(self, i)->is_certain;
        is_handed_over |= mention_at(self, i)->is_argument;
    }
    if (!is_assigned &&
        !(is_handed_over && self->type.kind == CXP_TYPE_CLASS && is_lent_in(self, self->scene->function, 0)))
        return NULL;
    uint64_t registers = cxp_location_registers(location) & cxp_scene_general_registers(self->scene);
    return registers && !(registers & ~copies_of_argument(self)) ? left_behind : NULL;
}

/* A class that was passed on the stack is said to be there throughout, while the code changes a copy in registers. */
static const char *doubt_of_callers_copy(const Check *self)
{
    bool may_be_lent = !self->mentions;
    for (guint i = 0; self->mentions && i < self->mentions->all->len; i++) {
        if (!mention_at(self, i)->is_argument)
            return left_behind;
        may_be_lent = true;
    }
    return may_be_lent && is_lent_in(self, self->scene->function, 0) ? left_behind : NULL;
}

/* The ways in which a description may miss an assignment. */
typedef enum Risk {
    RISK_NONE,
    RISK_AT_ENTRY,
    RISK_ONE_CONSTANT,
    RISK_OLD_VALUE,
    RISK_CALLERS_COPY,
} Risk;

static Risk risk_of(const CxpScene *scene, const CxpVariable *variable, const CxpDescription *said)
{
    if (!scene->is_optimised)
        return RISK_NONE;
    if (variable->is_parameter && (scene->site->kind == CXP_SITE_ENTRY || cxp_scene_stands_for_call(scene)))
        return said->is_at_view ? RISK_NONE : RISK_AT_ENTRY;
    if (said->is_one_constant)
        return scene->is_by_gcc ? RISK_ONE_CONSTANT : RISK_NONE;
    if (!variable->is_parameter)
        return RISK_NONE;
    const CxpPiece *first = cxp_location_piece(said->location, 0);
    bool is_class = cxp_scene_type(scene, variable).kind == CXP_TYPE_CLASS;
    CxpSlot slot;
    if ((said->is_for_whole_scope || (is_class && first->bit_size == CXP_ALL_BITS)) &&
        cxp_piece_any_slot(first, 0, &slot) && slot.cfa_offset >= 0 && first->formula->len == slot.steps)
        return RISK_CALLERS_COPY;
    return (is_class || !scene->is_by_gcc) && is_in_registers(said->location) ? RISK_OLD_VALUE : RISK_NONE;
}

void cxp_assignments_check(const CxpScene *scene, const CxpVariable *variable, CxpDescription *said)
{
    CxpLocation *location = said->location;
    bool is_lost = location->len == 1 && cxp_location_piece(location, 0)->reason;
    Risk risk = is_lost ? RISK_NONE : risk_of(scene, variable, said);
    if (risk == RISK_NONE || !can_be_assigned(scene, variable))
        return;
    Check check = check_new(scene, variable);
    const char *of_all = risk == RISK_ONE_CONSTANT   ? doubt_of_one_constant(&check)
                         : risk == RISK_OLD_VALUE    ? doubt_of_old_value(&check, location)
                         : risk == RISK_CALLERS_COPY ? doubt_of_callers_copy(&check)
                                                     : NULL;
    for (guint i = 0; i < location->len; i++) {
        CxpPiece *piece = cxp_location_piece(location, i);
        const char *doubt = piece->reason ? NULL : risk == RISK_AT_ENTRY ? doubt_at_entry(&check, piece) : of_all;
        if (doubt)
            cxp_piece_lose(piece, doubt);
    }
}
