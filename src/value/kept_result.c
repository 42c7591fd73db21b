#include "value/kept_result.h"

#include <elf.h>

enum {
    MAX_CALLERS = 32,
    MAX_INSTRUCTIONS = 48,
};

/* Calls */

typedef struct Call {
    uint64_t target, next; /* @next is where it returns to */
} Call;

static int compare_calls(gconstpointer left, gconstpointer right)
{
    const Call *a = left, *b = right;
    return a->target != b->target ? cxp_compare(a->target, b->target) : cxp_compare(a->next, b->next);
}

static void add_call(GArray *calls, const CxpLayout *layout, uint64_t next, int64_t distance)
{
    Call call = {next + (uint64_t)distance, next};
    if (cxp_layout_code_at(layout, call.target))
        g_array_append_val(calls, call);
}

/* Whatever looks like a direct call. Other bytes hardly ever hit the entry of a function by chance. */
static void find_calls(GArray *calls, const CxpLayout *layout, CxpRange range)
{
    enum {
        X86_CALL = 0xe8,
        AARCH64_BL = 0x25
    };
    CxpBytes code = cxp_layout_bytes_at(layout, range.start);
    code.size = MIN(code.size, range.end - range.start);
    for (size_t at = 0; layout->machine == EM_AARCH64 && at + 4 <= code.size; at += 4) {
        CxpReader reader = cxp_reader_at(code, at);
        uint32_t word = cxp_reader_u32(&reader);
        if (word >> 26 == AARCH64_BL)
            add_call(calls, layout, range.start + at + 4, ((int32_t)(word << 6) >> 4) - 4);
    }
    const uint8_t *at = code.data, *end = code.data + code.size;
    while (layout->machine == EM_X86_64 && at < end && (at = memchr(at, X86_CALL, (size_t)(end - at)))) {
        CxpReader reader = cxp_reader_at(code, (uint64_t)(++at - code.data));
        int32_t distance = (int32_t)cxp_reader_u32(&reader);
        add_call(calls, layout, range.start + (uint64_t)(reader.at - code.data), distance);
    }
}

static void *index_calls(CxpProgram *program)
{
    const CxpLayout *layout = cxp_binary_layout(cxp_program_binary(program));
    GArray *calls = g_array_new(false, false, sizeof(Call));
    for (guint i = 0; i < layout->code->len; i++)
        find_calls(calls, layout, g_array_index(layout->code, CxpRange, i));
    g_array_sort(calls, compare_calls);
    return calls;
}

static guint first_call_of(const GArray *calls, uint64_t target)
{
    guint low = 0, high = calls->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(calls, Call, middle).target < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t read_by_callers(const CxpScene *scene, uint64_t registers)
{
    const GArray *calls = cxp_program_attachment(scene->program, index_calls, (GDestroyNotify)g_array_unref);
    uint64_t entry = scene->site->instance->host_entry, read = 0;
    guint first = first_call_of(calls, entry);
    for (guint i = first; i < MIN(calls->len, first + MAX_CALLERS) && g_array_index(calls, Call, i).target == entry;
         i++)
        read |= cxp_scene_registers_read(scene, g_array_index(calls, Call, i).next, registers);
    return read;
}

/* The function itself */

/* Nothing but a result is put into a register and left unread on the straight way to a return. */
static uint64_t set_for_return(const CxpFlow *flow, uint32_t index, uint64_t registers)
{
    uint64_t set = 0;
    for (unsigned count = 0; index-- > 0 && count < MAX_INSTRUCTIONS; count++) {
        if (flow->instructions[index].control != CXP_CONTROL_NEXT)
            break;
        CxpEffects effects = cxp_flow_effects(flow, index);
        /* Others are written on the side: by a division, or by a pop that only frees the stack. */
        bool is_its_purpose = !effects.changes_memory && __builtin_popcountll(effects.changed_registers) == 1;
        set |= is_its_purpose ? registers & effects.changed_registers : 0;
        registers &= ~(effects.changed_registers | effects.read_registers);
    }
    return set;
}

/* GCC lets a caller keep something of its own in a register that the function leaves alone. */
static bool may_change(const CxpScene *scene, const CxpFlow *flow, uint64_t registers)
{
    for (uint32_t i = 0; i < flow->count && registers; i++)
        registers &= ~cxp_flow_effects(flow, i).changed_registers;
    return !registers || !scene->is_by_gcc;
}

/* GCC renames a function that it changes. LLVM does not, but changes only those that have no callers elsewhere. */
static bool may_be_dropped(const CxpScene *scene)
{
    if (scene->site->instance->kind == CXP_INSTANCE_CLONE)
        return true;
    return scene->is_optimised && !scene->is_by_gcc && !cxp_scene_is_exported(scene);
}

bool cxp_result_is_kept(const CxpScene *scene, uint64_t registers)
{
    if (!may_be_dropped(scene))
        return true;
    const CxpFlow *flow = cxp_scene_flow(scene);
    for (uint32_t i = 0; i < flow->count && registers; i++)
        if (flow->instructions[i].control == CXP_CONTROL_RETURN)
            registers &= ~set_for_return(flow, i, registers);
    return !registers || (may_change(scene, flow, registers) && read_by_callers(scene, registers) == registers);
}
