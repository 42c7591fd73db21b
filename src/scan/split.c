#include "scan/split.h"

#include "base/error.h"
#include "scan/entry.h"
#include "scan/package.h"
#include <dwarf.h>
#include <pthread.h>

struct CxpSplits {
    CxpBinary *binary;
    GHashTable *package_types; /* by signature */

    pthread_mutex_t lock;
    GHashTable *tables_by_file; /* of a .dwo: a GPtrArray with a CxpUnits for each section of units */
    GHashTable *units_by_path;  /* of a .dwo: a table of its units by id */
    GHashTable *paths;
    GHashTable *obstacles; /* by path, why it could not be opened */
    GPtrArray *files, *tables;
    CxpElfFile *package;
    bool package_was_sought;
};

CxpSplits *cxp_splits_new(CxpBinary *binary)
{
    CxpSplits *self = g_new(CxpSplits, 1);
    *self = (CxpSplits){
        .binary = binary,
        .tables_by_file = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .units_by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
        .package_types = g_hash_table_new(g_int64_hash, g_int64_equal),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .obstacles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_elf_file_free),
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_units_free),
    };
    return self;
}

void cxp_splits_free(CxpSplits *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->tables_by_file);
    g_hash_table_unref(self->units_by_path);
    g_hash_table_unref(self->package_types);
    g_hash_table_unref(self->paths);
    g_hash_table_unref(self->obstacles);
    g_ptr_array_unref(self->tables);
    g_ptr_array_unref(self->files);
    g_free(self);
}

GHashTable *cxp_splits_paths(const CxpSplits *self)
{
    return self->paths;
}

bool cxp_splits_check_whole(const CxpSplits *self, GError **error)
{
    for (guint i = 0; i < self->files->len; i++)
        if (!cxp_mapped_check(cxp_elf_file_mapped(self->files->pdata[i]), error))
            return false;
    return true;
}

static CxpUnits *add_table(CxpSplits *self, const CxpUnitSource *source)
{
    CxpUnits *table = cxp_units_new(source, NULL);
    pthread_mutex_lock(&self->lock);
    g_ptr_array_add(self->tables, table);
    pthread_mutex_unlock(&self->lock);
    return table;
}

/* GCC gives each type unit a section of its own, and they all have one name. */
static GPtrArray *list_tables(CxpSplits *self, CxpElfFile *file)
{
    GPtrArray *tables = g_ptr_array_new();
    CxpUnitSource source = cxp_unit_source(file, true);
    const GPtrArray *sections = cxp_elf_file_sections(file);
    for (guint i = sections->len; i-- > 0;) {
        const char *name = cxp_section_name(sections->pdata[i]);
        bool is_types = g_str_has_suffix(name, "debug_types.dwo");
        if (!is_types && !g_str_has_suffix(name, "debug_info.dwo"))
            continue;
        cxp_unit_source_use(&source, sections->pdata[i], is_types);
        g_ptr_array_add(tables, add_table(self, &source));
    }
    return tables;
}

/* Loads the units of @table that are no type units, and adds them to @by_id. */
static bool list_by_id(CxpUnits *table, GHashTable *by_id, GError **error)
{
    const GPtrArray *units = cxp_units_all(table, error);
    for (guint i = 0; units && i < units->len; i++) {
        CxpUnit *unit = units->pdata[i];
        if (!unit->type_offset && !cxp_unit_load(unit, error))
            return false;
        if (!unit->type_offset && !g_hash_table_contains(by_id, &unit->id))
            g_hash_table_insert(by_id, &unit->id, unit);
    }
    return units != NULL;
}

/* Ties @skeleton to its unit, if that is listed. False if another skeleton has it: an object may be linked twice. */
static bool tie(CxpUnit *skeleton, GHashTable *by_id)
{
    CxpUnit *unit = g_hash_table_lookup(by_id, &skeleton->id);
    if (unit && unit->skeleton)
        return false;
    if (unit)
        unit->skeleton = skeleton;
    skeleton->split = unit;
    return true;
}

/* True with *@file NULL if there is none, or if it cannot be opened: another place may have a copy. */
static bool open_file(CxpSplits *self, const char *path, CxpElfFile **file, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *file = cxp_binary_open_companion(self->binary, path, &cause);
    pthread_mutex_lock(&self->lock);
    g_hash_table_insert(self->paths, g_strdup(path), *file ? cxp_file_stamp(cxp_elf_file_stat(*file)) : g_strdup(""));
    if (*file)
        g_ptr_array_add(self->files, *file);
    bool is_barred = cause && (cause->code == CXXPROBE_ERROR_PERMISSION || cause->code == CXXPROBE_ERROR_SYSTEM);
    if (is_barred)
        g_hash_table_insert(self->obstacles, g_strdup(path), g_strdup(cause->message));
    pthread_mutex_unlock(&self->lock);
    if (!cause || is_barred || cause->code == CXXPROBE_ERROR_NO_FILE)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool find_in_package(CxpSplits *self, CxpUnit *skeleton, GError **error)
{
    pthread_mutex_lock(&self->lock);
    CxpElfFile *package = self->package;
    bool was_sought = self->package_was_sought;
    pthread_mutex_unlock(&self->lock);
    if (!was_sought) {
        const CxpElfFile *owners[] = {cxp_binary_file(self->binary), cxp_units_source(skeleton->owner)->file};
        for (size_t i = 0; i < G_N_ELEMENTS(owners) && !package; i++) {
            g_autofree char *path = g_strconcat(cxp_elf_file_path(owners[i]), ".dwp", NULL);
            if (!open_file(self, path, &package, error))
                return false;
        }
        /* Threads that got here at once all use the first one's copy, so that it is inflated only once. */
        pthread_mutex_lock(&self->lock);
        package = self->package = self->package ? self->package : package;
        self->package_was_sought = true;
        pthread_mutex_unlock(&self->lock);
    }
    if (!package)
        return true;
    if (!cxp_package_check(package, error))
        return false;
    CxpUnitSource source = cxp_unit_source(package, true);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    return !cxp_package_find(&source, skeleton->id, false) ||
           (list_by_id(add_table(self, &source), by_id, error) && tie(skeleton, by_id));
}

/* With LTO, Clang 14 puts all units into one file, which is therefore read once for all of them. */
static bool find_in_file(CxpSplits *self, const char *path, CxpUnit *skeleton, GError **error)
{
    pthread_mutex_lock(&self->lock);
    GHashTable *known = g_hash_table_lookup(self->units_by_path, path);
    bool is_settled = known && tie(skeleton, known);
    pthread_mutex_unlock(&self->lock);
    CxpElfFile *file = NULL;
    if (!is_settled && !open_file(self, path, &file, error))
        return false;
    if (!file)
        return true;
    g_autoptr(GPtrArray) tables = list_tables(self, file);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < tables->len; i++)
        if (!list_by_id(tables->pdata[i], by_id, error))
            return false;
    tie(skeleton, by_id);
    pthread_mutex_lock(&self->lock);
    g_hash_table_insert(self->tables_by_file, file, g_steal_pointer(&tables));
    g_hash_table_insert(self->units_by_path, g_strdup(path), g_steal_pointer(&by_id));
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool read_dwo_name(const CxpUnit *skeleton, const char **folder, const char **name, GError **error)
{
    CxpTexts texts;
    CxpAttributes attributes;
    CxpAttribute attribute;
    if (!cxp_texts_init(&texts, skeleton->owner, error) ||
        !cxp_attributes_init(&attributes, skeleton, skeleton->first_die, error))
        return false;
    while (cxp_attributes_next(&attributes, &attribute)) {
        if (attribute.name == DW_AT_dwo_name || attribute.name == DW_AT_GNU_dwo_name)
            *name = cxp_texts_get(&texts, cxp_text_of(skeleton, &attribute));
        else if (attribute.name == DW_AT_comp_dir)
            *folder = cxp_texts_get(&texts, cxp_text_of(skeleton, &attribute));
    }
    return *name || cxp_unit_fail(skeleton, skeleton->first_die, "a skeleton unit names no .dwo file", error);
}

static bool explain_absence(CxpSplits *self, const char *const *paths, size_t count, GError **error)
{
    g_autofree char *package = g_strconcat(cxp_binary_path(self->binary), ".dwp", NULL);
    pthread_mutex_lock(&self->lock);
    const char *obstacle = g_hash_table_lookup(self->obstacles, package);
    for (size_t i = 0; i < count && !obstacle; i++)
        obstacle = g_hash_table_lookup(self->obstacles, paths[i]);
    if (obstacle)
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "%.*s", (int)strlen(obstacle) - g_str_has_suffix(obstacle, "."),
                      obstacle);
    else
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "%s is missing, or is from another build", paths[0]);
    pthread_mutex_unlock(&self->lock);
    return false;
}

/* Where the compiler left it; else beside the program, as after moving the build tree or copying the files. */
static bool find_dwo(CxpSplits *self, CxpUnit *skeleton, GError **error)
{
    const char *build_folder = NULL, *name = NULL;
    if (!read_dwo_name(skeleton, &build_folder, &name, error))
        return false;
    g_autofree char *folder = g_path_get_dirname(cxp_elf_file_path(cxp_binary_file(self->binary)));
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *built_in = g_canonicalize_filename(build_folder ? build_folder : ".", folder);
    g_autofree char *as_built = g_canonicalize_filename(name, built_in);
    g_autofree char *as_moved = g_canonicalize_filename(name, folder);
    g_autofree char *as_copied = g_build_filename(folder, base, NULL);
    const char *paths[] = {as_built, as_moved, as_copied};
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && !skeleton->split; i++)
        if ((i == 0 || strcmp(paths[i], paths[i - 1]) != 0) && !find_in_file(self, paths[i], skeleton, error))
            return false;
    return skeleton->split || explain_absence(self, paths, G_N_ELEMENTS(paths), error);
}

CxpUnit *cxp_splits_full_unit(CxpSplits *self, CxpUnit *unit, GError **error)
{
    /* DWARF 5 tells from the header alone. */
    if (unit->version >= 5 && unit->type != DW_UT_skeleton)
        return unit;
    if (!cxp_unit_load_head(unit, error))
        return NULL;
    if (!unit->is_skeleton)
        return unit;
    if (!unit->split && (!find_in_package(self, unit, error) || (!unit->split && !find_dwo(self, unit, error))))
        return NULL;
    return unit->split;
}

static CxpUnit *find_package_type(CxpSplits *self, uint64_t signature)
{
    CxpUnit *unit = g_hash_table_lookup(self->package_types, &signature);
    if (unit)
        return unit;
    CxpUnitSource source = cxp_unit_source(self->package, true);
    if (cxp_package_find(&source, signature, true) && (unit = cxp_units_find_type(add_table(self, &source), signature)))
        g_hash_table_insert(self->package_types, &unit->id, unit);
    return unit;
}

CxpUnit *cxp_splits_find_type(CxpSplits *self, const CxpUnit *from, uint64_t signature)
{
    const CxpElfFile *file = cxp_units_source(from->owner)->file;
    pthread_mutex_lock(&self->lock);
    bool is_packaged = file == self->package;
    const GPtrArray *tables = g_hash_table_lookup(self->tables_by_file, file);
    pthread_mutex_unlock(&self->lock);
    if (is_packaged)
        return find_package_type(self, signature);
    CxpUnit *unit = NULL;
    for (guint i = 0; tables && i < tables->len && !unit; i++)
        unit = cxp_units_find_type(tables->pdata[i], signature);
    return unit;
}
