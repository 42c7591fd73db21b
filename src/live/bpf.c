#include "live/bpf.h"
#include "base/error.h"
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The headers of Linux 6.1, which we build with, do not have uprobe_multi. */
enum {
    ATTACH_UPROBE_MULTI = 48,
    UPROBE_MULTI_RETURN = 1,
};

typedef struct UprobeMultiRequest {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, flags, pid, padding;
} UprobeMultiRequest;

/* The kernel tells a program which task it runs in only if its licence is compatible with the GPL. */
static const char LICENCE[] = "Dual MIT/GPL";

#define VERIFIER_LOG_SIZE (1 << 20)

static int bpf(enum bpf_cmd command, const void *request, size_t size)
{
    return (int)syscall(SYS_bpf, command, request, size);
}

/* The kernel wants every byte that a command does not use to be zero, which initialising a union does not promise. */
static union bpf_attr *zeroed(union bpf_attr *request)
{
    return memset(request, 0, sizeof *request);
}

static int new_map(enum bpf_map_type type, uint32_t key_size, uint32_t value_size, uint32_t capacity, GError **error)
{
    union bpf_attr request;
    zeroed(&request)->map_type = type;
    request.key_size = key_size;
    request.value_size = value_size;
    request.max_entries = capacity;
    request.map_flags = type == BPF_MAP_TYPE_HASH ? BPF_F_NO_PREALLOC : type == BPF_MAP_TYPE_ARRAY ? BPF_F_MMAPABLE : 0;
    g_strlcpy(request.map_name, "cxxprobe", sizeof request.map_name);
    int map = bpf(BPF_MAP_CREATE, &request, sizeof request);
    if (map < 0)
        cxp_error_set_errno(error, "cannot make a BPF map");
    return map;
}

int cxp_bpf_new_ring(uint32_t size, GError **error)
{
    return new_map(BPF_MAP_TYPE_RINGBUF, 0, 0, size, error);
}

int cxp_bpf_new_memory(uint32_t size, GError **error)
{
    return new_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), size, 1, error);
}

int cxp_bpf_new_set(uint32_t capacity, GError **error)
{
    return new_map(BPF_MAP_TYPE_HASH, sizeof(uint64_t), 1, capacity, error);
}

/* Loads again with a log, which slows the verifier down too much to be kept the first time. */
static void explain_refusal(union bpf_attr *request, GError **error)
{
    int cause = errno;
    g_autofree char *log = g_malloc0(VERIFIER_LOG_SIZE);
    request->log_buf = (uintptr_t)log;
    request->log_size = VERIFIER_LOG_SIZE;
    request->log_level = 1;
    int program = bpf(BPF_PROG_LOAD, request, sizeof *request);
    if (program >= 0)
        close(program);
    char *statistics = g_strrstr(log, "\nprocessed ");
    if (!statistics) {
        errno = cause;
        cxp_error_set_errno(error, "cannot load a BPF program");
        return;
    }
    *statistics = '\0';
    const char *last_line = strrchr(log, '\n');
    cxp_error_set(error, CXXPROBE_ERROR_KERNEL, "the kernel refused a BPF program: %s",
                  last_line ? last_line + 1 : log);
}

static int load(enum bpf_prog_type type, CxpAsm *code, GError **error)
{
    union bpf_attr request;
    zeroed(&request)->prog_type = type;
    request.insns = (uintptr_t)cxp_asm_finish(code);
    request.insn_cnt = (uint32_t)cxp_asm_length(code);
    request.license = (uintptr_t)LICENCE;
    g_strlcpy(request.prog_name, "cxxprobe", sizeof request.prog_name);
    if (type == BPF_PROG_TYPE_KPROBE) {
        request.expected_attach_type = ATTACH_UPROBE_MULTI;
        request.prog_flags = BPF_F_SLEEPABLE;
    }
    int program = bpf(BPF_PROG_LOAD, &request, sizeof request);
    if (program < 0)
        explain_refusal(&request, error);
    return program;
}

int cxp_bpf_load_uprobe(CxpAsm *code, GError **error)
{
    return load(BPF_PROG_TYPE_KPROBE, code, error);
}

static int link_uprobes(const CxpUprobeLink *link)
{
    UprobeMultiRequest request = {
        .program = link->program,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)link->path,
        .offsets = (uintptr_t)link->offsets,
        .semaphore_offsets = (uintptr_t)link->semaphore_offsets,
        .cookies = (uintptr_t)link->cookies,
        .count = link->count,
        .flags = link->on_return ? UPROBE_MULTI_RETURN : 0,
        .pid = link->pid,
    };
    return bpf(BPF_LINK_CREATE, &request, sizeof request);
}

int cxp_bpf_link_uprobes(const CxpUprobeLink *link, GError **error)
{
    int descriptor = link_uprobes(link);
    if (descriptor < 0)
        cxp_error_set_errno(error, "cannot attach to %s", link->path);
    return descriptor;
}

int cxp_bpf_hook_tracepoint(const char *tracepoint, CxpAsm *code, GError **error)
{
    int program = load(BPF_PROG_TYPE_RAW_TRACEPOINT, code, error);
    if (program < 0)
        return -1;
    union bpf_attr request;
    zeroed(&request)->raw_tracepoint.name = (uintptr_t)tracepoint;
    request.raw_tracepoint.prog_fd = program;
    int link = bpf(BPF_RAW_TRACEPOINT_OPEN, &request, sizeof request);
    if (link < 0)
        cxp_error_set_errno(error, "cannot attach to the kernel's tracepoint %s", tracepoint);
    close(program);
    return link;
}

/* Neither request can succeed: "/" is no program. A kernel that knows these links gets far enough to see that. */
static bool fails_with(int program, int pid, int cause)
{
    uint64_t offset = 0;
    CxpUprobeLink link = {.program = program, .path = "/", .offsets = &offset, .count = 1, .pid = pid};
    return link_uprobes(&link) < 0 && errno == cause;
}

bool cxp_bpf_check_support(GError **error)
{
    g_autoptr(CxpAsm) code = cxp_asm_new();
    cxp_asm_return(code);
    int program = cxp_bpf_load_uprobe(code, error);
    if (program < 0)
        return false;
    /* The change that made a link match all threads of a process (Linux 6.10) also made it refuse a negative pid. */
    bool supported = fails_with(program, 0, EBADF) && fails_with(program, -1, EINVAL);
    close(program);
    return supported ||
           cxp_fail(error, CXXPROBE_ERROR_UNSUPPORTED, "this kernel has no working BPF uprobe_multi links");
}
