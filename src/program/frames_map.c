/* Finds the DIEs at an address. A unit's bodies come from one raw pass. Then the ranges of its functions are read, and
 * those of inlined copies only level by level, where an address leads. */
#include "program/frames_map.h"
#include "program/frames.h"
#include "program/frames_units.h"
#include "program/range_map.h"
#include "scan/bodies.h"
#include "scan/ranges.h"

/* A tree, by index. Node 0 stands for the unit, so 0 also means "none". */
typedef struct Node {
    uint32_t die_offset, first_child, next_sibling;
    uint32_t map; /* of its children, in CxpUnitCode.maps; 0 until needed */
} Node;

/* A stretch of CxpUnitCode.mapped. */
typedef struct Map {
    guint first, count;
} Map;

struct CxpUnitCode {
    CxpDwarf *dwarf;
    uint64_t info_offset;
    CxpUnit *linked, *full; /* NULL until needed. The second has the DIEs */
    Node *nodes;            /* NULL until scanned */
    CxpRangeReader reader;
    GArray *maps, *mapped;
    GError *damage;
};

static void unit_code_free(void *data)
{
    CxpUnitCode *self = data;
    g_free(self->nodes);
    g_array_unref(self->maps);
    g_array_unref(self->mapped);
    g_clear_error(&self->damage);
    g_free(self);
}

static void *codes_new(CxpProgram *program G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, unit_code_free);
}

CxpUnitCode *cxp_unit_code_of(CxpProgram *program, uint64_t info_offset)
{
    GHashTable *codes = cxp_program_attachment(program, codes_new, (GDestroyNotify)g_hash_table_unref);
    CxpUnitCode *self = g_hash_table_lookup(codes, GSIZE_TO_POINTER(info_offset));
    if (self)
        return self;
    self = g_new(CxpUnitCode, 1);
    *self = (CxpUnitCode){.dwarf = cxp_frames_dwarf(program),
                          .info_offset = info_offset,
                          .maps = g_array_new(false, false, sizeof(Map)),
                          .mapped = g_array_new(false, false, sizeof(CxpMapped))};
    g_hash_table_insert(codes, GSIZE_TO_POINTER(info_offset), self);
    return self;
}

CxpUnit *cxp_unit_code_unit(CxpUnitCode *self, GError **error)
{
    if (!self->linked)
        self->linked = cxp_dwarf_unit_at(self->dwarf, self->info_offset, error);
    return self->linked;
}

static bool scan(CxpUnitCode *self, GError **error)
{
    CxpTexts texts;
    if (!cxp_unit_code_unit(self, error) || !(self->full = cxp_dwarf_full_unit(self->dwarf, self->linked, error)) ||
        !cxp_unit_load(self->full, error))
        return false;
    g_autoptr(GArray) bodies = cxp_bodies_scan(self->full, error);
    if (!bodies || !cxp_range_reader_enter(&self->reader, self->full, error) ||
        !cxp_texts_init(&texts, self->full->owner, error))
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

static bool map_children(CxpUnitCode *self, Node *node, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CxpMapped));
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CxpRange));
    for (uint32_t child = node->first_child; child; child = self->nodes[child].next_sibling) {
        if (!cxp_range_reader_read(&self->reader, self->nodes[child].die_offset, ranges, error))
            return false;
        cxp_frames_add_ranges(cxp_dwarf_binary(self->dwarf), ranges, child, entries);
    }
    Map map = {.first = self->mapped->len};
    cxp_range_map_append(self->mapped, entries);
    map.count = self->mapped->len - map.first;
    node->map = g_array_append_val(self->maps, map)->len;
    return true;
}

/* The child of node *@index that holds @addr. False if there is none, or the unit is damaged. */
static bool descend(CxpUnitCode *self, uint64_t addr, uint64_t *index)
{
    if (self->damage || (!self->nodes && !scan(self, &self->damage)))
        return false;
    Node *node = &self->nodes[*index];
    if (!node->first_child || (!node->map && !map_children(self, node, &self->damage)))
        return false;
    Map map = g_array_index(self->maps, Map, node->map - 1);
    return cxp_range_map_find_in(self->mapped, map.first, map.count, addr, index);
}

bool cxp_unit_code_find(CxpUnitCode *self, uint64_t addr, GArray *dies, GError **error)
{
    g_array_set_size(dies, 0);
    for (uint64_t index = 0; descend(self, addr, &index);) {
        CxpDieAddress die = {self->full, self->nodes[index].die_offset};
        g_array_append_val(dies, die);
    }
    if (!self->damage)
        return true;
    g_array_set_size(dies, 0);
    g_propagate_error(error, g_error_copy(self->damage));
    return false;
}

/* True with *@code NULL if no unit holds the address. */
static bool find_code(CxpProgram *program, uint64_t addr, CxpUnitCode **code, GError **error)
{
    GError *damage = NULL;
    uint64_t info_offset;
    *code = cxp_frames_locate(program, addr, &info_offset, &damage) ? cxp_unit_code_of(program, info_offset) : NULL;
    if (damage)
        g_propagate_error(error, damage);
    return !damage;
}

GArray *cxp_frames_dies_at(CxpProgram *program, uint64_t addr, GError **error)
{
    CxpUnitCode *code;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(CxpDieAddress));
    if (!find_code(program, addr, &code, error) || (code && !cxp_unit_code_find(code, addr, found, error)))
        return NULL;
    g_autoptr(GArray) dies = g_array_set_size(g_array_new(false, false, sizeof(Dwarf_Die)), found->len);
    for (guint i = 0; i < found->len; i++) {
        CxpDieAddress die = g_array_index(found, CxpDieAddress, i);
        if (!cxp_dwarf_die(cxp_frames_dwarf(program), die.unit, die.die_offset, &g_array_index(dies, Dwarf_Die, i),
                           error))
            return NULL;
    }
    return g_steal_pointer(&dies);
}

bool cxp_frames_table_at(CxpProgram *program, uint64_t addr, CxpLineTable **table, GError **error)
{
    CxpUnitCode *code;
    *table = NULL;
    if (!find_code(program, addr, &code, error))
        return false;
    return !code || (cxp_unit_code_unit(code, error) &&
                     (*table = cxp_lines_table(cxp_program_lines(program), code->linked, error)));
}
