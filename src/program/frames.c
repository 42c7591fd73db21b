/* Names the frames of an address, and remembers them. */
#include "program/frames.h"
#include "base/note.h"
#include "program/frames_symbols.h"
#include "program/frames_units.h"

typedef struct Answer {
    CxxprobeFrames public;
    CxxprobeFrame frames[];
} Answer;

typedef struct Call {
    const CxxprobeSymbol *callee;
    CxpPosition position;
} Call;

typedef struct Cache {
    GHashTable *answers;  /* by address */
    GHashTable *calls;    /* Call, by the bytes of the inlined copy's DIE */
    GHashTable *warnings; /* those given so far */
} Cache;

static void *cache_new(CxpProgram *program G_GNUC_UNUSED)
{
    Cache *self = g_new0(Cache, 1);
    self->answers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return self;
}

static void cache_free(void *data)
{
    Cache *self = data;
    g_hash_table_unref(self->answers);
    g_hash_table_unref(self->calls);
    g_hash_table_unref(self->warnings);
    g_free(self);
}

static void warn_once(Cache *self, CxpProgram *program, const GError *damage, const char *consequence)
{
    if (g_hash_table_add(self->warnings, g_strdup(damage->message)))
        cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING, "%s; some addresses get no %s", damage->message,
                 consequence);
}

static void place(CxxprobeFrame *frame, CxpPosition position)
{
    frame->file = position.file;
    frame->line = position.line;
    frame->column = position.column;
}

static CxxprobeFrame innermost_frame(Cache *self, CxpProgram *program, uint64_t addr)
{
    g_autoptr(GError) damage = NULL;
    CxpLineTable *table;
    CxpRow row = {0};
    if (!cxp_frames_table_at(program, addr, &table, &damage) ||
        (table && !cxp_line_table_row_at(table, addr, &row, &damage)))
        warn_once(self, program, damage, "lines");
    CxxprobeFrame frame = {.discriminator = row.discriminator};
    place(&frame, cxp_lines_position(cxp_program_lines(program), table, &row));
    return frame;
}

static const Call *call_of(Cache *self, CxpProgram *program, Dwarf_Die *copy)
{
    Call *call = g_hash_table_lookup(self->calls, copy->addr);
    if (call)
        return call;
    call = g_new(Call, 1);
    *call = (Call){cxp_frames_inlined_symbol(program, copy), cxp_lines_called_at(cxp_program_lines(program), copy)};
    g_hash_table_insert(self->calls, copy->addr, call);
    if (strcmp(call->callee->name, CXP_FRAMES_NO_NAME) == 0) {
        g_autoptr(GError) damage = NULL;
        const CxpUnit *unit = cxp_dwarf_unit_of(cxp_frames_dwarf(program), copy);
        cxp_unit_fail(unit, 0, "a unit's inlined copies lead to no function's name", &damage);
        warn_once(self, program, damage, "names");
    }
    return call;
}

static Answer *answer_new(Cache *self, CxpProgram *program, CxpSymbols *symbols, uint64_t addr)
{
    CxxprobeFrame frame = innermost_frame(self, program, addr);
    g_autoptr(GError) damage = NULL;
    g_autoptr(GArray) dies = cxp_frames_dies_at(program, addr, &damage);
    if (!dies)
        warn_once(self, program, damage, "inlined frames");
    guint depth = dies ? dies->len : 0;

    Answer *answer = g_malloc(sizeof *answer + MAX(depth, 1) * sizeof frame);
    *answer = (Answer){{.frames = answer->frames}};
    for (guint i = depth; i > 1; i--) {
        const Call *call = call_of(self, program, &g_array_index(dies, Dwarf_Die, i - 1));
        frame.symbol = call->callee;
        answer->frames[answer->public.count++] = frame;
        frame = (CxxprobeFrame){0};
        place(&frame, call->position);
    }
    frame.symbol = cxp_frames_real_symbol(program, cxp_symbols_function_holding(symbols, addr),
                                          depth ? &g_array_index(dies, Dwarf_Die, 0) : NULL);
    if (frame.symbol || frame.file || depth > 1)
        answer->frames[answer->public.count++] = frame;
    return answer;
}

const CxxprobeFrames *cxp_frames_at(CxpProgram *program, uint64_t addr, GError **error)
{
    Cache *self = cxp_program_attachment(program, cache_new, cache_free);
    Answer *answer = g_hash_table_lookup(self->answers, GSIZE_TO_POINTER(addr));
    if (answer)
        return &answer->public;
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), error);
    if (!symbols)
        return NULL;
    answer = answer_new(self, program, symbols, addr);
    g_hash_table_insert(self->answers, GSIZE_TO_POINTER(addr), answer);
    return &answer->public;
}

static int compare_addresses(const void *a, const void *b)
{
    return cxp_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Neighbours share their DIEs, rows and names, so in address order most reads hit the processor's cache. */
bool cxp_frames_prepare(CxpProgram *program, const uint64_t *addrs, size_t count, GError **error)
{
    if (count == 0)
        return true;
    g_autofree uint64_t *sorted = g_memdup2(addrs, count * sizeof *addrs);
    qsort(sorted, count, sizeof *sorted, compare_addresses);
    if (!cxp_frames_scan_ahead(program, sorted, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!cxp_frames_at(program, sorted[i], error))
            return false;
    return true;
}
