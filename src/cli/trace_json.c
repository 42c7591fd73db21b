/* Hits and totals as JSON, an object on each line. */
#include "cli/trace_output.h"
#include <inttypes.h>
#include <math.h>

/* @key is a literal. */
static void add(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value, JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

static void add_number(json_object *object, const char *key, uint64_t number)
{
    add(object, key, json_object_new_uint64(number));
}

static void append_line(GString *out, json_object *object)
{
    g_string_append(out, cli_json_text(object));
    g_string_append_c(out, '\n');
}

/* As cli_json_string(), but a NUL is a character like any other. */
static json_object *from_bytes(const char *text, size_t length)
{
    g_autoptr(GString) valid = g_string_sized_new(length);
    for (const char *end = text + length, *stop; text < end; text = stop + 1) {
        g_utf8_validate_len(text, end - text, &stop);
        g_string_append_len(valid, text, stop - text);
        if (stop < end)
            g_string_append_unichar(valid, *stop ? 0xfffd : 0);
    }
    return json_object_new_string_len(valid->str, (int)valid->len);
}

static json_object *from_real(const CxxprobeDatum *datum)
{
    CliShortText digits = cli_real_text(datum);
    return isfinite(datum->real) ? json_object_new_double_s(datum->real, digits.text)
                                 : json_object_new_string(digits.text);
}

static json_object *from_datum(const CxxprobeDatum *datum)
{
    switch (datum->kind) {
    case CXXPROBE_DATUM_SIGNED:
        return json_object_new_int64((int64_t)datum->number);
    case CXXPROBE_DATUM_UNSIGNED:
        return json_object_new_uint64(datum->number);
    case CXXPROBE_DATUM_HEX:
    case CXXPROBE_DATUM_POINTER:
        return cli_json_hex(datum->number);
    case CXXPROBE_DATUM_BOOL:
        return json_object_new_boolean(datum->number != 0);
    case CXXPROBE_DATUM_CHAR:
        return from_bytes(&(char){(char)datum->number}, 1);
    case CXXPROBE_DATUM_ENUM:
    case CXXPROBE_DATUM_STRING:
        return from_bytes(datum->text, datum->length);
    case CXXPROBE_DATUM_FLOAT:
    case CXXPROBE_DATUM_DOUBLE:
        return from_real(datum);
    case CXXPROBE_DATUM_ARRAY: {
        json_object *elements = json_object_new_array();
        for (size_t i = 0; i < datum->length; i++)
            json_object_array_add(elements, from_datum(&datum->elements[i]));
        return elements;
    }
    default:
        return NULL;
    }
}

/* The list that names such a value beside "args"; NULL if it is whole. */
static const char *flaw_of(const CxxprobeDatum *datum)
{
    const char *flaw = datum->kind == CXXPROBE_DATUM_UNREADABLE ? "unreadable"
                       : datum->kind == CXXPROBE_DATUM_ABSENT   ? "optimized_out"
                       : datum->is_cut                          ? "cut"
                                                                : NULL;
    for (size_t i = 0; !flaw && datum->kind == CXXPROBE_DATUM_ARRAY && i < datum->length; i++)
        flaw = flaw_of(&datum->elements[i]);
    return flaw;
}

static void add_values(json_object *object, const CxxprobeHit *hit)
{
    json_object *args = json_object_new_object();
    add(object, "args", args);
    for (const CxxprobeDatum *datum = hit->values; datum < hit->values + hit->value_count; datum++) {
        g_autofree char *name = g_utf8_make_valid(datum->name, -1);
        json_object_object_add(args, name, from_datum(datum));
        const char *flaw = flaw_of(datum);
        if (!flaw)
            continue;
        if (!json_object_object_get(object, flaw))
            add(object, flaw, json_object_new_array());
        json_object_array_add(json_object_object_get(object, flaw), json_object_new_string(name));
    }
}

static json_object *from_stack(const CxxprobeStack *stack)
{
    json_object *frames = json_object_new_array();
    for (size_t i = 0; i < stack->count; i++) {
        const CxxprobeStackFrame *frame = stack->frames[i];
        json_object *object = json_object_new_object();
        add(object, "function", cli_json_string(frame->function));
        add(object, "inlined", json_object_new_boolean(frame->kind == CXXPROBE_CODE_INLINED));
        add(object, "file", cli_json_string(frame->file));
        add(object, "line", frame->file ? json_object_new_uint64(frame->line) : NULL);
        add(object, "module", cli_json_string(frame->module));
        add(object, "offset", cli_json_hex(frame->address));
        json_object_array_add(frames, object);
    }
    return frames;
}

static void add_names(json_object *object, const CxxprobeTraced *traced)
{
    add(object, "function", cli_json_string(traced->function));
    add(object, "probe", cli_json_string(traced->label));
}

void cli_append_hit_json(GString *out, const CxxprobeHit *hit)
{
    CliShortText time;
    snprintf(time.text, sizeof time.text, "%" PRIu64 ".%09" PRIu64, hit->time_ns / CLI_NANOSECONDS,
             hit->time_ns % CLI_NANOSECONDS);
    g_autoptr(json_object) object = json_object_new_object();
    add(object, "time", json_object_new_double_s((double)hit->time_ns / CLI_NANOSECONDS, time.text));
    add_number(object, "pid", hit->pid);
    add_number(object, "tid", hit->tid);
    add(object, "comm", cli_json_string(hit->thread_name));
    add_names(object, hit->traced);
    add_values(object, hit);
    if (hit->stack) {
        add(object, "stack", from_stack(hit->stack));
        add(object, "stack_is_cut", json_object_new_boolean(hit->stack->is_cut));
    }
    append_line(out, object);
}

static json_object *from_buckets(const CxxprobeLatency *latency)
{
    json_object *buckets = json_object_new_array();
    for (size_t i = 0; i < latency->bucket_count; i++) {
        json_object *bucket = json_object_new_object();
        add_number(bucket, "from_ns", latency->buckets[i].from_ns);
        add_number(bucket, "to_ns", latency->buckets[i].to_ns);
        add_number(bucket, "count", latency->buckets[i].count);
        json_object_array_add(buckets, bucket);
    }
    return buckets;
}

static void add_latency(json_object *object, const CxxprobeLatency *latency, const CxxprobeTraceSummary *summary)
{
    const struct {
        const char *key;
        uint64_t time;
    } times[] = {
        {"min_ns", latency->min_ns}, {"median_ns", latency->median_ns}, {"p99_ns", latency->p99_ns},
        {"max_ns", latency->max_ns}, {"total_ns", latency->total_ns},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        add(object, times[i].key, latency->count ? json_object_new_uint64(times[i].time) : NULL);
    add(object, "histogram", from_buckets(latency));
    add_number(object, "up_to_release", latency->up_to_release);
    json_object *untimed = json_object_new_object();
    add_number(untimed, "no_exit", latency->without_exits);
    add_number(untimed, "tail_call", latency->tail_calls);
    add_number(untimed, "unfinished", latency->unfinished);
    add(object, "untimed", untimed);
    add(object, "overhead_ns", summary->timing_error_ns ? json_object_new_uint64(summary->timing_error_ns) : NULL);
}

void cli_append_totals_json(GString *out, const CxxprobeTraceSummary *summary, bool with_latencies)
{
    for (size_t i = 0; i < summary->traced_count; i++) {
        const CxxprobeTraced *traced = summary->traced[i];
        g_autoptr(json_object) object = json_object_new_object();
        add_names(object, traced);
        add_number(object, "count", with_latencies ? traced->latency.count : traced->hits);
        if (with_latencies)
            add_latency(object, &traced->latency, summary);
        add_number(object, "sites", traced->sites);
        add_number(object, "inlined_sites", traced->inlined_sites);
        add_number(object, "lost", summary->lost_hits);
        append_line(out, object);
    }
}
