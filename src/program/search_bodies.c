/* From the functions that match to their bodies and inlined copies. */
#include "base/error.h"
#include "base/note.h"
#include "base/workers.h"
#include "dwarf/die.h"
#include "dwarf/scope.h"
#include "name/symbol.h"
#include "program/frames.h"
#include "program/search.h"
#include <dwarf.h>
#include <inttypes.h>

/* The workers read this many ahead, so that what they have read is still in the processors' caches when it is used. */
#define RECORDS_PER_ROUND 4096

/* What the bodies of one record share. Each is found out when the first needs it. */
typedef struct Origin {
    const CxpFunction *function;
    bool has_line;
    uint64_t line;
    bool has_code;
} Origin;

/* Records of one unit, which one job reads. */
typedef struct Batch {
    const CxpRecord *const *records;
    guint count;
    GArray *codes; /* CxpCode, for each body of each */
    GError *error; /* what kept it from reading the next one */
} Batch;

typedef struct Reading {
    CxpProgram *program;
    GArray *batches;
    CxpRangeReader readers[CXP_MAX_WORKERS];
} Reading;

/* The subprogram or inlined copy that @instance, which is inlined, is directly in. */
static bool find_caller(const CxpSearch *self, const CxpInstance *instance, Dwarf_Die *caller)
{
    *caller = instance->die;
    while (cxp_scope_parent_within(self->dwarf, &instance->host_die, caller, caller))
        if (dwarf_tag(caller) == DW_TAG_subprogram || dwarf_tag(caller) == DW_TAG_inlined_subroutine)
            return true;
    return false;
}

/* GCC splits a function and may inline the part again. That "call" has no place of its own in the source, so it gets
 * the function's, which no recursive call has. */
static bool is_inlined_back(const CxpSearch *self, CxpInstance *copy, Origin *origin)
{
    CxpPosition called = copy->called_at;
    if (!origin->has_line)
        origin->line = cxp_raw_number(self->dwarf, cxp_instance_die(copy), DW_AT_decl_line);
    origin->has_line = true;
    if (called.line && called.line != origin->line)
        return false;
    if (called.column && called.column != cxp_die_number(self->dwarf, &copy->die, DW_AT_decl_column, 0))
        return false;
    /* Clang gives no column for a declaration, and splits nothing. */
    Dwarf_Die caller;
    return find_caller(self, copy, &caller) && cxp_function_of_die(self->program, &caller) == copy->function &&
           copy->function->name[0] != '~';
}

/* That of the symbol that makes the least of a special case: a part may be folded with a whole function. */
static CxpSymbolRole role_at(const CxpSearch *self, uint64_t entry)
{
    g_autoptr(GPtrArray) names = cxp_symbols_starting_at(self->symbols, entry);
    CxpSymbolRole least = names->len ? CXP_ROLE_COLD : CXP_ROLE_PLAIN;
    for (guint i = 0; i < names->len; i++) {
        CxpSymbolRole role = cxp_symbol_role(((const CxpSymbol *)names->pdata[i])->name);
        least = MIN(least, role);
    }
    return least;
}

/* A linker points the DWARF of a duplicate that it dropped at the copy that it kept, which came first. */
static bool is_duplicate(const CxpSearch *self, const CxpInstance *instance, CxpUnit *unit)
{
    const CxpUnit *first = g_hash_table_lookup(self->hosts, cxp_search_key(instance->host_entry));
    if (!first)
        g_hash_table_insert(self->hosts, cxp_search_key(instance->host_entry), unit);
    return first && first != unit;
}

/* GCC gives the functions that resume and destroy a coroutine its name, and inlines the first resumption. */
static bool takes_coroutine_frame(const CxpSearch *self, CxpInstance *copy)
{
    Dwarf_Die origin, parameter;
    return !copy->function->declared.line && cxp_die_origin(self->dwarf, &copy->die, &origin) &&
           dwarf_child(&origin, &parameter) == 0 && g_strcmp0(cxp_die_name(self->dwarf, &parameter), "frame_ptr") == 0;
}

static void add_instance(CxpSearch *self, CxpInstance *taken, Origin *origin)
{
    g_autoptr(CxpInstance) instance = taken;
    bool is_inlined = instance->kind == CXP_INSTANCE_INLINED;
    CxpSymbolRole role = is_inlined ? CXP_ROLE_PLAIN : role_at(self, instance->entry);
    if (role == CXP_ROLE_THUNK || role == CXP_ROLE_RESOLVER || role == CXP_ROLE_COLD)
        return; /* their symbols decide */
    if (!is_inlined && !g_hash_table_add(self->bodies, cxp_search_key(instance->entry)))
        return;
    if (is_inlined ? is_inlined_back(self, instance, origin) || takes_coroutine_frame(self, instance)
                   : role == CXP_ROLE_PART) {
        cxp_search_skip(self, instance->function, instance->entry, "it is a part, and the call is counted at the head");
        g_ptr_array_add(self->matches->parts, g_steal_pointer(&instance));
    } else {
        g_ptr_array_add(self->matches->instances, g_steal_pointer(&instance));
    }
}

static const char *name_of(const CxpRecord *record)
{
    return record->name ? record->name : record->linkage;
}

static bool add_body(CxpSearch *self, const CxpRecord *record, const CxpIndexBody *body, const CxpCode *code,
                     Origin *origin, GError **error)
{
    const char *why_not = NULL;
    g_autoptr(CxpInstance) instance = NULL;
    if (!cxp_instance_check(self->program, code, body->host_offset, &why_not, error) ||
        (!why_not && !(instance = cxp_instance_new(self->program, code, body->host_offset, origin->function, error))))
        return false;
    if (instance)
        origin->function = instance->function;
    if (instance && is_duplicate(self, instance, record->unit))
        why_not = "the linker kept another unit's copy";
    if (why_not) {
        cxp_note(cxp_program_listener(self->program), CXXPROBE_NOTE_TRACE, "Skipped %s [%" PRIx64 "]: %s",
                 name_of(record), record->unit->offset + body->die_offset, why_not);
        return true;
    }
    origin->has_code = true;
    instance->linkage = record->linkage;
    add_instance(self, g_steal_pointer(&instance), origin);
    return true;
}

static bool add_batch(CxpSearch *self, Batch *batch, GError **error)
{
    const CxxprobeListener *listener = cxp_program_listener(self->program);
    guint next = 0;
    for (guint i = 0; i < batch->count; i++) {
        const CxpRecord *record = batch->records[i];
        uint64_t offset = record->unit->offset + record->die_offset;
        cxp_note(listener, CXXPROBE_NOTE_TRACE, "Matched function: %s [%" PRIx64 "]", name_of(record), offset);
        Origin origin = {.function = cxp_function_known_by(self->program, record->linkage)};
        for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = cxp_index_body_before(record->bodies, at)) {
            if (next == batch->codes->len)
                return cxp_error_keep_first(true, g_steal_pointer(&batch->error), error);
            const CxpCode *code = &g_array_index(batch->codes, CxpCode, next++);
            if (!add_body(self, record, &record->bodies[at], code, &origin, error))
                return false;
        }
        if (record->last_body == CXP_NO_BODY)
            cxp_note(listener, CXXPROBE_NOTE_TRACE, "Skipped %s [%" PRIx64 "]: it has no instance", name_of(record),
                     offset);
        self->matches->without_code += !origin.has_code;
    }
    return true;
}

static bool read_batch(void *data, size_t index, unsigned worker)
{
    Reading *self = data;
    Batch *batch = &g_array_index(self->batches, Batch, index);
    bool has_code = false;
    for (guint i = 0; i < batch->count; i++) {
        const CxpRecord *record = batch->records[i];
        for (uint32_t at = record->last_body; at != CXP_NO_BODY; at = cxp_index_body_before(record->bodies, at)) {
            CxpCode code;
            if (!cxp_code_read(&code, &self->readers[worker], record->unit, record->bodies[at].die_offset,
                               &batch->error)) {
                cxp_code_clear(&code);
                return false;
            }
            g_array_append_val(batch->codes, code);
            has_code = has_code || cxp_binary_is_code(cxp_program_binary(self->program), code.entry);
        }
    }
    /* Its header names the files of declarations and calls. Whoever needs it reports any damage. */
    if (has_code)
        cxp_lines_table(cxp_program_lines(self->program), batch->records[0]->unit, NULL);
    return true;
}

static void clear_batch(void *data)
{
    Batch *self = data;
    g_array_unref(self->codes);
    g_clear_error(&self->error);
}

static void deal_batches(GArray *batches, const CxpRecord *const *records, guint count)
{
    g_array_set_size(batches, 0);
    for (guint first = 0, end = 1; first < count; first = end++) {
        while (end < count && end - first < RECORDS_PER_ROUND / CXP_MAX_WORKERS &&
               records[end]->unit == records[first]->unit)
            end++;
        Batch batch = {&records[first], end - first, g_array_new(false, false, sizeof(CxpCode)), NULL};
        g_array_set_clear_func(batch.codes, (GDestroyNotify)cxp_code_clear);
        g_array_append_val(batches, batch);
    }
}

static void expect_functions(CxpProgram *program, const GPtrArray *records)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = records->pdata[i];
        if (record->last_body != CXP_NO_BODY && record->linkage && g_hash_table_add(seen, (gpointer)record->linkage))
            g_ptr_array_add(names, (gpointer)record->linkage);
    }
    cxp_functions_expect(program, names);
}

static bool add_bodies(CxpSearch *self, const GPtrArray *records, GError **error)
{
    expect_functions(self->program, records);
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(Batch));
    g_array_set_clear_func(batches, clear_batch);
    Reading reading = {self->program, .batches = batches};
    for (guint first = 0; first < records->len; first += RECORDS_PER_ROUND) {
        deal_batches(batches, (const CxpRecord *const *)&records->pdata[first],
                     MIN(records->len - first, RECORDS_PER_ROUND));
        cxp_workers_run(batches->len, read_batch, &reading);
        for (guint i = 0; i < batches->len; i++)
            if (!add_batch(self, &g_array_index(batches, Batch, i), error))
                return false;
    }
    return true;
}

static bool check_source(const CxpSearch *self, const CxpRecord *record, bool *is_in_source, GError **error)
{
    CxpLines *lines = cxp_program_lines(self->program);
    Dwarf_Die die;
    if (!cxp_dwarf_die(self->dwarf, record->unit, record->die_offset, &die, error) ||
        !cxp_lines_table(lines, record->unit, error))
        return false;
    const char *file = cxp_lines_declared_at(lines, &die).file;
    *is_in_source = file && cxp_source_matches(file, self->source);
    return true;
}

bool cxp_search_add_records(CxpSearch *self, const GPtrArray *records, GError **error)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++) {
        const CxpRecord *record = records->pdata[i];
        bool is_in_source = true;
        if (!g_hash_table_add(self->taken, (gpointer)(cxp_unit_bytes(record->unit).data + record->die_offset)))
            continue;
        if (self->source && !check_source(self, record, &is_in_source, error))
            return false;
        if (is_in_source)
            g_ptr_array_add(wanted, (gpointer)record);
        else
            self->matches->other_source++;
    }
    return add_bodies(self, wanted, error);
}

bool cxp_search_body_at(CxpSearch *self, uint64_t entry, CxpInstance **instance, GError **error)
{
    *instance = NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) dies = cxp_frames_dies_at(self->program, entry, &cause);
    /* A unit without its .dwo has been warned of, and its symbols still answer. */
    if (!dies && cause->code != CXXPROBE_ERROR_ABSENT) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!dies || !dies->len)
        return true;
    Dwarf_Die *die = (Dwarf_Die *)dies->data;
    uint32_t offset = (uint32_t)dwarf_cuoffset(die);
    g_auto(CxpCode) code = {0};
    const char *why_not = NULL;
    if (!cxp_code_read(&code, &(CxpRangeReader){0}, cxp_dwarf_unit_of(self->dwarf, die), offset, error) ||
        !cxp_instance_check(self->program, &code, offset, &why_not, error))
        return false;
    return why_not || code.entry != entry || (*instance = cxp_instance_new(self->program, &code, offset, NULL, error));
}
