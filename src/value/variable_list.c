#include "value/variable_list.h"
#include "base/error.h"
#include "base/note.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "dwarf/type_name.h"
#include "name/filter.h"
#include "value/globals.h"
#include "value/locate.h"
#include "value/reading.h"
#include <dwarf.h>
#include <inttypes.h>

typedef struct List {
    CxxprobeVariableList shown;
    GArray *sites;
    GPtrArray *arrays; /* each GArray that the sites point into */
    GStringChunk *texts;
} List;

void cxp_variable_list_free(CxxprobeVariableList *list)
{
    List *self = (List *)list;
    if (!self)
        return;
    g_array_unref(self->sites);
    g_ptr_array_unref(self->arrays);
    g_string_chunk_free(self->texts);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeVariableList, cxp_variable_list_free)

/* The work on one site. */
typedef struct Lister {
    List *list;
    const CxxprobeVariableOptions *options;
    const CxpFilter *filter;
    CxpScene *scene;
    GArray *variables;
} Lister;

static const char *keep(const List *list, const char *text)
{
    return g_string_chunk_insert_const(list->texts, text);
}

static GArray *keep_array(const List *list, guint element_size)
{
    GArray *array = g_array_new(false, false, element_size);
    g_ptr_array_add(list->arrays, array);
    return array;
}

/* Finding the layout of a class that is only declared here takes a pass over all units. Its address tells enough. */
static bool can_fetch(CxpScene *scene, CxpObject *object, GError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func((GDestroyNotify)cxp_value_free);
    CxpReading reading = {scene, CXP_VALUES_FOR_TRACEFS, values, values};
    CxpType type =
        object->type.kind == CXP_TYPE_REFERENCE ? cxp_type_target(scene->dwarf, &object->type) : object->type;
    if (type.kind != CXP_TYPE_CLASS || !dwarf_hasattr(&type.die, DW_AT_declaration))
        return cxp_reading_add(&reading, object, "value", &(CxpCast){0}, error);
    if (object->type.kind == CXP_TYPE_CLASS)
        object->type = (CxpType){.kind = CXP_TYPE_INTEGER, .size = 1};
    return cxp_reading_add(&reading, object, "value", &(CxpCast){true, .kind = CXP_VALUE_HEX}, error);
}

static int compare_ranges(gconstpointer left, gconstpointer right)
{
    return cxp_compare(((const CxpRange *)left)->start, ((const CxpRange *)right)->start);
}

static bool add_ranges(const Lister *self, const CxpVariable *variable, CxxprobeVariable *shown, GError **error)
{
    g_autoptr(GArray) ranges = cxp_locate_ranges(self->scene, variable, error);
    if (!ranges)
        return false;
    g_array_sort(ranges, compare_ranges);
    GArray *joined = keep_array(self->list, sizeof(CxxprobeVariableRange));
    uint64_t entry = self->scene->site->instance->host_entry;
    for (guint i = 0; i < ranges->len; i++) {
        CxpRange range = g_array_index(ranges, CxpRange, i);
        for (; i + 1 < ranges->len && g_array_index(ranges, CxpRange, i + 1).start <= range.end; i++)
            range.end = MAX(range.end, g_array_index(ranges, CxpRange, i + 1).end);
        CxxprobeVariableRange offsets = {(int64_t)(range.start - entry), (int64_t)(range.end - entry)};
        g_array_append_val(joined, offsets);
    }
    shown->ranges = (const CxxprobeVariableRange *)joined->data;
    shown->range_count = joined->len;
    return true;
}

static bool add_variable(const Lister *self, const CxpVariable *variable, CxxprobeVariableKind kind, GError **error)
{
    if (self->filter && !cxp_filter_matches(self->filter, variable->name, NULL))
        return true;
    CxpDwarf *dwarf = self->scene->dwarf;
    Dwarf_Die die = variable->die, type;
    bool is_global = kind == CXXPROBE_VARIABLE_GLOBAL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(CxpObject) object = cxp_object_of_variable(self->scene, variable, &failure);
    if (failure && failure->code == CXXPROBE_ERROR_MALFORMED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (object && object->type.is_damaged)
        cxp_note(cxp_program_listener(self->scene->program), CXXPROBE_NOTE_WARNING,
                 "The type of '%s' at 0x%" PRIx64 " is damaged in the debug info, so it cannot be fetched.",
                 variable->name, self->scene->site->addr);
    if (!(object && can_fetch(self->scene, object, &failure)) && (is_global || !self->options->ranges))
        return true;
    g_autofree char *type_name = cxp_type_name(dwarf, cxp_die_reference(dwarf, &die, DW_AT_type, &type) ? &type : NULL);
    CxxprobeVariable shown = {.name = keep(self->list, variable->name),
                              .type = keep(self->list, type_name),
                              .kind = kind,
                              .absence = failure ? keep(self->list, failure->message) : NULL};
    if (self->options->ranges && !is_global && !add_ranges(self, variable, &shown, error))
        return false;
    g_array_append_val(self->variables, shown);
    return true;
}

/* Definitions come after their declarations. Constants are left out: headers bring them by the thousand. */
static bool add_globals(const Lister *self, GError **error)
{
    CxpDwarf *dwarf = self->scene->dwarf;
    g_autoptr(GArray) dies = cxp_globals_of_unit(self->scene);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = dies->len; i-- > 0;) {
        Dwarf_Die die = g_array_index(dies, Dwarf_Die, i);
        Dwarf_Attribute constant;
        if (!cxp_die_name(dwarf, &die) || cxp_die_attr(dwarf, &die, DW_AT_const_value, &constant) ||
            !(dwarf_hasattr(&die, DW_AT_location) || cxp_die_flag(dwarf, &die, DW_AT_external)))
            continue;
        g_autofree char *plain = cxp_global_name(dwarf, &die);
        g_autofree char *name = g_strconcat(cxp_scene_find(self->scene, plain) ? "::" : "", plain, NULL);
        if (g_hash_table_add(seen, g_strdup(name)) &&
            !add_variable(self, &(CxpVariable){.name = name, .die = die}, CXXPROBE_VARIABLE_GLOBAL, error))
            return false;
    }
    return true;
}

static bool add_variables(const Lister *self, GError **error)
{
    for (guint i = 0; i < self->scene->variables->len; i++) {
        const CxpVariable *variable = cxp_scene_variable(self->scene, i);
        CxxprobeVariableKind kind = variable->is_parameter ? CXXPROBE_VARIABLE_PARAMETER : CXXPROBE_VARIABLE_LOCAL;
        if (variable->name && cxp_scene_find(self->scene, variable->name) == variable &&
            !add_variable(self, variable, kind, error))
            return false;
    }
    return !self->options->externs || add_globals(self, error);
}

static bool add_site(Lister lister, CxpProgram *program, const CxpSite *site, GError **error)
{
    g_auto(CxpScene) scene = {0};
    if (!cxp_scene_init(&scene, program, site, lister.options->source_dir, error))
        return false;
    if (!scene.dwarf)
        return true;
    lister.scene = &scene;
    lister.variables = keep_array(lister.list, sizeof(CxxprobeVariable));
    if (!add_variables(&lister, error))
        return false;
    g_autofree char *host = cxp_scope_qualified_name(scene.dwarf, &scene.host);
    CxxprobeVariableSite shown = {.function = keep(lister.list, site->instance->function->signature),
                                  .host = keep(lister.list, host),
                                  .host_offset = (int64_t)(site->addr - site->instance->host_entry),
                                  .address = site->addr,
                                  .variables = (const CxxprobeVariable *)lister.variables->data,
                                  .variable_count = lister.variables->len};
    g_array_append_val(lister.list->sites, shown);
    return true;
}

static CxpSites *find_sites(CxpProgram *program, const char *point, const CxxprobeVariableOptions *options,
                            GError **error)
{
    g_autoptr(CxpSpec) spec = cxp_spec_parse(point, error);
    if (!spec)
        return NULL;
    if (spec->argument_count || spec->kind == CXP_POINT_MARKER) {
        cxp_error_set(error, CXXPROBE_ERROR_SYNTAX, "%s",
                      spec->argument_count ? "-V takes a probe point without arguments."
                                           : "A marker has no variables. -D shows its arguments.");
        return NULL;
    }
    CxpSiteOptions site_options = {.no_inlines = options->no_inlines, .source_dir = options->source_dir};
    return cxp_sites_find(program, spec, &site_options, error);
}

static List *list_new(void)
{
    List *self = g_new(List, 1);
    *self = (List){.sites = g_array_new(false, false, sizeof(CxxprobeVariableSite)),
                   .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                   .texts = g_string_chunk_new(4096)};
    return self;
}

CxxprobeVariableList *cxp_variable_list_new(CxpProgram *program, const char *point,
                                            const CxxprobeVariableOptions *options, GError **error)
{
    g_autoptr(CxpFilter) filter = NULL;
    if (options->filter && !(filter = cxp_filter_new(options->filter, error)))
        return NULL;
    g_autoptr(CxpSites) sites = find_sites(program, point, options, error);
    if (!sites)
        return NULL;
    List *list = list_new();
    g_autoptr(CxxprobeVariableList) shown = &list->shown;
    for (guint i = 0; i < sites->sites->len; i++)
        if (!add_site((Lister){.list = list, .options = options, .filter = filter}, program,
                      &g_array_index(sites->sites, CxpSite, i), error))
            return NULL;
    if (!list->sites->len) {
        g_autofree char *advice = cxp_binary_debug_advice(cxp_program_binary(program));
        cxp_error_set(error, CXXPROBE_ERROR_ABSENT, "No debug info describes the variables at %s. %s", point, advice);
        return NULL;
    }
    *shown = (CxxprobeVariableList){(const CxxprobeVariableSite *)list->sites->data, list->sites->len};
    return g_steal_pointer(&shown);
}
