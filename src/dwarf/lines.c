#include "dwarf/lines.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include <dwarf.h>

struct CxpLines {
    CxpDwarf *dwarf;
    GHashTable *tables; /* CxpUnit to CxpLineTable */
    GStringChunk *paths;
};

CxpLines *cxp_lines_new(CxpDwarf *dwarf)
{
    CxpLines *self = g_new0(CxpLines, 1);
    self->dwarf = dwarf;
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
static bool read_header(CxpLines *self, CxpUnit *unit, CxpLineHeader *header, GError **error)
{
    Dwarf_Die head;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!cxp_dwarf_unit_head(self->dwarf, unit, &head, error))
        return false;
    if (!dwarf_attr(&head, DW_AT_stmt_list, &attribute))
        return true;
    if (dwarf_formudata(&attribute, &offset) != 0)
        return cxp_unit_fail(unit, unit->first_die, "a unit's line table is outside .debug_line", error);
    if (!cxp_line_header_read(header, unit, offset, error))
        return false;
    if (header->version < 5) /* later ones repeat it, which spares us inflating .debug_str */
        header->unit_folder = dwarf_formstring(dwarf_attr(&head, DW_AT_comp_dir, &attribute));
    return true;
}

CxpLineTable *cxp_lines_table(CxpLines *self, CxpUnit *unit, GError **error)
{
    /* A split type unit has a table of files to itself, in the .dwo. */
    if (unit->skeleton && unit->type != DW_UT_split_type)
        unit = unit->skeleton;
    CxpLineTable *table = g_hash_table_lookup(self->tables, unit);
    if (table)
        return table;
    CxpLineHeader header = {0};
    if (!read_header(self, unit, &header, error)) {
        cxp_line_header_clear(&header);
        return NULL;
    }
    table = cxp_line_table_new(&header, cxp_dwarf_binary(self->dwarf));
    g_hash_table_insert(self->tables, unit, table);
    return table;
}

const char *cxp_lines_file(CxpLines *self, CxpLineTable *table, uint64_t number)
{
    CxpLineFile *file = cxp_line_table_file(table, number);
    if (file && !file->path) {
        g_autofree char *path = cxp_line_header_path(cxp_line_table_header(table), file);
        file->path = g_string_chunk_insert_const(self->paths, path);
    }
    return file ? file->path : NULL;
}

CxpPosition cxp_lines_position(CxpLines *self, CxpLineTable *table, const CxpRow *row)
{
    if (!row->end)
        return (CxpPosition){0};
    return (CxpPosition){cxp_lines_file(self, table, row->file), row->line, row->column};
}

/* The number counts in the table of the unit where the attribute stands, which need not be that of @die. */
static const char *file_attribute(CxpLines *self, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (!cxp_die_attr(self->dwarf, die, name, &attribute) || dwarf_formudata(&attribute, &number) != 0)
        return NULL;
    Dwarf_Die root;
    if (!dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    CxpUnit *unit = cxp_dwarf_unit_of(self->dwarf, &root);
    CxpLineTable *table = unit ? cxp_lines_table(self, unit, NULL) : NULL;
    return table ? cxp_lines_file(self, table, number) : NULL;
}

static CxpPosition position_of(CxpLines *self, Dwarf_Die *die, unsigned file, unsigned line, unsigned column)
{
    return (CxpPosition){
        .file = file_attribute(self, die, file),
        .line = (uint32_t)cxp_die_number(self->dwarf, die, line, 0),
        .column = (uint32_t)cxp_die_number(self->dwarf, die, column, 0),
    };
}

CxpPosition cxp_lines_declared_at(CxpLines *self, Dwarf_Die *die)
{
    CxpPosition position = position_of(self, die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
    const char *name = position.line ? NULL : cxp_die_name(self->dwarf, die);
    if (!name || !g_str_has_prefix(name, "operator()"))
        return position;
    /* GCC gives a lambda's position only to its class. */
    Dwarf_Die scope = cxp_die_declaration(self->dwarf, die);
    return cxp_scope_parent(self->dwarf, &scope, &scope)
               ? position_of(self, &scope, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column)
               : position;
}

CxpPosition cxp_lines_called_at(CxpLines *self, Dwarf_Die *die)
{
    return position_of(self, die, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column);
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
