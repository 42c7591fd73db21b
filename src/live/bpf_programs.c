#include "live/bpf_programs.h"
#include "live/bpf_fetch.h"
#include <sys/stat.h>
#include <unistd.h>

/* PROC_PID_INIT_INO in the kernel. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

enum {
    CONTEXT = CXP_BPF_CONTEXT,
    RECORD = CXP_BPF_RECORD,
    FRAME = BPF_REG_10,
};

/* Variables on the BPF stack. */
enum {
    IDS = -CXP_BPF_FETCH_STACK - 8, /* struct bpf_pidns_info */
    KEY = IDS - 8,
    MARK = KEY - 8,
};

/* Sets IDS to the ids that the running thread has in our pid namespace. */
static void emit_ids(CxpAsm *code)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) < 0 || namespace.st_ino == FIRST_PID_NAMESPACE) {
        cxp_asm_call(code, BPF_FUNC_get_current_pid_tgid);
        cxp_asm_store(code, BPF_DW, FRAME, IDS, BPF_REG_0);
        return;
    }
    cxp_asm_set(code, BPF_REG_1, namespace.st_dev);
    cxp_asm_set(code, BPF_REG_2, namespace.st_ino);
    cxp_asm_point(code, BPF_REG_3, FRAME, IDS);
    cxp_asm_set(code, BPF_REG_4, sizeof(struct bpf_pidns_info));
    cxp_asm_call(code, BPF_FUNC_get_ns_current_pid_tgid);
}

static void emit_jump_if_pid(CxpAsm *code, uint8_t comparison, int pid, CxpLabel label)
{
    cxp_asm_load(code, BPF_W, BPF_REG_0, FRAME, IDS + (int)offsetof(struct bpf_pidns_info, tgid));
    cxp_asm_jump_if(code, BPF_REG_0, comparison, pid, label);
}

static void emit_count(CxpAsm *code, const CxpBpfSetup *setup, int counter)
{
    cxp_asm_set_map_value(code, BPF_REG_1, setup->shared);
    cxp_asm_increment(code, BPF_REG_1, counter);
}

/* The family. A link that is limited to a pid misses children, so a command's links are for everyone, and each hit
 * looks its task up in a set. Tasks go by their addresses in the kernel: that needs no knowledge of their layout. */

/* Calls a map helper for the task in register 0. */
static void emit_family_call(CxpAsm *code, const CxpBpfSetup *setup, enum bpf_func_id helper)
{
    cxp_asm_store(code, BPF_DW, FRAME, KEY, BPF_REG_0);
    cxp_asm_set_map(code, BPF_REG_1, setup->family);
    cxp_asm_point(code, BPF_REG_2, FRAME, KEY);
    cxp_asm_call(code, helper);
}

static void emit_jump_unless_family(CxpAsm *code, const CxpBpfSetup *setup, CxpLabel label)
{
    cxp_asm_call(code, BPF_FUNC_get_current_task);
    emit_family_call(code, setup, BPF_FUNC_map_lookup_elem);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JEQ, 0, label);
}

/* Adds the task that is the tracepoint's argument number @argument, and ends the program at @done. */
static void emit_adoption(CxpAsm *code, const CxpBpfSetup *setup, int argument, CxpLabel done)
{
    cxp_asm_store_constant(code, BPF_DW, FRAME, MARK, 1);
    cxp_asm_point(code, BPF_REG_3, FRAME, MARK);
    cxp_asm_set(code, BPF_REG_4, BPF_ANY);
    cxp_asm_load(code, BPF_DW, BPF_REG_0, CONTEXT, 8 * argument);
    emit_family_call(code, setup, BPF_FUNC_map_update_elem);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JEQ, 0, done);
    emit_count(code, setup, offsetof(CxpBpfShared, losses.tasks));
    cxp_asm_place(code, done);
    cxp_asm_return(code);
}

static CxpAsm *start_program(void)
{
    CxpAsm *code = cxp_asm_new();
    cxp_asm_move(code, CONTEXT, BPF_REG_1);
    return code;
}

CxpAsm *cxp_bpf_exec_program(const CxpBpfSetup *setup)
{
    CxpAsm *code = start_program();
    CxpLabel done = cxp_asm_label(code);
    emit_ids(code);
    emit_jump_if_pid(code, BPF_JNE, setup->attachment->scope.pid, done);
    emit_adoption(code, setup, 0, done);
    return code;
}

CxpAsm *cxp_bpf_fork_program(const CxpBpfSetup *setup)
{
    CxpAsm *code = start_program();
    CxpLabel done = cxp_asm_label(code);
    emit_jump_unless_family(code, setup, done);
    emit_adoption(code, setup, 1, done);
    return code;
}

CxpAsm *cxp_bpf_exit_program(const CxpBpfSetup *setup)
{
    CxpAsm *code = cxp_asm_new();
    cxp_asm_call(code, BPF_FUNC_get_current_task);
    emit_family_call(code, setup, BPF_FUNC_map_delete_elem);
    cxp_asm_return(code);
    return code;
}

/* Hits */

static void emit_filter(CxpAsm *code, const CxpBpfSetup *setup, CxpLabel ignore)
{
    cxp_asm_set_map_value(code, BPF_REG_1, setup->shared);
    cxp_asm_load(code, BPF_DW, BPF_REG_0, BPF_REG_1, offsetof(CxpBpfShared, is_on));
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JEQ, 0, ignore);
    if (setup->attachment->scope.kind == CXP_SCOPE_COMMAND)
        emit_jump_unless_family(code, setup, ignore);
    if (setup->attachment->scope.kind == CXP_SCOPE_EVERYONE || !setup->attachment->counts_only)
        emit_ids(code);
    if (setup->attachment->scope.kind == CXP_SCOPE_EVERYONE)
        emit_jump_if_pid(code, BPF_JEQ, getpid(), ignore);
}

static void emit_cookie(CxpAsm *code)
{
    cxp_asm_move(code, BPF_REG_1, CONTEXT);
    cxp_asm_call(code, BPF_FUNC_get_attach_cookie);
}

static void emit_counting(CxpAsm *code, const CxpBpfSetup *setup, CxpLabel done)
{
    emit_cookie(code);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JGE, (int32_t)setup->attachment->point_count, done);
    cxp_asm_compute_constant(code, BPF_MUL, BPF_REG_0, sizeof(uint64_t));
    cxp_asm_set_map_value(code, BPF_REG_1, setup->shared);
    cxp_asm_compute(code, BPF_ADD, BPF_REG_1, BPF_REG_0);
    cxp_asm_increment(code, BPF_REG_1, offsetof(CxpBpfShared, hits));
}

static void emit_reservation(CxpAsm *code, const CxpBpfSetup *setup, uint32_t size, CxpLabel done)
{
    CxpLabel reserved = cxp_asm_label(code);
    cxp_asm_set_map(code, BPF_REG_1, setup->ring);
    cxp_asm_set(code, BPF_REG_2, size);
    cxp_asm_set(code, BPF_REG_3, 0);
    cxp_asm_call(code, BPF_FUNC_ringbuf_reserve);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JNE, 0, reserved);
    emit_count(code, setup, offsetof(CxpBpfShared, losses.hits));
    cxp_asm_jump(code, done);
    cxp_asm_place(code, reserved);
    cxp_asm_move(code, RECORD, BPF_REG_0);
}

/* Leaves the shape in register 0. */
static void emit_header(CxpAsm *code)
{
    cxp_asm_load(code, BPF_DW, BPF_REG_0, FRAME, IDS);
    cxp_asm_store(code, BPF_DW, RECORD, offsetof(CxpLiveRecord, tid), BPF_REG_0);
    cxp_asm_load(code, BPF_DW, BPF_REG_0, CONTEXT, cxp_host_arch()->pc_pt_regs_offset);
    cxp_asm_store(code, BPF_DW, RECORD, offsetof(CxpLiveRecord, pc), BPF_REG_0);
    cxp_asm_store_constant(code, BPF_W, RECORD, offsetof(CxpLiveRecord, size), 0);
    cxp_asm_call(code, BPF_FUNC_get_current_pid_tgid);
    cxp_asm_compute_constant(code, BPF_RSH, BPF_REG_0, 32);
    cxp_asm_store(code, BPF_DW, RECORD, offsetof(CxpLiveRecord, space), BPF_REG_0);
    cxp_asm_point(code, BPF_REG_1, RECORD, offsetof(CxpLiveRecord, thread_name));
    cxp_asm_set(code, BPF_REG_2, G_SIZEOF_MEMBER(CxpLiveRecord, thread_name));
    cxp_asm_call(code, BPF_FUNC_get_current_comm);
    emit_cookie(code);
    cxp_asm_store(code, BPF_W, RECORD, offsetof(CxpLiveRecord, point), BPF_REG_0);
    cxp_asm_compute_constant(code, BPF_RSH, BPF_REG_0, 32);
}

/* A binary search for the shape in register 0, which is at least @first and below @end. */
static void emit_shapes(CxpAsm *code, const GPtrArray *shapes, guint first, guint end, CxpLabel done)
{
    if (end - first == 1) {
        cxp_bpf_emit_reads(code, shapes->pdata[first]);
        cxp_asm_jump(code, done);
        return;
    }
    guint middle = first + (end - first) / 2;
    CxpLabel upper = cxp_asm_label(code);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JGE, (int32_t)middle, upper);
    emit_shapes(code, shapes, first, middle, done);
    cxp_asm_place(code, upper);
    emit_shapes(code, shapes, middle, end, done);
}

/* Page by page, since the stack may end anywhere, and a copy that fails gives nothing. */
static void emit_stack_copy(CxpAsm *code, uint32_t offset, uint32_t size)
{
    enum {
        STACK_POINTER = BPF_REG_8,
        COPIED = BPF_REG_9,
    };
    const CxpArch *arch = cxp_host_arch();
    CxpLabel done = cxp_asm_label(code);
    cxp_asm_load(code, BPF_DW, STACK_POINTER, CONTEXT, arch->registers[arch->stack_pointer].pt_regs_offset);
    cxp_asm_move(code, BPF_REG_0, STACK_POINTER);
    cxp_asm_compute_constant(code, BPF_AND, BPF_REG_0, CXP_STACK_PIECE - 1);
    cxp_asm_set(code, COPIED, CXP_STACK_PIECE);
    cxp_asm_compute(code, BPF_SUB, COPIED, BPF_REG_0);
    for (uint32_t piece = 0; piece < size / CXP_STACK_PIECE; piece++) {
        cxp_asm_point(code, BPF_REG_1, RECORD, (int32_t)offset);
        cxp_asm_move(code, BPF_REG_2, COPIED);
        cxp_asm_move(code, BPF_REG_3, STACK_POINTER);
        if (piece) {
            cxp_asm_compute(code, BPF_ADD, BPF_REG_1, COPIED);
            cxp_asm_set(code, BPF_REG_2, CXP_STACK_PIECE);
            cxp_asm_compute(code, BPF_ADD, BPF_REG_3, COPIED);
            cxp_asm_compute_constant(code, BPF_ADD, COPIED, CXP_STACK_PIECE);
        }
        cxp_asm_call(code, BPF_FUNC_copy_from_user);
        cxp_asm_jump_if(code, BPF_REG_0, BPF_JNE, 0, done);
        cxp_asm_store(code, BPF_W, RECORD, offsetof(CxpLiveRecord, size), COPIED);
    }
    cxp_asm_place(code, done);
}

/* The time is taken last, so that reading values is no part of a latency. We poll the ring, and are woken only when it
 * fills up: a wake-up costs the target more than the hit does. */
static void emit_submission(CxpAsm *code, const CxpBpfSetup *setup)
{
    CxpLabel submit = cxp_asm_label(code);
    cxp_asm_set_map_value(code, BPF_REG_1, setup->shared);
    cxp_asm_load(code, BPF_DW, BPF_REG_0, BPF_REG_1, offsetof(CxpBpfShared, losses.hits));
    cxp_asm_store(code, BPF_DW, RECORD, offsetof(CxpLiveRecord, lost), BPF_REG_0);
    cxp_asm_call(code, BPF_FUNC_ktime_get_ns);
    cxp_asm_store(code, BPF_DW, RECORD, offsetof(CxpLiveRecord, time), BPF_REG_0);

    cxp_asm_set_map(code, BPF_REG_1, setup->ring);
    cxp_asm_set(code, BPF_REG_2, BPF_RB_AVAIL_DATA);
    cxp_asm_call(code, BPF_FUNC_ringbuf_query);
    cxp_asm_set(code, BPF_REG_2, BPF_RB_NO_WAKEUP);
    cxp_asm_jump_if(code, BPF_REG_0, BPF_JLT, (int32_t)(setup->attachment->buffer_size / 4), submit);
    cxp_asm_set(code, BPF_REG_2, BPF_RB_FORCE_WAKEUP);
    cxp_asm_place(code, submit);
    cxp_asm_move(code, BPF_REG_1, RECORD);
    cxp_asm_call(code, BPF_FUNC_ringbuf_submit);
}

static void emit_recording(CxpAsm *code, const CxpBpfSetup *setup, const GPtrArray *shapes, CxpLabel done)
{
    uint32_t size = 0, stack_size = setup->attachment->stack_size;
    for (guint i = 0; i < shapes->len; i++)
        size = MAX(size, ((const CxpPoint *)shapes->pdata[i])->record_size);
    CxpLabel filled = cxp_asm_label(code);
    emit_reservation(code, setup, size + stack_size, done);
    emit_header(code);
    emit_shapes(code, shapes, 0, shapes->len, filled);
    cxp_asm_place(code, filled);
    if (stack_size)
        emit_stack_copy(code, size, stack_size);
    emit_submission(code, setup);
}

CxpAsm *cxp_bpf_hit_program(const CxpBpfSetup *setup, const GPtrArray *shapes)
{
    CxpAsm *code = start_program();
    CxpLabel done = cxp_asm_label(code);
    emit_filter(code, setup, done);
    if (setup->attachment->counts_only)
        emit_counting(code, setup, done);
    else
        emit_recording(code, setup, shapes, done);
    cxp_asm_place(code, done);
    cxp_asm_return(code);
    return code;
}
