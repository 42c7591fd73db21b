/* Finds the DIEs at an address. A unit's bodies come from one raw pass. Then the ranges of its functions are read, and
 * those of inlined copies only level by level, where an address leads. */
#include "base/error.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "program/frames.h"
#include "program/frames_units.h"
#include "program/range_map.h"
#include "scan/bodies.h"
#include "scan/ranges.h"

#define USUAL_DEPTH 8

/* A tree, by index. Node 0 stands for the unit, so 0 also means "none". */
typedef struct Node {
    uint32_t die_offset, first_child, next_sibling;
    uint32_t map; /* of its children, in UnitCode.maps; 0 until needed */
} Node;

typedef struct UnitCode {
    const CxpBinary *binary;
    CxpUnit *unit; /* the one with the DIEs; NULL if that is missing */
    Node *nodes;   /* NULL until scanned */
    CxpRangeReader ranges;
    GPtrArray *maps;
    GError *damage;

    /* What cxp_frames_scan_ahead() hands to a worker. */
    CxpLineTable *table;
    GArray *expected; /* addresses; NULL if there are none */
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
    self->binary = cxp_program_binary(program);
    self->unit = cxp_dwarf_full_unit(cxp_frames_dwarf(program), unit, &self->damage);
    self->maps = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_hash_table_insert(codes, unit, self);
    return self;
}

/* These three touch nothing but @self, so threads may each do a unit. Its bytes must be loaded. */

static bool scan(UnitCode *self, GError **error)
{
    g_autoptr(GArray) bodies = cxp_bodies_scan(self->unit, error);
    if (!bodies || !cxp_range_reader_enter(&self->ranges, self->unit, error))
        return false;
    self->nodes = g_new0(Node, bodies->len + 1);
    for (guint i = bodies->len; i > 0; i--) {
        const CxpBody *body = &g_array_index(bodies, CxpBody, i - 1);
        Node *parent = &self->nodes[body->parent == CXP_NO_PARENT ? 0 : body->parent + 1];
        self->nodes[i].die_offset = body->die_offset;
        self->nodes[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
    return true;
}

static const GArray *children_map(UnitCode *self, Node *node, GError **error)
{
    if (node->map)
        return self->maps->pdata[node->map - 1];
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CxpRange));
    for (uint32_t child = node->first_child; child; child = self->nodes[child].next_sibling) {
        if (!cxp_range_reader_read(&self->ranges, self->nodes[child].die_offset, ranges, error))
            return NULL;
        cxp_frames_add_ranges(self->binary, ranges, child, entries);
    }
    g_ptr_array_add(self->maps, cxp_range_map_new(entries));
    node->map = self->maps->len;
    return self->maps->pdata[node->map - 1];
}

/* The child of node *@index that holds @addr. False if there is none, or the unit is damaged. */
static bool descend(UnitCode *self, uint64_t addr, uint64_t *index)
{
    if (self->damage || (!self->nodes && !scan(self, &self->damage)) || !self->nodes[*index].first_child)
        return false;
    const GArray *map = children_map(self, &self->nodes[*index], &self->damage);
    return map && cxp_range_map_find(map, addr, index);
}

GArray *cxp_frames_dies_at(CxpProgram *program, uint64_t addr, GError **error)
{
    CxpUnit *unit;
    if (!cxp_frames_unit_at(program, addr, &unit, error))
        return NULL;
    g_autoptr(GArray) dies = g_array_sized_new(false, false, sizeof(Dwarf_Die), USUAL_DEPTH);
    if (!unit)
        return g_steal_pointer(&dies);
    UnitCode *code = code_of(program, unit);
    if (code->unit && !cxp_unit_load(code->unit, error))
        return NULL;
    CxpDwarf *dwarf = cxp_frames_dwarf(program);
    for (uint64_t index = 0; descend(code, addr, &index);) {
        Dwarf_Die die;
        if (!cxp_dwarf_die(dwarf, code->unit, code->nodes[index].die_offset, &die, error))
            return NULL;
        g_array_append_val(dies, die);
    }
    if (!code->damage)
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
    g_autoptr(GArray) expected = g_steal_pointer(&code->expected);
    for (guint i = 0; i < expected->len; i++)
        for (uint64_t node = 0; descend(code, g_array_index(expected, uint64_t, i), &node);)
            ;
    cxp_line_table_index(code->table, NULL);
    return true;
}

/* Loading a unit that was released is for one thread at a time, so it cannot be left to the workers. */
static void expect(CxpProgram *program, CxpUnit *unit, uint64_t addr, GPtrArray *waiting)
{
    UnitCode *code = code_of(program, unit);
    if (!code->expected) {
        if (!code->unit || !cxp_unit_load(code->unit, NULL) ||
            !(code->table = cxp_lines_table(cxp_program_lines(program), unit, NULL)))
            return;
        code->expected = g_array_new(false, false, sizeof addr);
        g_ptr_array_add(waiting, code);
    }
    g_array_append_val(code->expected, addr);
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
        if (cxp_frames_unit_at(program, addrs[i], &unit, NULL) && unit)
            expect(program, unit, addrs[i], waiting);
    }
    cxp_workers_run(waiting->len, prepare_unit, waiting);
    return true;
}
