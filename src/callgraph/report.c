#include "callgraph/report.h"

#include "base/range.h"
#include "callgraph/steps.h"
#include <inttypes.h>
#include <string.h>

#define PREFETCH_DISTANCE 16

/* What a sample's row depends on beside its frames. Keys that the report does not use are zero. */
typedef struct Owner {
    const CxxprobeRecordedEvent *event;
    const char *command;
    int32_t tid;
    uint32_t cpu;
} Owner;

typedef struct Stack {
    Owner owner;
    const CxpStep **steps; /* innermost first */
    size_t depth;
    CxxprobeCount count;
} Stack;

/* A stack that counts for a row, and the step that makes it count. */
typedef struct Visit {
    const Stack *stack;
    size_t step;
} Visit;

typedef struct Row {
    CxxprobeReportRow shown;
    Owner owner;
    const CxpPlace *place;
    char *thread, *cpu;
    GArray *visits;
} Row;

struct CxxprobeReport {
    CxxprobeReportOptions options;
    CxpSteps *steps;
    GHashTable *stacks;
    GPtrArray *stacks_in_order; /* as they came, so that nothing depends on a hash */
    GPtrArray *scratch;

    CxxprobeReportTable table;
    GPtrArray *rows;
};

static guint mix(guint hash, const void *pointer)
{
    return hash * 31 + g_direct_hash(pointer);
}

static guint hash_owner(const Owner *owner)
{
    return mix(mix(owner->tid * 257U + owner->cpu, owner->event), owner->command);
}

static guint hash_stack(const void *key)
{
    const Stack *stack = key;
    guint hash = hash_owner(&stack->owner);
    for (size_t i = 0; i < stack->depth; i++)
        hash = mix(hash, stack->steps[i]);
    return hash;
}

static gboolean stacks_equal(const void *a, const void *b)
{
    const Stack *one = a, *other = b;
    return memcmp(&one->owner, &other->owner, sizeof(Owner)) == 0 && one->depth == other->depth &&
           memcmp(one->steps, other->steps, one->depth * sizeof *one->steps) == 0;
}

static guint hash_row(const void *key)
{
    const Row *row = key;
    return mix(hash_owner(&row->owner), row->place);
}

static gboolean rows_equal(const void *a, const void *b)
{
    const Row *one = a, *other = b;
    return memcmp(&one->owner, &other->owner, sizeof(Owner)) == 0 && one->place == other->place;
}

static void stack_free(void *stack)
{
    g_free(((Stack *)stack)->steps);
    g_free(stack);
}

static void row_free(void *data)
{
    Row *row = data;
    g_array_unref(row->visits);
    g_free(row->thread);
    g_free(row->cpu);
    g_free(row);
}

CxpReport *cxp_report_new(const CxxprobeReportOptions *options)
{
    CxpReport *self = g_new(CxpReport, 1);
    *self = (CxpReport){
        .options = *options,
        .steps = cxp_steps_new(&self->options),
        .stacks = g_hash_table_new(hash_stack, stacks_equal),
        .stacks_in_order = g_ptr_array_new_with_free_func(stack_free),
        .scratch = g_ptr_array_new(),
        .rows = g_ptr_array_new_with_free_func(row_free),
    };
    return self;
}

void cxp_report_free(CxpReport *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->rows);
    g_ptr_array_unref(self->scratch);
    g_hash_table_unref(self->stacks);
    g_ptr_array_unref(self->stacks_in_order);
    cxp_steps_free(self->steps);
    g_free(self);
}

static Owner owner_of(const CxpReport *self, const CxxprobeSample *sample)
{
    const bool *keys = self->options.keys;
    return (Owner){
        .event = sample->event,
        .command = keys[CXXPROBE_KEY_COMMAND] || keys[CXXPROBE_KEY_THREAD] ? sample->thread : NULL,
        .tid = keys[CXXPROBE_KEY_THREAD] ? sample->tid : 0,
        .cpu = keys[CXXPROBE_KEY_CPU] ? sample->cpu : 0,
    };
}

void cxp_report_add(CxpReport *self, const CxxprobeSample *sample)
{
    if (self->scratch->len < sample->stack.count)
        g_ptr_array_set_size(self->scratch, (int)sample->stack.count);
    Stack key = {
        .owner = owner_of(self, sample), .steps = (const CxpStep **)self->scratch->pdata, .depth = sample->stack.count};
    cxp_steps_of(self->steps, &sample->stack, key.steps);
    Stack *stack = g_hash_table_lookup(self->stacks, &key);
    if (!stack) {
        key.steps = g_memdup2(key.steps, key.depth * sizeof *key.steps);
        stack = g_memdup2(&key, sizeof key);
        g_hash_table_add(self->stacks, stack);
        g_ptr_array_add(self->stacks_in_order, stack);
    }
    cxp_count_add(&stack->count, (CxxprobeCount){1, sample->period});
}

static Row *row_new(const CxpReport *self, const Row *key)
{
    const bool *keys = self->options.keys;
    Row *row = g_memdup2(key, sizeof *key);
    row->visits = g_array_new(false, false, sizeof(Visit));
    if (keys[CXXPROBE_KEY_THREAD])
        row->thread = g_strdup_printf("%7" PRId32 ":%s", row->owner.tid, row->owner.command);
    if (keys[CXXPROBE_KEY_CPU])
        row->cpu = row->owner.event->has_cpu ? g_strdup_printf("%03" PRIu32, row->owner.cpu) : g_strdup("-001");
    row->shown =
        (CxxprobeReportRow){.cells = {
                                [CXXPROBE_KEY_COMMAND] = keys[CXXPROBE_KEY_COMMAND] ? row->owner.command : NULL,
                                [CXXPROBE_KEY_THREAD] = row->thread,
                                [CXXPROBE_KEY_CPU] = row->cpu,
                                [CXXPROBE_KEY_MODULE] = row->place->module,
                                [CXXPROBE_KEY_FUNCTION] = row->place->function,
                                [CXXPROBE_KEY_SOURCE_LINE] = row->place->source_line,
                                [CXXPROBE_KEY_SOURCE_FILE] = row->place->source_file,
                            }};
    return row;
}

/* A stack counts for a row once, at the first of its steps that is visited. */
static void visit(CxpReport *self, GHashTable *rows, const Stack *stack, size_t step)
{
    Row key = {.owner = stack->owner, .place = stack->steps[step]->place};
    Row *row = g_hash_table_lookup(rows, &key);
    if (!row) {
        row = row_new(self, &key);
        g_hash_table_add(rows, row);
        g_ptr_array_add(self->rows, row);
    } else if (g_array_index(row->visits, Visit, row->visits->len - 1).stack == stack) {
        return;
    }
    g_array_append_val(row->visits, ((Visit){stack, step}));
    cxp_count_add(&row->shown.total, stack->count);
    if (step == 0)
        cxp_count_add(&row->shown.self, stack->count);
}

/* The index of the step that comes at @position in a graph; and the other way round. */
static size_t in_graph_order(const CxpReport *self, const Stack *stack, size_t position)
{
    return self->options.callees_first ? position : stack->depth - 1 - position;
}

/* How far down its first stack a row is, in the graphs' direction. */
static size_t position_of(const CxpReport *self, const Row *row)
{
    Visit first = g_array_index(row->visits, Visit, 0);
    return in_graph_order(self, first.stack, first.step);
}

/* Rows of one weight are mostly one chain of calls, and then read best in its order. */
static int compare_rows(const void *a, const void *b, void *data)
{
    const CxpReport *self = data;
    const Row *one = *(const Row *const *)a, *other = *(const Row *const *)b;
    int order = cxp_compare(other->shown.total.period, one->shown.total.period);
    if (!order && self->options.with_children)
        order = cxp_compare(position_of(self, one), position_of(self, other));
    for (size_t key = 0; !order && key < CXXPROBE_KEY_COUNT; key++)
        order = g_strcmp0(one->shown.cells[key], other->shown.cells[key]);
    return order;
}

const CxxprobeReportTable *cxp_report_table(CxpReport *self, const CxxprobeRecordedEvent *event)
{
    g_ptr_array_set_size(self->rows, 0);
    g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, rows_equal);
    CxxprobeCount total = {0};
    for (guint i = 0; i < self->stacks_in_order->len; i++) {
        const Stack *stack = self->stacks_in_order->pdata[i];
        if (stack->owner.event != event)
            continue;
        cxp_count_add(&total, stack->count);
        visit(self, rows, stack, 0);
        for (size_t position = 0; self->options.with_children && position < stack->depth; position++)
            visit(self, rows, stack, in_graph_order(self, stack, position));
    }
    g_ptr_array_sort_with_data(self->rows, compare_rows, self);
    self->table = (CxxprobeReportTable){total, (const CxxprobeReportRow *const *)self->rows->pdata, self->rows->len};
    return &self->table;
}

/* A stack on its way down a graph. It repeats what is needed of the stack, which is seldom in the CPU's cache. */
typedef struct Descent {
    const CxpStep *const *steps;
    size_t index, steps_left;
    CxxprobeCount count;
    CxxprobeCallNode *node;
} Descent;

static Descent descent_from(const CxpReport *self, Visit from)
{
    const Stack *stack = from.stack;
    size_t position = from.step ? in_graph_order(self, stack, from.step) : 0;
    return (Descent){stack->steps, in_graph_order(self, stack, position), stack->depth - position, stack->count, NULL};
}

static void descend_one_level(const CxpReport *self, CxpCallGraph *graph, Descent *descents, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Descent *descent = &descents[i], *later = &descents[MIN(i + PREFETCH_DISTANCE, count - 1)];
        __builtin_prefetch(&later->steps[later->index]);
        const CxpStep *step = descent->steps[descent->index];
        descent->node =
            cxp_call_graph_step(graph, descent->node, step->name, (CxxprobeCodeKind)step->kind, descent->count);
        descent->index += self->options.callees_first ? 1 : -1;
        descent->steps_left--;
    }
}

/* All stacks go down side by side, so a node's weight is known before anything is built below it. Most of a large
 * profile's nodes are too light to be shown. */
CxpCallGraph *cxp_report_graph(const CxpReport *self, const CxxprobeReportRow *row, uint64_t least_period)
{
    CxpCallGraph *graph = cxp_call_graph_new();
    const GArray *visits = ((const Row *)row)->visits;
    g_autofree Descent *descents = g_new(Descent, visits->len);
    for (guint i = 0; i < visits->len; i++)
        descents[i] = descent_from(self, g_array_index(visits, Visit, i));
    for (size_t count = visits->len, kept; count > 0; count = kept) {
        descend_one_level(self, graph, descents, count);
        kept = 0;
        for (const Descent *descent = descents; descent < descents + count; descent++)
            if (descent->steps_left && descent->node->total.period >= least_period)
                descents[kept++] = *descent;
            else
                cxp_call_graph_end(graph, descent->node, descent->count);
    }
    return graph;
}
