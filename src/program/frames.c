/* Finishes the frames of an address, and remembers them. */
#include "program/frames.h"
#include "base/note.h"
#include "base/workers.h"
#include "program/frames_draft.h"
#include "program/frames_inflation.h"
#include "program/frames_symbols.h"
#include "program/frames_units.h"

typedef struct Cache {
    GHashTable *answers;  /* finished CxpFramesDraft, by address */
    GHashTable *warnings; /* those given so far */
} Cache;

static void *cache_new(CxpProgram *program G_GNUC_UNUSED)
{
    Cache *self = g_new0(Cache, 1);
    self->answers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return self;
}

static void cache_free(void *data)
{
    Cache *self = data;
    g_hash_table_unref(self->answers);
    g_hash_table_unref(self->warnings);
    g_free(self);
}

/* An address without an answer yet. */
typedef struct Question {
    uint64_t addr;
    uint64_t info_offset;
    CxpFramesDrafter *drafter; /* NULL if no unit holds it */
    CxpFramesDraft *draft;
    const CxpSymbol *symbol;
} Question;

static void locate(CxpProgram *program, Question *question)
{
    g_autoptr(GError) damage = NULL;
    if (cxp_frames_locate(program, question->addr, &question->info_offset, &damage))
        question->drafter = cxp_frames_drafter_of(program, question->info_offset);
    else
        question->draft = cxp_frames_draft_blank(damage);
}

static void warn_of_damage(Cache *self, CxpProgram *program, CxpFramesDraft *draft)
{
    static const char *const losses[CXP_LOSS_COUNT] = {"lines", "inlined frames", "names"};
    for (CxpFramesLoss loss = 0; loss < CXP_LOSS_COUNT; loss++) {
        g_autoptr(GError) damage = g_steal_pointer(&draft->damage[loss]);
        if (damage && g_hash_table_add(self->warnings, g_strdup(damage->message)))
            cxp_note(cxp_program_listener(program), CXXPROBE_NOTE_WARNING, "%s; some addresses get no %s",
                     damage->message, losses[loss]);
    }
}

static const CxxprobeFrames *finish(Cache *self, CxpProgram *program, const Question *question)
{
    CxpFramesDraft *draft = question->draft ?: cxp_frames_draft(question->drafter, question->addr);
    warn_of_damage(self, program, draft);
    CxxprobeFrame *real = &draft->frames[draft->public.count - 1];
    real->symbol = cxp_frame_symbols_real(cxp_frame_symbols_of(program), question->symbol, draft->body, draft->linkage);
    if (real == draft->frames && !real->symbol && !real->file)
        draft->public.count = 0;
    g_hash_table_insert(self->answers, GSIZE_TO_POINTER(question->addr), draft);
    return &draft->public;
}

const CxxprobeFrames *cxp_frames_at(CxpProgram *program, uint64_t addr, GError **error)
{
    Cache *self = cxp_program_attachment(program, cache_new, cache_free);
    CxpFramesDraft *answer = g_hash_table_lookup(self->answers, GSIZE_TO_POINTER(addr));
    if (answer)
        return &answer->public;
    CxpSymbols *symbols = cxp_binary_symbols(cxp_program_binary(program), error);
    if (!symbols)
        return NULL;
    Question question = {.addr = addr, .symbol = cxp_symbols_function_holding(symbols, addr)};
    locate(program, &question);
    return finish(self, program, &question);
}

/* Many addresses at once */

typedef struct Batch {
    CxpProgram *program;
    CxpSymbols *symbols; /* NULL once the questions have theirs */
    bool keeps_few;
    GArray *questions; /* by address */
    GPtrArray *units;  /* for each unit, in the order of .debug_info: a GPtrArray of its questions */
    CxpFramesInflation inflation;
} Batch;

static int compare_addresses(const void *a, const void *b)
{
    return cxp_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static GArray *new_questions(const Cache *self, const uint64_t *addrs, size_t count)
{
    g_autofree uint64_t *sorted = g_memdup2(addrs, count * sizeof *addrs);
    qsort(sorted, count, sizeof *sorted, compare_addresses);
    GArray *questions = g_array_new(false, false, sizeof(Question));
    for (size_t i = 0; i < count; i++) {
        if ((i && sorted[i] == sorted[i - 1]) || g_hash_table_contains(self->answers, GSIZE_TO_POINTER(sorted[i])))
            continue;
        Question question = {.addr = sorted[i]};
        g_array_append_val(questions, question);
    }
    return questions;
}

static uint64_t info_offset_of(const GPtrArray *questions)
{
    return ((const Question *)questions->pdata[0])->info_offset;
}

static int compare_units(const void *a, const void *b)
{
    return cxp_compare(info_offset_of(*(GPtrArray *const *)a), info_offset_of(*(GPtrArray *const *)b));
}

/* Locates the questions that have not been, and groups those. */
static GPtrArray *group_by_unit(CxpProgram *program, GArray *questions, bool may_read_heads)
{
    GPtrArray *units = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_drafter = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < questions->len; i++) {
        Question *question = &g_array_index(questions, Question, i);
        if (question->drafter || question->draft ||
            (!may_read_heads && cxp_frames_needs_heads(program, question->addr)))
            continue;
        locate(program, question);
        if (!question->drafter)
            continue;
        GPtrArray *group = g_hash_table_lookup(by_drafter, question->drafter);
        if (!group) {
            g_ptr_array_add(units, group = g_ptr_array_new());
            g_hash_table_insert(by_drafter, question->drafter, group);
        }
        g_ptr_array_add(group, question);
    }
    g_ptr_array_sort(units, compare_units);
    return units;
}

static void find_symbols(Batch *self)
{
    CxpSymbols *symbols = g_steal_pointer(&self->symbols);
    for (guint i = 0; symbols && i < self->questions->len; i++) {
        Question *question = &g_array_index(self->questions, Question, i);
        question->symbol = cxp_symbols_function_holding(symbols, question->addr);
    }
}

static void draft_unit(const Batch *self, const GPtrArray *questions)
{
    /* A damaged list of units may point into the middle of one, which another worker may have. */
    const CxpUnit *unit = cxp_units_holding(self->inflation.units, info_offset_of(questions), NULL);
    for (guint i = 0; unit && unit->offset == info_offset_of(questions) && i < questions->len; i++) {
        Question *question = questions->pdata[i];
        question->draft = cxp_frames_draft(question->drafter, question->addr);
    }
}

/* The sections come first, so that the units follow close behind the inflating. */
static bool run_job(void *data, size_t index, unsigned worker)
{
    Batch *self = data;
    if (index < self->inflation.job_count)
        cxp_frames_inflation_run(&self->inflation, index, worker);
    else if (index == self->inflation.job_count)
        find_symbols(self);
    else
        draft_unit(self, self->units->pdata[index - self->inflation.job_count - 1]);
    return true;
}

static bool is_located(const Batch *self)
{
    for (guint i = 0; i < self->questions->len; i++) {
        const Question *question = &g_array_index(self->questions, Question, i);
        if (!question->drafter && !question->draft)
            return false;
    }
    return true;
}

static void run_round(Batch *self, CxpDwarf *dwarf, bool may_read_heads)
{
    g_autoptr(GPtrArray) units = self->units = group_by_unit(self->program, self->questions, may_read_heads);
    uint64_t last_unit = units->len ? info_offset_of(units->pdata[units->len - 1]) : 0;
    bool needs_heads = !is_located(self);
    self->inflation = (CxpFramesInflation){0};
    if (units->len || needs_heads)
        self->inflation = cxp_frames_inflation_plan(dwarf, needs_heads ? CXP_ALL_UNITS : last_unit, self->keeps_few);
    /* A thread would cost more than it saves a caller who asks address by address. */
    if (self->inflation.job_count || self->questions->len > 1)
        cxp_workers_run(self->inflation.job_count + 1 + units->len, run_job, self);
    else
        find_symbols(self);
}

bool cxp_frames_prepare(CxpProgram *program, const uint64_t *addrs, size_t count, GError **error)
{
    if (count == 0)
        return true;
    CxpDwarf *dwarf;
    Batch batch = {.program = program};
    if (!cxp_program_dwarf(program, &dwarf, error) ||
        !(batch.symbols = cxp_binary_symbols(cxp_program_binary(program), error)))
        return false;
    Cache *self = cxp_program_attachment(program, cache_new, cache_free);
    g_autoptr(GArray) questions = batch.questions = new_questions(self, addrs, count);
    batch.keeps_few = dwarf && cxp_frames_inflation_keep_few(dwarf, questions->len);
    /* The addresses that .debug_aranges lists need not wait until all is inflated. */
    run_round(&batch, dwarf, false);
    if (!is_located(&batch))
        run_round(&batch, dwarf, true);
    /* Warnings and the names of folded functions depend on the order, so one thread does this. */
    for (guint i = 0; i < questions->len; i++)
        finish(self, program, &g_array_index(questions, Question, i));
    return true;
}
