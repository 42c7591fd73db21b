#include "samples/sample_chain.h"

/* Newer kernels may put this mark and a cookie in place of the user part, which then comes in a record of its own. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* perf's numbers for an architecture's registers, from asm/perf_regs.h. */
typedef struct RegisterNumbers {
    const char *arch;
    uint8_t pc, stack_pointer, count;
    uint8_t by_dwarf_number[CXP_MAX_UNWIND_REGISTERS];
} RegisterNumbers;

static const RegisterNumbers register_numbers[] = {
    {"x86_64", 8, 7, 16, {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23}},
    {"aarch64", 32, 31, 32, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                             16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31}},
};

static uint64_t register_value(const CxpRawSample *sample, unsigned number)
{
    uint64_t mask = sample->event->attr.sample_regs_user, bit = UINT64_C(1) << number;
    CxpReader reader = sample->registers;
    cxp_reader_take(&reader, __builtin_popcountll(mask & (bit - 1)) * sizeof(uint64_t));
    return mask & bit ? cxp_reader_u64(&reader) : 0;
}

static bool read_user_state(const CxpRawSample *sample, const char *arch, CxpUserState *state)
{
    const RegisterNumbers *numbers = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(register_numbers); i++)
        if (strcmp(register_numbers[i].arch, arch) == 0)
            numbers = &register_numbers[i];
    if (!numbers || sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
        !(sample->event->attr.sample_type & PERF_SAMPLE_STACK_USER))
        return false;
    *state = (CxpUserState){
        .register_count = numbers->count,
        .pc = register_value(sample, numbers->pc),
        .stack_address = register_value(sample, numbers->stack_pointer),
        .stack = {sample->stack.at, cxp_reader_left(&sample->stack)},
    };
    for (unsigned i = 0; i < numbers->count; i++)
        state->registers[i] = register_value(sample, numbers->by_dwarf_number[i]);
    return state->pc != 0;
}

static void add(CxpChain *chain, const CxpSampleContext *context, unsigned mode, uint64_t addr, bool is_return)
{
    if (mode == PERF_RECORD_MISC_USER)
        cxp_chain_add(chain, context->process, addr, is_return);
    else if (mode == PERF_RECORD_MISC_KERNEL)
        cxp_chain_add_from(chain, cxp_modules_kernel(context->modules, addr - is_return), addr, is_return);
    else
        cxp_chain_add_from(chain, cxp_modules_nowhere(context->modules), addr, false);
}

/* Returns whether there was a user part. */
static bool add_walked(CxpChain *chain, CxpReader entries, const CxpSampleContext *context)
{
    unsigned mode = context->mode;
    bool has_user_part = false;
    for (bool is_first = true; cxp_reader_left(&entries);) {
        uint64_t entry = cxp_reader_u64(&entries);
        if (entry == CONTEXT_USER_DEFERRED)
            break;
        if (entry >= PERF_CONTEXT_MAX) {
            mode = entry == PERF_CONTEXT_USER     ? PERF_RECORD_MISC_USER
                   : entry == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                                                  : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
            is_first = true;
            continue;
        }
        add(chain, context, mode, entry, !is_first || (context->has_returned && mode == context->mode));
        has_user_part |= mode == PERF_RECORD_MISC_USER;
        is_first = false;
    }
    return has_user_part;
}

void cxp_sample_chain(CxpChain *chain, const CxpRawSample *sample, const CxpSampleContext *context)
{
    cxp_chain_start(chain);
    CxpUserState state;
    if (!add_walked(chain, sample->chain, context) && read_user_state(sample, context->arch, &state)) {
        state.has_returned = context->has_returned && context->mode == PERF_RECORD_MISC_USER;
        cxp_chain_unwind(chain, context->process, &state);
    }
    if (cxp_chain_stack(chain).count == 0)
        add(chain, context, context->mode, sample->ip, context->has_returned);
}
