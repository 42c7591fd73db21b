#include "live/overhead.h"
#include "live/descriptors.h"
#include "live/durations.h"
#include "live/source.h"
#include <sys/mman.h>
#include <unistd.h>

#define CALLS 200
#define BUFFER_SIZE (256 << 10)

/* One function: an instruction that is stepped, one that is emulated, and the return. */
#ifdef __x86_64__
static const uint8_t CODE[] = {0x48, 0x89, 0xc0, 0x55, 0x5d, 0xc3}; /* mov %rax,%rax; push %rbp; pop %rbp; ret */
enum {
    EMULATED_OFFSET = 3,
    RETURN_OFFSET = 5,
};
#else
static const uint32_t CODE[] = {0x91000000, 0x14000001, 0xd65f03c0}; /* add x0, x0, #0; b .+4; ret */
enum {
    EMULATED_OFFSET = 4,
    RETURN_OFFSET = 8,
};
#endif

static uint64_t median_of(CxpDurations *durations)
{
    CxxprobeLatency latency = {0};
    cxp_durations_summarise(durations, &latency);
    cxp_durations_free(durations);
    return latency.median_ns;
}

/* The function has no signature for a sanitizer to check. */
__attribute__((no_sanitize("undefined"))) static uint64_t time_calls(void (*function)(void))
{
    CxpDurations *durations = cxp_durations_new();
    for (int i = 0; i < CALLS; i++) {
        uint64_t start = cxp_now();
        function();
        cxp_durations_add(durations, cxp_now() - start);
    }
    return median_of(durations);
}

static uint64_t time_hits(CxpSource *source)
{
    g_autoptr(CxpBatch) batch = cxp_batch_new();
    source->drain(source, batch);
    cxp_batch_free(cxp_batch_split(batch, UINT64_MAX));
    CxpDurations *durations = cxp_durations_new();
    for (size_t i = 1; i < cxp_batch_count(batch); i += 2)
        cxp_durations_add(durations, cxp_batch_record(batch, i)->time - cxp_batch_record(batch, i - 1)->time);
    return median_of(durations);
}

static CxpOverhead measure(const CxxprobeTraceOptions *options, int file, void *function, bool is_stepped)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    CxpPoint points[2];
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        cxp_point_init(&points[i]);
        points[i].path = path;
    }
    points[0].file_offset = is_stepped ? 0 : EMULATED_OFFSET;
    points[1].file_offset = RETURN_OFFSET;
    points[1].on_return = options->uretprobe;
    if (options->uretprobe)
        points[1].file_offset = points[0].file_offset;

    CxpAttachment attachment = {
        points, G_N_ELEMENTS(points), {CXP_SCOPE_PROCESS, getpid()}, .buffer_size = BUFFER_SIZE};
    CxpSource *source = cxp_hit_source_new(options->mechanism, &attachment, NULL);
    CxpOverhead overhead = {0};
    if (source) {
        overhead.per_call_ns = time_calls((void (*)(void))((char *)function + points[0].file_offset));
        overhead.timing_error_ns = time_hits(source);
    }
    cxp_source_free(source);
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        cxp_point_clear(&points[i]);
    return overhead;
}

CxpOverhead cxp_overhead_measure(const CxxprobeTraceOptions *options, bool is_stepped)
{
    g_autoptr(GArray) descriptors = cxp_descriptors_new();
    int file = memfd_create("cxxprobe", MFD_CLOEXEC);
    if (!cxp_descriptors_add(descriptors, file) || write(file, CODE, sizeof CODE) != sizeof CODE)
        return (CxpOverhead){0};
    void *function = mmap(NULL, sizeof CODE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    if (function == MAP_FAILED)
        return (CxpOverhead){0};
    CxpOverhead overhead = measure(options, file, function, is_stepped);
    munmap(function, sizeof CODE);
    return overhead;
}
