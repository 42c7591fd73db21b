#include "dwarf/lines.h"
#include "dwarf/scope.h"
#include <dwarf.h>
#include <pthread.h>

#define RECENT_TABLES 256

struct CxpLines {
    CxpDwarf *dwarf;
    _Atomic(CxpLineTable *) recent[RECENT_TABLES]; /* by the unit's place; they spare threads the lock */
    pthread_mutex_t lock;
    GHashTable *tables; /* CxpUnit to CxpLineTable */
    GStringChunk *paths;
};

CxpLines *cxp_lines_new(CxpDwarf *dwarf)
{
    CxpLines *self = g_new0(CxpLines, 1);
    self->dwarf = dwarf;
    pthread_mutex_init(&self->lock, NULL);
    self->tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cxp_line_table_free);
    self->paths = g_string_chunk_new(16 << 10);
    return self;
}

void cxp_lines_free(CxpLines *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->tables);
    g_string_chunk_free(self->paths);
    g_free(self);
}

/* Leaves @header all zero if the unit has no table. */
static bool read_header(CxpUnit *unit, CxpLineHeader *header, GError **error)
{
    CxpAttributes check;
    if (!cxp_unit_load_head(unit, error) || !cxp_attributes_init(&check, unit, unit->first_die, error))
        return false;
    CxpDieAddress root = {unit, unit->first_die};
    CxpRawAttribute offset = cxp_raw_own(root, DW_AT_stmt_list);
    if (!offset.unit)
        return true;
    if (offset.is.value >= cxp_units_source(unit->owner)->windows[CXP_DEBUG_LINE].size)
        return cxp_unit_fail(unit, unit->first_die, "a unit's line table is outside .debug_line", error);
    if (!cxp_line_header_read(header, unit, offset.is.value, error))
        return false;
    if (header->version < 5) /* later ones repeat it, which spares us inflating .debug_str */
        header->unit_folder = cxp_raw_string(cxp_raw_own(root, DW_AT_comp_dir));
    return true;
}

/* The table of @unit. If there is none yet, that is @fresh, which may be NULL and is taken over. */
static CxpLineTable *settle_table(CxpLines *self, CxpUnit *unit, CxpLineTable *fresh)
{
    pthread_mutex_lock(&self->lock);
    CxpLineTable *table = g_hash_table_lookup(self->tables, unit);
    if (!table && fresh)
        g_hash_table_insert(self->tables, unit, table = g_steal_pointer(&fresh));
    pthread_mutex_unlock(&self->lock);
    cxp_line_table_free(fresh);
    return table;
}

static CxpLineTable *find_table(CxpLines *self, CxpUnit *unit, GError **error)
{
    CxpLineTable *table = settle_table(self, unit, NULL);
    if (table)
        return table;
    CxpLineHeader header = {0};
    if (read_header(unit, &header, error))
        return settle_table(self, unit, cxp_line_table_new(&header, cxp_dwarf_binary(self->dwarf)));
    cxp_line_header_clear(&header);
    return NULL;
}

CxpLineTable *cxp_lines_table(CxpLines *self, CxpUnit *unit, GError **error)
{
    /* A split type unit has no skeleton, and a table of files to itself in the .dwo. */
    if (unit->skeleton)
        unit = unit->skeleton;
    _Atomic(CxpLineTable *) *recent = &self->recent[unit->number % RECENT_TABLES];
    CxpLineTable *table = *recent;
    if (!table || cxp_line_table_header(table)->unit != unit)
        *recent = table = find_table(self, unit, error);
    return table;
}

const char *cxp_lines_file(CxpLines *self, CxpLineTable *table, uint64_t number)
{
    CxpLineFile *file = cxp_line_table_file(table, number);
    if (file && !file->path) {
        g_autofree char *path = cxp_line_header_path(cxp_line_table_header(table), file);
        pthread_mutex_lock(&self->lock);
        file->path = g_string_chunk_insert_const(self->paths, path);
        pthread_mutex_unlock(&self->lock);
    }
    return file ? file->path : NULL;
}

const uint8_t *cxp_lines_md5(CxpLines *self, CxpUnit *unit, const char *path)
{
    static const uint8_t unknown[CXP_MD5_BYTES]; /* the assembler's filler */
    CxpLineTable *table = cxp_lines_table(self, unit, NULL);
    const GArray *files = table ? cxp_line_table_header(table)->files : NULL;
    for (guint i = 0; files && i < files->len; i++) {
        const CxpLineFile *file = &g_array_index(files, CxpLineFile, i);
        if (file->md5 && g_str_has_suffix(path, file->name) && cxp_lines_file(self, table, i) == path &&
            memcmp(file->md5, unknown, sizeof unknown) != 0)
            return file->md5;
    }
    return NULL;
}

CxpPosition cxp_lines_position(CxpLines *self, CxpLineTable *table, const CxpRow *row)
{
    if (!row->end)
        return (CxpPosition){0};
    return (CxpPosition){cxp_lines_file(self, table, row->file), row->line, row->column};
}

/* @names are those of a file, a line and a column. The file's number counts in the table of the unit where the
 * attribute stands, which need not be that of @die. */
static CxpPosition position_of(CxpLines *self, CxpDieAddress die, const unsigned *names)
{
    CxpRawAttribute found[3];
    cxp_raw_find(self->dwarf, die, names, found);
    CxpLineTable *table = found[0].unit ? cxp_lines_table(self, found[0].unit, NULL) : NULL;
    return (CxpPosition){table ? cxp_lines_file(self, table, found[0].is.value) : NULL, (uint32_t)found[1].is.value,
                         (uint32_t)found[2].is.value};
}

CxpPosition cxp_lines_raw_declared_at(CxpLines *self, CxpDieAddress die)
{
    static const unsigned names[] = {DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column, 0};
    CxpPosition position = position_of(self, die, names);
    const char *name = position.line ? NULL : cxp_raw_name(self->dwarf, die);
    if (!name || !g_str_has_prefix(name, "operator()"))
        return position;
    /* GCC gives a lambda's position only to its class. */
    CxpDieAddress scope;
    return cxp_scope_raw_parent(self->dwarf, cxp_raw_declaration(self->dwarf, die), &scope)
               ? position_of(self, scope, names)
               : position;
}

CxpPosition cxp_lines_raw_called_at(CxpLines *self, CxpDieAddress die)
{
    static const unsigned names[] = {DW_AT_call_file, DW_AT_call_line, DW_AT_call_column, 0};
    return position_of(self, die, names);
}

CxpPosition cxp_lines_declared_at(CxpLines *self, Dwarf_Die *die)
{
    return cxp_lines_raw_declared_at(self, cxp_raw_from_libdw(self->dwarf, die));
}

CxpPosition cxp_lines_called_at(CxpLines *self, Dwarf_Die *die)
{
    return cxp_lines_raw_called_at(self, cxp_raw_from_libdw(self->dwarf, die));
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool cxp_source_matches(const char *path, const char *suffix)
{
    if (strcmp(base_name(path), base_name(suffix)) != 0)
        return false;
    /* Both then begin with a slash, so only whole components can match. */
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    g_autofree char *tail = g_canonicalize_filename(suffix, "/");
    return g_path_is_absolute(suffix) ? strcmp(whole, tail) == 0 : g_str_has_suffix(whole, tail);
}

static void add_uses(CxpLines *self, CxpSourceUse use, const char *suffix, GArray *uses)
{
    const char *wanted = base_name(suffix);
    guint count = cxp_line_table_files_to_search(use.table, wanted);
    for (use.number = 0; use.number < count; use.number++) {
        const CxpLineFile *file = cxp_line_table_file(use.table, use.number);
        if (!file || strcmp(base_name(file->name), wanted) != 0)
            continue;
        use.path = cxp_lines_file(self, use.table, use.number);
        if (cxp_source_matches(use.path, suffix))
            g_array_append_val(uses, use);
    }
}

GArray *cxp_lines_find_source(CxpLines *self, const char *suffix, GError **error)
{
    const GPtrArray *units = cxp_dwarf_units(self->dwarf, error);
    if (!units)
        return NULL;
    g_autoptr(GArray) uses = g_array_new(false, false, sizeof(CxpSourceUse));
    for (guint i = 0; i < units->len; i++) {
        CxpSourceUse use = {.unit = units->pdata[i]};
        /* Type units and dwz's partial units borrow the table of a unit that has the code. */
        if (use.unit->type != DW_UT_compile && use.unit->type != DW_UT_skeleton)
            continue;
        use.table = cxp_lines_table(self, use.unit, error);
        if (!use.table)
            return NULL;
        add_uses(self, use, suffix, uses);
    }
    return g_steal_pointer(&uses);
}
