#include "samples/unwinder.h"

#include "arch/arch.h"
#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* libdwfl wants an id for the process, and one for the thread. */
#define THREAD_ID 1
#define X86_64_PC_REGISTER 16
/* An address further than this from the stack pointer comes from a register that is no frame pointer. */
#define MAX_STACK_BYTES (8 << 20)

struct CxpUnwinder {
    const CxpSpans *maps;
    Dwfl *dwfl;
    GHashTable *reported; /* the CxpSpans that libdwfl knows of */
    const CxpArch *arch;  /* set once libdwfl is attached */

    /* The walk that is under way. */
    CxpUserState state;
    CxpUnwindVisitor visit;
    void *visitor_data;
    size_t depth; /* how many frames it has seen */
    CxpUnwindEnd end;
};

/* A module's user data is its Elf. */
static int find_elf(Dwfl_Module *module G_GNUC_UNUSED, void **user_data, const char *name G_GNUC_UNUSED,
                    Dwarf_Addr base G_GNUC_UNUSED, char **file_name G_GNUC_UNUSED, Elf **elf)
{
    /* One more reference, for libdwfl to drop. */
    *elf = elf_begin(-1, ELF_C_READ, *user_data);
    return -1;
}

static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **user_data G_GNUC_UNUSED,
                              const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                              const char *file_name G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                              GElf_Word crc G_GNUC_UNUSED, char **debug_file_name G_GNUC_UNUSED)
{
    return -1;
}

CxpUnwinder *cxp_unwinder_new(const CxpSpans *maps)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    CxpUnwinder *self = g_new(CxpUnwinder, 1);
    *self = (CxpUnwinder){.maps = maps, .dwfl = dwfl_begin(&callbacks), .reported = g_hash_table_new(NULL, NULL)};
    return self;
}

void cxp_unwinder_free(CxpUnwinder *self)
{
    if (!self)
        return;
    dwfl_end(self->dwfl);
    g_hash_table_unref(self->reported);
    g_free(self);
}

/* libdwfl hears of a file only when a walk comes to it. */
static void report(CxpUnwinder *self, const CxpSpan *span, uint64_t addr)
{
    Elf *elf = g_hash_table_add(self->reported, (void *)span) ? cxp_module_unwind_elf(span->owner) : NULL;
    GElf_Phdr code;
    uint64_t link_addr = 0;
    if (!elf || !gelf_getphdr(elf, 0, &code) ||
        !cxp_binary_address_of(cxp_program_binary(cxp_module_program(span->owner)), addr - span->base, &link_addr))
        return;
    uint64_t start = addr - link_addr + code.p_vaddr;
    dwfl_report_begin_add(self->dwfl);
    Dwfl_Module *module = dwfl_report_module(self->dwfl, "", start, start + code.p_memsz);
    void **user_data = NULL;
    if (dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
        *user_data = elf;
    dwfl_report_end(self->dwfl, NULL, NULL);
}

static pid_t next_thread(Dwfl *dwfl G_GNUC_UNUSED, void *data, void **thread_data)
{
    bool is_first = !*thread_data;
    *thread_data = data;
    return is_first ? THREAD_ID : 0;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
    const CxpUnwinder *self = data;
    const CxpUserState *state = &self->state;
    /* The rules for a PLT read the pc as a register. */
    if (self->arch->machine == EM_X86_64)
        dwfl_thread_state_registers(thread, X86_64_PC_REGISTER, 1, &state->pc);
    dwfl_thread_state_register_pc(thread, state->pc);
    return dwfl_thread_state_registers(thread, 0, state->register_count, state->registers);
}

static bool find_register_saved_at(Dwarf_Frame *frame, const CxpUserState *state, uint64_t addr, uint64_t *value)
{
    Dwarf_Op *ops = NULL, room[3];
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= state->register_count)
        return false;
    uint64_t frame_address = state->registers[ops->number] + ops->number2;
    for (unsigned number = 0; number < state->register_count; number++)
        if (dwarf_frame_register(frame, (int)number, room, &ops, &count) == 0 && count == 2 &&
            ops[1].atom == DW_OP_plus_uconst && frame_address + ops[1].number == addr) {
            *value = state->registers[number];
            return true;
        }
    return false;
}

/* In an epilogue, compilers go on saying that a register is in the slot that it was popped from. That is below the
 * stack pointer and not in the copy, but the register has the same value. Without it, a sample on a `ret` would lose
 * every caller that keeps a frame pointer. */
static bool read_popped_slot(const CxpUnwinder *self, uint64_t addr, uint64_t *value)
{
    Dwfl_Module *module = dwfl_addrmodule(self->dwfl, self->state.pc);
    Dwarf_Addr bias = 0;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    g_autofree Dwarf_Frame *frame = NULL;
    return dwarf_cfi_addrframe(table, self->state.pc - bias, &frame) == 0 &&
           find_register_saved_at(frame, &self->state, addr, value);
}

static bool read_memory(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr addr, Dwarf_Word *value, void *data)
{
    CxpUnwinder *self = data;
    if (self->depth == 1 && addr < self->state.stack_address && read_popped_slot(self, addr, value))
        return true;
    CxpReader reader = cxp_reader_at(self->state.stack, addr - self->state.stack_address);
    *value = cxp_reader_u64(&reader);
    if (reader.failed)
        self->end = addr - self->state.stack_address < MAX_STACK_BYTES ? CXP_UNWIND_PAST_COPY : CXP_UNWIND_STOPPED;
    return !reader.failed;
}

/* Any file of the process will do to tell libdwfl the architecture. */
static const CxpArch *attach(CxpUnwinder *self, uint64_t pc)
{
    static const Dwfl_Thread_Callbacks callbacks = {
        .next_thread = next_thread,
        .memory_read = read_memory,
        .set_initial_registers = set_registers,
    };
    const CxpSpan *span = cxp_spans_at(self->maps, pc);
    Elf *elf = span ? cxp_module_unwind_elf(span->owner) : NULL;
    for (uint64_t from = 0; !elf && (span = cxp_spans_from(self->maps, from)); from = span->range.end)
        elf = cxp_module_unwind_elf(span->owner);
    GElf_Ehdr header;
    const CxpArch *arch = gelf_getehdr(elf, &header) ? cxp_arch_for(header.e_machine, NULL) : NULL;
    return arch && self->dwfl && dwfl_attach_state(self->dwfl, elf, THREAD_ID, &callbacks, self) ? arch : NULL;
}

static int visit_frame(Dwfl_Frame *frame, void *data)
{
    CxpUnwinder *self = data;
    Dwarf_Addr pc = 0;
    if (!dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    uint64_t inside = pc - (self->depth > 0);
    const CxpSpan *span = cxp_spans_at(self->maps, inside);
    /* Where there is no call frame information libdwfl tries the frame pointer, and may come up with anything. */
    if (!span)
        return DWARF_CB_ABORT;
    report(self, span, inside);
    self->end = CXP_UNWIND_AT_OUTERMOST;
    if (self->depth++ == 0)
        return DWARF_CB_OK;
    /* A signal interrupts a function at an instruction that has not run yet, and which is no return address. */
    bool was_interrupted = false;
    dwfl_frame_pc(frame, &pc, &was_interrupted);
    return self->visit(self->visitor_data, pc - !was_interrupted) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* A stub has no frame, so the call that entered it is undone by hand. */
static CxpUserState leave_stub(const CxpArch *arch, CxpUserState state)
{
    CxpReader stack = cxp_reader_at(state.stack, 0);
    state.pc =
        (arch->link_register == CXP_NO_REGISTER ? cxp_reader_u64(&stack) : state.registers[arch->link_register]) - 1;
    state.registers[arch->stack_pointer] += arch->entry_cfa_offset;
    return state;
}

CxpUnwindEnd cxp_unwinder_walk(CxpUnwinder *self, const CxpUserState *state, CxpUnwindVisitor visit, void *data)
{
    if (!self->arch && !(self->arch = attach(self, state->pc)))
        return CXP_UNWIND_STOPPED;
    self->state = *state;
    const CxpSpan *span = cxp_spans_at(self->maps, state->pc);
    if (span && cxp_module_has_stub_at(span->owner, state->pc - span->base)) {
        self->state = leave_stub(self->arch, *state);
        if (!cxp_spans_at(self->maps, self->state.pc) || !visit(data, self->state.pc))
            return CXP_UNWIND_STOPPED;
    }
    self->visit = visit;
    self->visitor_data = data;
    self->depth = 0;
    self->end = CXP_UNWIND_STOPPED;
    bool has_failed = dwfl_getthread_frames(self->dwfl, THREAD_ID, visit_frame, self) != 0;
    return has_failed && self->end == CXP_UNWIND_AT_OUTERMOST ? CXP_UNWIND_STOPPED : self->end;
}
