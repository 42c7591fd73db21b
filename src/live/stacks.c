#include "live/stacks.h"
#include "base/note.h"
#include "dwarf/die.h"
#include "name/outline.h"
#include "samples/chain.h"
#include "samples/record.h"
#include "samples/tasks.h"
#include <dwarf.h>
#include <linux/perf_event.h>

typedef struct Registers {
    uint32_t slots[CXP_MAX_UNWIND_REGISTERS];
} Registers;

struct CxpStacks {
    const CxpAgenda *agenda;
    Registers *registers; /* by point */
    CxpModules *modules;
    CxpTasks *tasks;
    CxpChain *chain;
    GHashTable *tops; /* by watch, a GArray of the CxxprobeStackFrame that stand for its instruction */
    GStringChunk *names;
    GPtrArray *frames;
    bool has_lost_news;
};

CxpStacks *cxp_stacks_new(CxpAgenda *agenda, const CxxprobeTraceOptions *options)
{
    const CxxprobeProgramOptions *program = cxp_binary_options(cxp_program_binary(options->programs[0]));
    CxpStacks *self = g_new(CxpStacks, 1);
    *self = (CxpStacks){
        .agenda = agenda,
        .registers = g_new(Registers, agenda->points->len),
        .modules = cxp_modules_new(&(CxpModuleOptions){.listener = options->listener,
                                                       .symfs = program->symfs,
                                                       .open = options->programs,
                                                       .no_cache = program->no_cache,
                                                       .is_live = true}),
        .chain = cxp_chain_new(CXP_DEFAULT_CHAIN_DEPTH),
        .tops = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .names = g_string_chunk_new(1024),
        .frames = g_ptr_array_new(),
    };
    self->tasks = cxp_tasks_new(self->modules);
    for (guint i = 0; i < agenda->points->len; i++)
        for (unsigned number = 0; number < cxp_host_arch()->register_count; number++)
            self->registers[i].slots[number] =
                cxp_point_add_register(&g_array_index(agenda->points, CxpPoint, i), number);
    return self;
}

void cxp_stacks_free(CxpStacks *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->frames);
    g_string_chunk_free(self->names);
    g_hash_table_unref(self->tops);
    cxp_chain_free(self->chain);
    cxp_tasks_free(self->tasks);
    cxp_modules_free(self->modules);
    g_free(self->registers);
    g_free(self);
}

static void read_maps_of(CxpStacks *self, int pid)
{
    cxp_process_read_maps(cxp_tasks_thread(self->tasks, pid, pid).process);
}

void cxp_stacks_read_maps(CxpStacks *self, CxpScope scope)
{
    if (scope.kind == CXP_SCOPE_PROCESS)
        read_maps_of(self, scope.pid);
    g_autoptr(GDir) processes = scope.kind == CXP_SCOPE_EVERYONE ? g_dir_open("/proc", 0, NULL) : NULL;
    gint64 pid;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_string_to_signed(name, 10, 1, G_MAXINT, &pid, NULL))
            read_maps_of(self, (int)pid);
}

void cxp_stacks_apply(CxpStacks *self, const CxpLiveRecord *record)
{
    CxpBytes news = cxp_record_rest(record, sizeof *record);
    cxp_tasks_apply(self->tasks, news);
    if (cxp_record_parse(news).type != PERF_RECORD_LOST || self->has_lost_news)
        return;
    self->has_lost_news = true;
    cxp_note(&cxp_modules_origin(self->modules)->options.listener, CXXPROBE_NOTE_WARNING,
             "Processes started or mapped code faster than that could be read. From here on, the stacks of some may "
             "be cut short, or have unknown or wrong frames.");
}

void cxp_stacks_finish(CxpStacks *self)
{
    cxp_modules_check(self->modules);
}

/* The frames at an address are those of the code there. But an inlined copy may have no code of its own, and the first
 * instruction of a function may be that of another. So the top of a hit's stack comes from its site. */

/* Moves @scope to its child that is @target or has it inside. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
    Dwarf_Die next;
    if (dwarf_child(scope, scope) != 0)
        return false;
    while (dwarf_siblingof(scope, &next) == 0 && (uintptr_t)next.addr <= (uintptr_t)target->addr)
        *scope = next;
    return true;
}

static const char *name_of(CxpStacks *self, const CxpFunction *function)
{
    g_auto(CxpOutline) outline = {0};
    g_autofree char *name = cxp_outline_read(&outline, function->signature) ? cxp_slice_copy(outline.path) : NULL;
    return g_string_chunk_insert_const(self->names, name ? name : function->signature);
}

static void set_position(CxxprobeStackFrame *frame, CxpPosition position)
{
    frame->file = position.file;
    frame->line = position.line;
}

/* Innermost first. @host is the frame of the out-of-line function at the site. */
static GArray *make_top(CxpStacks *self, const CxpWatch *watch, const CxxprobeStackFrame *host)
{
    const CxpInstance *instance = watch->site->instance;
    GArray *top = g_array_new(false, false, sizeof *host);
    g_array_append_vals(top, host, 1);
    Dwarf_Die scope = instance->host_die;
    for (unsigned depth = 0; instance->kind == CXP_INSTANCE_INLINED && depth < CXP_MAX_DIE_DEPTH &&
                             scope.addr != instance->die.addr && step_towards(&scope, &instance->die);
         depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        set_position((CxxprobeStackFrame *)top->data, cxp_lines_called_at(cxp_program_lines(watch->program), &scope));
        const CxpFunction *function = cxp_function_of_die(watch->program, &scope);
        CxxprobeStackFrame frame = *host;
        frame.kind = CXXPROBE_CODE_INLINED;
        frame.function = name_of(self, function);
        frame.identity = function;
        g_array_prepend_val(top, frame);
    }
    if (watch->site->position.file && (watch->site->kind == CXP_SITE_ENTRY || watch->site->kind == CXP_SITE_LINE))
        set_position((CxxprobeStackFrame *)top->data, watch->site->position);
    return top;
}

static CxxprobeStack replace_top(CxpStacks *self, const CxpWatch *watch, CxxprobeStack found)
{
    size_t host = 0;
    while (host + 1 < found.count && found.frames[host]->kind == CXXPROBE_CODE_INLINED)
        host++;
    if (!found.frames[host]->function)
        return found;
    GArray *top = g_hash_table_lookup(self->tops, watch);
    if (!top) {
        top = make_top(self, watch, found.frames[host]);
        g_hash_table_insert(self->tops, (void *)watch, top);
    }
    g_ptr_array_set_size(self->frames, 0);
    for (guint i = 0; i < top->len; i++)
        g_ptr_array_add(self->frames, &g_array_index(top, CxxprobeStackFrame, i));
    for (size_t i = host + 1; i < found.count; i++)
        g_ptr_array_add(self->frames, (void *)found.frames[i]);
    return (CxxprobeStack){(const CxxprobeStackFrame *const *)self->frames->pdata, self->frames->len, found.is_cut};
}

CxxprobeStack cxp_stacks_unwind(CxpStacks *self, const CxpWatch *watch, const CxpLiveRecord *record)
{
    const CxpArch *arch = cxp_host_arch();
    uint32_t stack_offset = g_array_index(self->agenda->points, CxpPoint, record->point).record_size;
    CxpUserState state = {.register_count = arch->register_count,
                          .pc = record->pc,
                          .has_returned = watch->on_return,
                          .stack = cxp_record_rest(record, stack_offset)};
    for (unsigned i = 0; i < arch->register_count; i++)
        state.registers[i] = cxp_record_slot(record, self->registers[record->point].slots[i])->number;
    state.stack_address = state.registers[arch->stack_pointer];

    cxp_chain_start(self->chain);
    cxp_chain_unwind(self->chain, cxp_tasks_thread(self->tasks, record->pid, record->tid).process, &state);
    CxxprobeStack found = cxp_chain_stack(self->chain);
    bool is_of_code = !watch->site->instance || watch->site->kind == CXP_SITE_OFFSET || watch->on_return;
    return is_of_code ? found : replace_top(self, watch, found);
}
