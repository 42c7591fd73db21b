/* Finds the DIEs at an address. A unit's bodies come from one raw pass; libdw then reads the ranges of its functions,
 * and those of inlined copies only level by level, where an address leads. */
#include "base/error.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "program/frames.h"
#include "program/frames_units.h"
#include "program/range_map.h"
#include "scan/bodies.h"

/* A tree, by index. Node 0 stands for the unit, so 0 also means "none". */
typedef struct Node {
    uint32_t die_offset, first_child, next_sibling;
    uint32_t map; /* of its children, in UnitCode.maps; 0 until needed */
} Node;

typedef struct UnitCode {
    CxpUnit *unit;       /* the one with the DIEs; NULL if that is missing */
    CxpLineTable *table; /* set once cxp_frames_scan_ahead() has taken the unit on */
    Node *nodes;         /* NULL until scanned */
    GPtrArray *maps;
    GError *damage;
} UnitCode;

static void unit_code_free(void *data)
{
    UnitCode *self = data;
    g_free(self->nodes);
    g_ptr_array_unref(self->maps);
    g_clear_error(&self->damage);
    g_free(self);
}

static void *codes_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, unit_code_free);
}

static UnitCode *code_of(CxpProgram *program, CxpUnit *unit)
{
    GHashTable *codes = cxp_program_attachment(program, codes_new, (GDestroyNotify)g_hash_table_unref);
    UnitCode *self = g_hash_table_lookup(codes, unit);
    if (self)
        return self;
    self = g_new0(UnitCode, 1);
    self->unit = cxp_dwarf_full_unit(cxp_frames_dwarf(program), unit, &self->damage);
    self->maps = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_hash_table_insert(codes, unit, self);
    return self;
}

/* Touches nothing but @self, so threads may each do a unit. */
static void scan_once(UnitCode *self)
{
    if (self->nodes || self->damage)
        return;
    g_autoptr(GArray) bodies = cxp_bodies_scan(self->unit, &self->damage);
    if (!bodies)
        return;
    self->nodes = g_new0(Node, bodies->len + 1);
    for (guint i = bodies->len; i > 0; i--) {
        const CxpBody *body = &g_array_index(bodies, CxpBody, i - 1);
        Node *parent = &self->nodes[body->parent == CXP_NO_PARENT ? 0 : body->parent + 1];
        self->nodes[i].die_offset = body->die_offset;
        self->nodes[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

static const GArray *children_map(CxpProgram *program, UnitCode *self, Node *node, GError **error)
{
    if (node->map)
        return self->maps->pdata[node->map - 1];
    CxpDwarf *dwarf = cxp_frames_dwarf(program);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    for (uint32_t child = node->first_child; child; child = self->nodes[child].next_sibling) {
        Dwarf_Die die;
        if (!cxp_dwarf_die(dwarf, self->unit, self->nodes[child].die_offset, &die, error) ||
            !cxp_frames_add_ranges(cxp_program_binary(program), &die, child, entries, error))
            return NULL;
    }
    g_ptr_array_add(self->maps, cxp_range_map_new(entries));
    node->map = self->maps->len;
    return self->maps->pdata[node->map - 1];
}

static bool descend(CxpProgram *program, UnitCode *self, uint64_t addr, GArray *dies, GError **error)
{
    for (uint64_t index = 0; self->nodes[index].first_child;) {
        const GArray *map = children_map(program, self, &self->nodes[index], error);
        if (!map)
            return false;
        if (!cxp_range_map_find(map, addr, &index))
            break;
        Dwarf_Die die;
        if (!cxp_dwarf_die(cxp_frames_dwarf(program), self->unit, self->nodes[index].die_offset, &die, error))
            return false;
        g_array_append_val(dies, die);
    }
    return true;
}

GArray *cxp_frames_dies_at(CxpProgram *program, uint64_t addr, GError **error)
{
    CxpUnit *unit;
    if (!cxp_frames_unit_at(program, addr, &unit, error))
        return NULL;
    g_autoptr(GArray) dies = g_array_new(false, false, sizeof(Dwarf_Die));
    if (!unit)
        return g_steal_pointer(&dies);
    UnitCode *code = code_of(program, unit);
    scan_once(code);
    if (!code->damage && descend(program, code, addr, dies, &code->damage))
        return g_steal_pointer(&dies);
    g_propagate_error(error, g_error_copy(code->damage));
    return NULL;
}

bool cxp_frames_table_at(CxpProgram *program, uint64_t addr, CxpLineTable **table, GError **error)
{
    CxpUnit *unit;
    *table = NULL;
    if (!cxp_frames_unit_at(program, addr, &unit, error))
        return false;
    return !unit || (*table = cxp_lines_table(cxp_program_lines(program), unit, error));
}

static bool prepare_unit(void *data, size_t index, unsigned worker G_GNUC_UNUSED)
{
    UnitCode *code = ((GPtrArray *)data)->pdata[index];
    scan_once(code);
    cxp_line_table_index(code->table, NULL);
    return true;
}

/* Whatever is damaged is left for the question that meets it, so that answers and warnings stay the same. */
bool cxp_frames_scan_ahead(CxpProgram *program, const uint64_t *addrs, size_t count, GError **error)
{
    CxpDwarf *dwarf = NULL;
    if (!cxp_program_dwarf(program, &dwarf, error))
        return false;
    if (!dwarf)
        return true;
    cxp_frames_inflate_for(program, addrs, count);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        CxpUnit *unit;
        if (!cxp_frames_unit_at(program, addrs[i], &unit, NULL) || !unit)
            continue;
        UnitCode *code = code_of(program, unit);
        /* Loading a unit that was released is for one thread at a time, so it cannot be left to the workers. */
        if (!code->table && code->unit && cxp_unit_load(code->unit, NULL) &&
            (code->table = cxp_lines_table(cxp_program_lines(program), unit, NULL)))
            g_ptr_array_add(waiting, code);
    }
    cxp_workers_run(waiting->len, prepare_unit, waiting);
    return true;
}
