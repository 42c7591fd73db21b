/* Recordings made to order, for what a run of perf record cannot be relied on to produce. */
#include "samples/recording.h"
#include "samples/record.h"
#include "samples/spans.h"
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include <cmocka.h>

#define PID 7
#define KERNEL_ADDRESS UINT64_C(0xffffffffa0000000)

#define PUT_WORDS(out, type, misc, ...) \
    put(out, type, misc, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static void put(GByteArray *out, uint32_t type, uint16_t misc, const void *body, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    g_byte_array_append(out, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(out, body, (guint)size);
}

/* In the form that perf writes to a pipe. */
static GByteArray *begin(void)
{
    GByteArray *out = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2\x10\0\0\0\0\0\0", 16);
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
    };
    put(out, CXP_RECORD_ATTR, 0, &attr, sizeof attr);
    return out;
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    return first | (uint64_t)second << 32;
}

static uint64_t word_of(const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, strnlen(text, sizeof word - 1));
    return word;
}

static void put_sample(GByteArray *out, uint64_t time, uint32_t pid, uint64_t ip)
{
    PUT_WORDS(out, PERF_RECORD_SAMPLE, ip >= KERNEL_ADDRESS ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, ip,
              pair(pid, pid), time);
}

static void put_map(GByteArray *out, uint64_t time, uint64_t start, uint64_t size, const char *name)
{
    PUT_WORDS(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, pair(PID, PID), start, size, 0, word_of(name),
              pair(PID, PID), time);
}

static void put_bpf_program(GByteArray *out, uint64_t time, const char *name)
{
    PUT_WORDS(out, PERF_RECORD_KSYMBOL, 0, KERNEL_ADDRESS, pair(64, PERF_RECORD_KSYMBOL_TYPE_BPF), word_of(name), 0,
              time);
}

static void end_round(GByteArray *out)
{
    put(out, CXP_RECORD_FINISHED_ROUND, 0, "", 0);
}

static void append_note(void *text, CxxprobeNoteLevel level G_GNUC_UNUSED, const char *note)
{
    g_string_append_printf(text, "<%s>", note);
}

/* "TIME:NAME " for each sample, with its function or else its module, and "<WARNING>". NULL if it is refused. */
static char *read_with_kallsyms(const GByteArray *bytes, size_t size, const char *kallsyms)
{
    int fd = memfd_create("recording", 0);
    assert_int_equal(pwrite(fd, bytes->data, size, 0), size);
    GString *text = g_string_new(NULL);
    CxxprobeRecordingOptions options = {.listener = {.note = append_note, .data = text}, .kallsyms = kallsyms};
    g_autoptr(CxpRecording) recording = cxp_recording_open_fd(fd, "it", &options, NULL);
    for (const CxxprobeSample *sample; recording && (sample = cxp_recording_next(recording));) {
        const CxxprobeStackFrame *frame = sample->stack.frames[0];
        const char *name = frame->function ? frame->function : frame->module;
        g_string_append_printf(text, "%" PRIu64 ":%s ", sample->time, name ? name : "");
    }
    close(fd);
    return g_string_free(text, !recording);
}

static char *read_back(const GByteArray *bytes, size_t size)
{
    return read_with_kallsyms(bytes, size, NULL);
}

static void assert_reads_as(const GByteArray *bytes, const char *expected)
{
    g_autofree char *text = read_back(bytes, bytes->len);
    assert_string_equal(text, expected);
}

static void maps_apply_in_time_order_across_rounds(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = begin();
    put_sample(out, 2, PID, 0x1800);
    put_sample(out, 6, PID, 0x1800);
    put_map(out, 1, 0x1000, 0x3000, "[old]");
    end_round(out);
    put_sample(out, 7, PID, 0x3000);
    put_sample(out, 3, PID, 0x1800);
    put_map(out, 4, 0x1800, 0x800, "[new]");
    end_round(out);
    assert_reads_as(out, "2:[old] 3:[old] 6:[new] 7:[old] ");
}

static void a_child_keeps_the_maps_of_its_birth_until_exec(void **state G_GNUC_UNUSED)
{
    const uint32_t child = PID + 1;
    g_autoptr(GByteArray) out = begin();
    put_map(out, 1, 0x1000, 0x1000, "[old]");
    PUT_WORDS(out, PERF_RECORD_FORK, 0, pair(child, PID), pair(child, PID), 2, pair(PID, PID), 2);
    put_map(out, 3, 0x1000, 0x1000, "[new]");
    put_sample(out, 4, child, 0x1000);
    PUT_WORDS(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, pair(child, child), word_of("sh"), pair(child, child),
              5);
    put_sample(out, 6, child, 0x1000);
    put_sample(out, 7, PID, 0x1000);
    assert_reads_as(out, "4:[old] 6: 7:[new] ");
}

static void a_bpf_program_has_the_name_that_it_had_then(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = begin();
    put_bpf_program(out, 1, "first");
    put_sample(out, 2, PID, KERNEL_ADDRESS + 8);
    put_bpf_program(out, 3, "second");
    put_sample(out, 4, PID, KERNEL_ADDRESS + 8);
    assert_reads_as(out, "2:first 4:second ");
}

static void a_kernel_module_has_names_only_where_it_was_recorded(void **state G_GNUC_UNUSED)
{
    static const char kallsyms[] = "ffffffffa0000000 t stayed\t[a_b]\n"
                                   "ffffffffa0002000 t newcomer\t[new]\n"
                                   "ffffffffa0004000 t moved\t[c]\n"
                                   "ffffffffa0005010 t stayed_too\t[d]\n";
    static const char *const recorded[] = {"/a-b.ko", "[gone]", "[old]", "[c]", NULL, "[d]"}; /* a page each */
    g_autoptr(GByteArray) out = begin();
    for (uint64_t page = 0; page < G_N_ELEMENTS(recorded); page++) {
        uint64_t start = KERNEL_ADDRESS + page * 0x1000;
        if (recorded[page])
            PUT_WORDS(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0, start, 0x1000, 0, word_of(recorded[page]), 0,
                      0);
        put_sample(out, page + 1, PID, start + 0x20);
    }
    int fd = memfd_create("kallsyms", 0);
    assert_int_equal(write(fd, kallsyms, strlen(kallsyms)), strlen(kallsyms));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *text = read_with_kallsyms(out, out->len, path);
    close(fd);
    assert_string_equal(text, "1:stayed 2:[kernel.kallsyms] 3:[kernel.kallsyms] 4:[kernel.kallsyms] "
                              "5:[kernel.kallsyms] 6:stayed_too ");
}

static void losses_are_told_once(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = begin();
    PUT_WORDS(out, PERF_RECORD_LOST, 0, 0, 30, pair(PID, PID), 1);
    PUT_WORDS(out, PERF_RECORD_LOST, 0, 0, 12, pair(PID, PID), 2);
    PUT_WORDS(out, PERF_RECORD_LOST_SAMPLES, 0, 42, 0, 0);
    g_autofree char *text = read_back(out, out->len);
    assert_true(g_str_has_prefix(text, "<42 samples were lost"));
}

static void compressed_records_of_both_kinds_may_be_cut_anywhere(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) plain = g_byte_array_new();
    for (uint64_t time = 1; time <= 3; time++)
        put_sample(plain, time, PID, 0);
    uint8_t packed[256];
    size_t size = ZSTD_compress(packed, sizeof packed, plain->data, plain->len, 1);
    for (size_t cut = 0; cut <= size; cut++) {
        g_autoptr(GByteArray) out = begin();
        put(out, CXP_RECORD_COMPRESSED, 0, packed, cut);
        end_round(out);
        struct {
            uint64_t size;
            uint8_t bytes[sizeof packed];
        } padded = {.size = size - cut};
        memcpy(padded.bytes, packed + cut, size - cut);
        put(out, CXP_RECORD_COMPRESSED2, 0, &padded, sizeof padded);
        assert_reads_as(out, "1: 2: 3: ");
    }
}

static void a_cut_inside_a_record_is_told(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = begin();
    put_sample(out, 1, PID, 0);
    size_t whole = out->len;
    put_sample(out, 2, PID, 0);
    for (size_t size = whole + 1; size < out->len; size++) {
        g_autofree char *text = read_back(out, size);
        assert_true(g_pattern_match_simple("<it is cut short*>1: ", text));
    }
}

static void records_are_found_again_after_damage_of_any_length(void **state G_GNUC_UNUSED)
{
    static const uint8_t zeros[40];
    for (guint length = 8; length <= sizeof zeros; length++) {
        g_autoptr(GByteArray) out = begin();
        put_sample(out, 1, PID, 0);
        g_byte_array_append(out, zeros, length);
        put_sample(out, 2, PID, 0);
        put_sample(out, 3, PID, 0);
        g_autofree char *text = read_back(out, out->len);
        g_autofree char *expected = g_strdup_printf("<it is damaged: %u bytes *>1: 2: 3: ", length);
        if (!g_pattern_match_simple(expected, text))
            fail_msg("%u bytes: %s", length, text);
    }
}

static void a_short_sample_is_left_out_and_an_unknown_record_is_passed(void **state G_GNUC_UNUSED)
{
    g_autoptr(GByteArray) out = begin();
    PUT_WORDS(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0x1000);
    PUT_WORDS(out, 200, 0, 1, 2, 3);
    put_sample(out, 1, PID, 0);
    assert_reads_as(out, "1: <it is damaged: 1 of its records made no sense, and were left out.>");
}

static void random_spans_agree_with_an_array(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    char owners[4];
    void *owner_at[64] = {0};
    CxpSpans *spans = cxp_spans_new();
    for (int round = 0; round < 500; round++) {
        int start = g_rand_int_range(random, 0, 48), end = start + g_rand_int_range(random, 0, 16);
        void *owner = &owners[g_rand_int_range(random, 0, sizeof owners)];
        cxp_spans_put(spans, (CxpSpan){.range = {start, end}, .owner = owner});
        for (int addr = 0; addr < (int)G_N_ELEMENTS(owner_at); addr++) {
            if (addr >= start && addr < end)
                owner_at[addr] = owner;
            const CxpSpan *span = cxp_spans_at(spans, addr);
            assert_ptr_equal(span ? span->owner : NULL, owner_at[addr]);
        }
    }
    cxp_spans_free(spans);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_apply_in_time_order_across_rounds),
        cmocka_unit_test(a_child_keeps_the_maps_of_its_birth_until_exec),
        cmocka_unit_test(a_bpf_program_has_the_name_that_it_had_then),
        cmocka_unit_test(a_kernel_module_has_names_only_where_it_was_recorded),
        cmocka_unit_test(losses_are_told_once),
        cmocka_unit_test(compressed_records_of_both_kinds_may_be_cut_anywhere),
        cmocka_unit_test(a_cut_inside_a_record_is_told),
        cmocka_unit_test(records_are_found_again_after_damage_of_any_length),
        cmocka_unit_test(a_short_sample_is_left_out_and_an_unknown_record_is_passed),
        cmocka_unit_test(random_spans_agree_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
